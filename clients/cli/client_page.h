#pragma once

/* The canvas client, which is also the template of HTML reports. */
const char *cli_client_page(void);
