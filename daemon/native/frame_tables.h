/* A module's unwind tables, and the rules worked out from them so far. */
#pragma once

#include "module.h"
#include "rule.h"

nt_frame_tables *nt_frame_tables_new(void);
void nt_frame_tables_free(nt_frame_tables *tables);

/* The rule for an address, never NULL. It is the caller's alone until nt_release_rule. */
nt_rule *nt_acquire_rule(wk_module *module, uint64_t address);
void nt_release_rule(wk_module *module);

/* Where functions start and end, for a module without the index in .eh_frame_hdr. */
typedef struct {
    uint64_t start, end;
} nt_range;

/* Orders any rows that begin with an nt_range, and finds the last that starts at or before
 * `address`, if that covers it. */
void nt_sort_ranges(GArray *rows);
const void *nt_find_range(const GArray *rows, uint64_t address);

GArray *nt_list_functions(wk_module *module);
bool nt_search_frame_index(wk_module *module, uint64_t address, nt_range *function);

/* The content of .debug_frame, uncompressed, which belongs to `elf`; or NULL. */
Elf_Data *nt_debug_frame(Elf *elf);
