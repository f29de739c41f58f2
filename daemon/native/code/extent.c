#include "extent.h"

#include "../debug_info.h"
#include "../go_table.h"
#include "../symbol_table.h"

enum {
    MOST_PARTS = 1024
};

static void add_by_go_table(wk_module *module, uint64_t address, GArray *parts) {
    nt_go_function function;
    if (nt_is_go_code(module, address) && nt_go_find(module->go, address, &function))
        g_array_append_val(parts, ((nt_range){function.start, function.end}));
}

static void add_by_dwarf(wk_module *module, uint64_t address, GArray *parts) {
    Dwarf_Die function;
    nt_debug_info *info = module->names->debug_info;
    if (!info || !nt_functions_at(info, address, &function, 1))
        return;
    Dwarf_Addr base;
    nt_range part;
    for (ptrdiff_t at = 0; parts->len < MOST_PARTS &&
                           (at = dwarf_ranges(&function, at, &base, &part.start, &part.end)) > 0;)
        if (part.start > 1 && part.start < part.end)
            g_array_append_val(parts, part);
}

static void add_by_symbol(wk_module *module, uint64_t address, GArray *parts) {
    const nt_symbol_table *tables[] = {module->names->debug_table, nt_own_table(module)};
    for (size_t i = 0; i < G_N_ELEMENTS(tables) && !parts->len; i++) {
        const nt_elf_symbol *symbol = nt_symbol_table_find(tables[i], address, address);
        if (!symbol || symbol->range.end - symbol->range.start == 1) /* it has no size */
            continue;
        const nt_elf_symbol *other = nt_symbol_table_other_part(tables[i], symbol);
        g_array_append_vals(parts, &symbol->range, 1);
        if (other)
            g_array_append_vals(parts, &other->range, 1);
    }
}

static void add_by_unwind_table(wk_module *module, uint64_t address, GArray *parts) {
    nt_range part;
    if (!wk_module_function_range(module, address, &part.start, &part.end))
        return;
    /* A signal trampoline's entry starts a byte early, in the midst of another instruction. */
    part.start += nt_acquire_rule(module, part.start)->is_signal;
    nt_release_rule(module);
    g_array_append_val(parts, part);
}

GArray *nt_extent_of_function(wk_module *module, uint64_t address) {
    void (*const sources[])(wk_module *, uint64_t, GArray *) = {add_by_go_table, add_by_dwarf,
                                                                add_by_symbol, add_by_unwind_table};
    GArray *parts = g_array_new(false, false, sizeof(nt_range));
    for (size_t i = 0; i < G_N_ELEMENTS(sources) && !parts->len; i++)
        sources[i](module, address, parts);
    nt_sort_ranges(parts);
    for (guint i = parts->len; i-- > 1;)
        if (g_array_index(parts, nt_range, i).start < g_array_index(parts, nt_range, i - 1).end)
            g_array_remove_index(parts, i);
    return parts;
}
