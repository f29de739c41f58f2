/* Builds a request's texts and instructions, and reads Java's literals. */
#pragma once

#include "../agent/debug/requests.h"
#include "wick/error.h"

typedef struct {
    jvm_request *request;
    jvm_program *program;
    bool is_full; /* it sticks, so callers check once */
} jvm_builder;

/* From UTF-8. Returns its offset. */
uint32_t jvm_add_text(jvm_builder *builder, const char *text);

/* Returns its index. */
uint32_t jvm_emit(jvm_builder *builder, jvm_operation operation, const char *text, int64_t number);

/* Emits the number, string or character at `*text`, and moves past it. */
bool jvm_emit_literal(jvm_builder *builder, const char **text, GError **error);
