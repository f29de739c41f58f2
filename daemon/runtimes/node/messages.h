/* Reads what the agent sends. Whatever is malformed is left out. */
#pragma once

#include <jansson.h>

#include "wick/delivery.h"

/* A message about a thread, or with its samples. */
void node_read_samples(json_t *message, const wk_delivery_sink *sink);

void node_read_types(json_t *message, wk_recording *recording);
