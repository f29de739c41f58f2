/* JSON messages on standard input and output, each after a Content-Length header, as both the
 * Language Server Protocol and the Debug Adapter Protocol frame them.
 *
 * After a bad message the channel looks for the next header, so one fault loses one message.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <uv.h>

enum {
    EDITOR_MAX_MESSAGE_BYTES = 32 << 20
};

typedef enum {
    EDITOR_FAULT_SYNTAX, /* a bad header, or a body that is not JSON */
    EDITOR_FAULT_SIZE,
} editor_fault;

typedef struct {
    /* Any JSON value, borrowed. Its strings are valid UTF-8, and may hold NUL. */
    void (*on_message)(json_t *message, void *data);
    /* `reason` is one line. `body` is what has come of the message after its header, in any bytes.
     */
    void (*on_fault)(editor_fault fault, const char *reason, const char *body, void *data);
    /* The editor has closed its input or its output. Nothing follows. */
    void (*on_end)(void *data);
    void *data;
} editor_channel_handlers;

typedef struct editor_channel editor_channel;

/* SIGPIPE must be ignored. */
editor_channel *editor_channel_new(uv_loop_t *loop, const editor_channel_handlers *handlers);

/* Not from one of its handlers. The memory goes on the loop's next turn. */
void editor_channel_free(editor_channel *channel);

/* Takes `message`, and returns once the editor's pipe has all of it. Calls no handler. */
void editor_channel_send(editor_channel *channel, json_t *message);
