/* Turns the agent's messages (agent/debug/requests.h) into the model's (wick/debug_backend.h). */
#pragma once

#include <jansson.h>

#include "../sources.h"
#include "../vm.h"

void jvm_word_message(json_t *message, const jvm_vm *vm, jvm_sources *sources);
