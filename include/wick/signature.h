/* The types table by function, for whatever shows it. */
#pragma once

#include "wick/profile.h"

/* The types of one slot, most frequent first. */
typedef struct {
    const wk_type_row *rows;
    uint32_t count;
} wk_slot_types;

typedef struct {
    const wk_function *function;
    const wk_frame *frame;
    int64_t calls, raises;
    bool sampled;
    wk_slot_types returns, yields;
    wk_slot_types *parameters; /* one for each of the function's */
    wk_type_row *rows;         /* what the slots point into */
} wk_signature;

/* A GArray of wk_signature by file and line, which `table` must outlive. `rows` holds wk_type_row
 * in any order, no two sharing function, slot and type. */
GArray *wk_signatures_new(const wk_stack_table *table, const GArray *rows);

/* A type as people write it, with dots between nested classes. The caller frees it. */
char *wk_type_name(const char *type);

/* Whether a type adds nothing to its slot: an empty container, where a filled one was seen too. */
bool wk_type_is_redundant(const char *type, wk_slot_types slot);

/* Whether the text could name a package to include, unlike a path, a pattern or a list. */
bool wk_is_package_name(const char *text);
