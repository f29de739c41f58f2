/* The listening sockets of a server. */
#pragma once

#include <stdint.h>

#include "wick/error.h"

enum {
    WK_MAX_LISTENERS = 2
};

/* Listens on 127.0.0.1, and on the same port of `host` unless that is NULL. Replaces a `port` of 0
 * with the one that the kernel picked. Returns the number of `sockets`, or 0. */
size_t wk_listen(const char *host, uint16_t *port, int sockets[WK_MAX_LISTENERS], GError **error);

/* How a URL names `host`, which wk_listen has accepted. The caller frees it. */
char *wk_host_in_url(const char *host);
