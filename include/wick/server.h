/* Serves a recording over HTTP and the Chrome DevTools Protocol, on loopback unless told.
 * The loop's thread owns a server.
 */
#pragma once

#include "wick/engine.h"

typedef struct {
    uint16_t port;          /* 0 picks a free one */
    const char *host;       /* an IP address on which to offer view access too, or NULL */
    const char *view_token; /* from wk_token_from_file; NULL for a random one */
    wk_clock clock;
    const char *client_html; /* the canvas client, which is also the template of reports */
    wk_types_options types;  /* for a client that asks for types and gives no options */
    wk_engine_options dumps; /* which threads a dump has, and how their stacks are read */
    wk_recording *recording;
    wk_engine *engine;           /* NULL when it serves saved profiles */
    wk_file_access *source_root; /* where the sources of saved profiles are; NULL for nowhere */
} wk_server_options;

typedef struct wk_server wk_server;

/* The token in a file, which is first made, for its owner alone, if there is none. */
char *wk_token_from_file(const char *path, GError **error);

/* All that the options point to must live until the server has closed. */
wk_server *wk_server_new(uv_loop_t *loop, const wk_server_options *options, GError **error);

/* Disconnects every client, waits for its own work, then frees the server and calls `done`. Close
 * the server before its engine. */
void wk_server_close(wk_server *server, void (*done)(void *data), void *data);

typedef struct {
    char *client, *devtools;
    char *control, *start_page, *debugger; /* only these carry the control token */
    char *remote, *pprof;                  /* at the options' host; NULL without one */
} wk_server_urls;

/* The server owns them. */
const wk_server_urls *wk_server_get_urls(const wk_server *server);
