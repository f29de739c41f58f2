/* The functions in an ELF symbol table. It never changes, so any thread may read it. */
#pragma once

#include "frame_tables.h"
#include "names.h"

typedef struct {
    nt_range range;
    const char *name; /* mangled; of several for one address, the most public */
    bool is_global;
} nt_elf_symbol;

/* From all that the module has: its full table, its dynamic one, and MiniDebugInfo. */
nt_symbol_table *nt_symbol_table_of_module(wk_module *module);
nt_symbol_table *nt_symbol_table_of_file(Elf *elf);
void nt_symbol_table_free(nt_symbol_table *table);

/* The symbol that covers `address`, or one without a size at `function_start`; never just the
 * nearest. `table` may be NULL. */
const nt_elf_symbol *nt_symbol_table_find(const nt_symbol_table *table, uint64_t address,
                                          uint64_t function_start);

/* The cold part of a function, or the function of a cold part. NULL if their names are not unique.
 */
const nt_elf_symbol *nt_symbol_table_other_part(const nt_symbol_table *table,
                                                const nt_elf_symbol *symbol);

/* Whether the address is in a stub for calls into other modules. */
bool nt_symbol_table_is_stub(const nt_symbol_table *table, uint64_t address);
