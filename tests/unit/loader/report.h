/* The first message of the test agent. */
#pragma once

typedef struct {
    int runs;          /* of this image in this process */
    int doubled;       /* host_double(host_number), or -1 if the process lacks them */
    int python_status; /* of running the configuration as Python, or -2 if there is no Python */
} echo_report;
