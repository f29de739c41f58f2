/* The one connection to the agent in a process, which collecting types and debugging share. A
 * thread of its own reads it. Everything here suits any thread, and may block. */
#pragma once

#include <jansson.h>

#include "agent/messages.h"
#include "interpreter.h"

typedef struct py_channel py_channel;

/* Loads the agent, unless Wick has it there already. */
py_channel *py_channel_open(const py_interpreter *python, GError **error);

/* Sends the last request of this use, and waits a moment for it to take effect; if the GIL is
 * stuck, it does so later. The agent leaves with the last use. */
void py_channel_close(py_channel *channel, py_request_kind farewell);

/* Returns the request's serial number, or 0 if the agent has gone. */
uint32_t py_channel_send(py_channel *channel, py_request request, const void *payload);

typedef enum {
    PY_ANSWERED,
    PY_SILENT,
    PY_GONE
} py_answer;

py_answer py_channel_await(py_channel *channel, uint32_t serial, int seconds, py_reply *reply);

/* `listener` takes over each of the debugger's messages, and gets NULL once the agent has gone. It
 * is not called after this has replaced it. */
void py_channel_listen(py_channel *channel, void (*listener)(json_t *message, void *data),
                       void *data);
