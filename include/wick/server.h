/* Serves a recording over HTTP and the Chrome DevTools Protocol, on loopback.
 * The loop's thread owns a server.
 */
#pragma once

#include "wick/engine.h"

typedef struct {
    uint16_t port; /* 0 picks a free one */
    wk_clock clock;
    const char *client_html; /* the canvas client, which is also the template of reports */
    wk_types_options types;  /* for a client that asks for types and gives no options */
    wk_engine_options dumps; /* which threads a dump has, and how their stacks are read */
    wk_recording *recording;
    wk_engine *engine;           /* NULL when it serves saved profiles */
    wk_file_access *source_root; /* where the sources of saved profiles are; NULL for nowhere */
} wk_server_options;

typedef struct wk_server wk_server;

/* All that the options point to must live until the server has closed. */
wk_server *wk_server_new(uv_loop_t *loop, const wk_server_options *options, GError **error);

/* Disconnects every client, waits for its own work, then frees the server and calls `done`. Close
 * the server before its engine. */
void wk_server_close(wk_server *server, void (*done)(void *data), void *data);

/* The server owns these strings. Only the last carries the control token. */
const char *wk_server_client_url(const wk_server *server);
const char *wk_server_devtools_url(const wk_server *server);
const char *wk_server_control_url(const wk_server *server);
