/* Decodes single records of a journal, from copies. Each fails on a body that makes no sense. */
#pragma once

#include "../agent/messages.h"
#include "wick/types.h"

/* These two give text in the grammar of wick/types.h for the caller to free, or NULL. */
char *py_decode_class(const void *body, size_t size);

/* `text_of` gives the text of an earlier type, or NULL if that id is none. */
char *py_decode_generic(const void *body, size_t size, const char *(*text_of)(uint32_t id, void *),
                        void *data);

/* `function` becomes WK_NO_FUNCTION if the table is full. */
bool py_decode_function(const void *body, size_t size, int32_t minor, wk_stack_table *table,
                        uint32_t *function);

/* Python keeps *args after the keyword-only parameters, and the source has it before them. */
int32_t py_slot_in_source_order(const wk_function *function, int32_t slot);
