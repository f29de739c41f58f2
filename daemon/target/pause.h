/* What a debugger has stopped. That time is no work, whatever the debugger has the job do. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    bool is_on;
    pid_t inner_tid; /* of the one thread that is stopped, or 0 for all */
} wk_pause;
