/* A client of Wick's WebSocket protocol. The loop's thread owns it. */
#pragma once

#include <jansson.h>
#include <uv.h>

#include "wick/error.h"

/* JSON values are borrowed. No handler runs inside a function of this header, and each may be
 * NULL. */
typedef struct {
    void (*on_open)(void *data);
    void (*on_event)(const char *method, json_t *parameters, void *data);
    /* It could not connect, or has been disconnected. `reason` is one line, without the token.
     * Every waiting request has failed by then, and nothing follows but the failure of new ones. */
    void (*on_close)(const char *reason, void *data);
    void *data;
} editor_connection_handlers;

/* Gets either a result or one line that says why there is none. */
typedef void editor_reply_handler(json_t *result, const char *failure, void *data);

typedef struct editor_connection editor_connection;

/* Whether the text is meant as a URL, of any scheme, and not as a file. */
bool editor_is_url(const char *text);

/* Starts to connect to a ws:// URL. */
editor_connection *editor_connection_new(uv_loop_t *loop, const char *url,
                                         const editor_connection_handlers *handlers,
                                         GError **error);

/* Takes `parameters`, which may be NULL. Requests go out in order once the connection is open.
 * `on_reply` may be NULL; otherwise it is called exactly once, so it can free `data`. */
void editor_connection_call(editor_connection *connection, const char *method, json_t *parameters,
                            editor_reply_handler *on_reply, void *data);

/* Disconnects, from anywhere. From then on only the waiting requests' handlers run, with a
 * failure, on the loop's next turns; those also free the memory. */
void editor_connection_free(editor_connection *connection);
