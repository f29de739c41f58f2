/* Lets any thread send whole messages on the channel. They block, so do not hold the GIL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "messages.h"

bool outbox_send(const py_reply *reply);
void outbox_send_debugging(const char *json, size_t size);

/* For inside fork(), in the child. */
void outbox_reset(void);
