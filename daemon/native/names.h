/* What is known of a module's names, and the making of one wk_symbol. */
#pragma once

#include "module.h"
#include "wick/symbolizer.h"

typedef struct nt_symbol_table nt_symbol_table;
typedef struct nt_debug_info nt_debug_info;

enum {
    NT_DETAIL_COUNT = WK_SYMBOL_SIGNATURES + 1,
    NT_DEEPEST_INLINING = 128,
};

struct nt_names {
    GMutex lock;                          /* guards this group, and is never held for long */
    GHashTable *symbols[NT_DETAIL_COUNT]; /* by address; NULL for one that is being worked on */
    GHashTable *hasty_symbols;            /* made without debug information */
    GQueue wanted[NT_DETAIL_COUNT];       /* addresses */
    bool has_worker;
    GStringChunk *strings;
    GPtrArray *blocks; /* the memory of the symbols */

    nt_symbol_table *own_table; /* set once */

    /* Guards the rest, which is for the module's worker and for views of its code. */
    GMutex reading;
    bool looked_for_debug_files;
    nt_symbol_table *debug_table;
    nt_debug_info *debug_info;
    GArray *slots; /* see code/callees.c; NULL until it is needed */
};

nt_names *nt_names_new(void);
void nt_names_free(nt_names *names);

/* Copies that live as long as the module. */
const char *nt_keep_string(wk_module *module, const char *text);
void *nt_keep(wk_module *module, const void *data, size_t size);

/* For the holder of `reading`. Takes the descriptors: of a file with DWARF or at least a symbol
 * table, and of the file that dwz has moved part of that DWARF to. Either may be -1. */
void nt_use_debug_files(wk_module *module, int file, int shared_file);
const wk_symbol *nt_make_symbol(wk_module *module, uint64_t address, wk_symbol_detail detail);

/* The same without signatures, for the caller to free. Its strings stay with the module. */
wk_symbol *nt_make_passing_symbol(wk_module *module, uint64_t address);

/* For any thread. */
const nt_symbol_table *nt_own_table(wk_module *module);
const wk_symbol *nt_known_symbol(wk_module *module, uint64_t address); /* or NULL */
bool nt_is_go_code(const wk_module *module, uint64_t address);
const wk_symbol *nt_make_hasty_symbol(wk_module *module, uint64_t address);

/* The name that people know a symbol by, for the caller to free. `language` is set only if the
 * mangling shows it. */
char *nt_demangle(const char *symbol, const char **language);

/* Shortens a name whose template arguments have made it unreadable. Takes and returns it. */
char *nt_abridge(char *name);

/* `source` is NULL if unknown. */
wk_category nt_category_of(const char *module_path, const char *source);
