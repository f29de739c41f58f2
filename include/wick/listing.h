/* What the runtimes with bytecode share of their code views. Their `copy` decodes one function into
 * a listing, which then needs the process no more. */
#pragma once

#include "wick/sites.h"

/* Where a function's code is. `key` is its unit's, and tells whether it is still there. */
typedef struct {
    void *process; /* the runtime's description of it, in a GLib atomic rc box */
    uint64_t key, address;
    uint64_t holder, name; /* for a runtime that can find it again once it has moved */
} wk_listing_origin;

/* As wk_intern_unit, whose origin holds a reference to `process`. */
uint32_t wk_listing_intern_unit(wk_stack_table *table, const wk_code_operations *operations,
                                const wk_listing_origin *origin);

/* Adds bytes to a key, which starts as 0. */
uint64_t wk_listing_hash(uint64_t key, const void *bytes, size_t size);

/* It becomes a `copy` by g_byte_array_free_to_bytes. */
typedef GByteArray wk_listing;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_listing, g_byte_array_unref)

/* These copy their arguments, and mean what those of wick/code.h do. */
wk_listing *wk_listing_new(const char *instruction_set, const char *title);
void wk_listing_add_notice(wk_listing *self, const char *text);
void wk_listing_add_instruction(wk_listing *self, const wk_code_instruction *instruction,
                                const wk_code_place *place);
void wk_listing_add_jump(wk_listing *self, uint32_t target);
void wk_listing_add_handler(wk_listing *self, uint32_t start, uint32_t end, uint32_t target);

bool wk_listing_describe(GBytes *copy, const wk_code_request *request, GPtrArray *views,
                         GError **error);
