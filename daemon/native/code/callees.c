#include "callees.h"

#include <fnmatch.h>

#include "../symbol_table.h"
#include "instructions.h"

typedef struct {
    nt_range range;
    const char *symbol; /* mangled; or else */
    uint64_t address;   /* in this module, of the function or of the one that picks it */
} slot_row;

/* Other relocated pointers are variables, which the program may have changed. */
static void add_slots(wk_module *module, Elf *elf, const char *name, nt_range within,
                      GArray *slots) {
    GElf_Shdr header, symbols_header;
    Elf_Scn *section = nt_section_named(elf, name, &header);
    Elf_Scn *symbols = nt_section_named(elf, ".dynsym", &symbols_header);
    Elf_Data *rows = section ? elf_getdata(section, NULL) : NULL;
    GElf_Rela row;
    for (int i = 0; gelf_getrela(rows, i, &row); i++) {
        if (row.r_offset < within.start || row.r_offset >= within.end)
            continue;
        slot_row slot = {{row.r_offset, row.r_offset + 1}, .address = (uint64_t)row.r_addend};
        GElf_Sym symbol;
        if (symbols && GELF_R_SYM(row.r_info) &&
            gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(row.r_info), &symbol))
            slot.symbol =
                nt_keep_string(module, elf_strptr(elf, symbols_header.sh_link, symbol.st_name));
        g_array_append_val(slots, slot);
    }
}

static const GArray *slots_of(wk_module *module) {
    if (module->names->slots)
        return module->names->slots;
    GArray *slots = module->names->slots = g_array_new(false, false, sizeof(slot_row));
    g_autoptr(Elf) elf = nt_module_open_elf(module);
    add_slots(module, elf, ".rela.plt", (nt_range){0, UINT64_MAX}, slots);
    GElf_Shdr got;
    if (nt_section_named(elf, ".got", &got))
        add_slots(module, elf, ".rela.dyn", (nt_range){got.sh_addr, got.sh_addr + got.sh_size},
                  slots);
    nt_sort_ranges(slots);
    return slots;
}

static char *name_at(wk_module *module, uint64_t address, bool even_unnamed) {
    g_autofree wk_symbol *symbol = nt_make_passing_symbol(module, address);
    return symbol->named || even_unnamed ? g_strdup(symbol->frames[0].function.name) : NULL;
}

char *nt_name_in_slot(wk_module *module, uint64_t slot) {
    const slot_row *row = nt_find_range(slots_of(module), slot);
    const char *language;
    return !row          ? NULL
           : row->symbol ? nt_demangle(row->symbol, &language)
                         : name_at(module, row->address, false);
}

char *nt_name_of_callee(wk_module *module, uint64_t address) {
    char *name = nt_symbol_table_is_stub(nt_own_table(module), address)
                     ? nt_name_in_slot(module, nt_slot_of_stub(module, address))
                     : NULL;
    return name ? name : name_at(module, address, true);
}

bool nt_never_returns(const char *name) {
    static const char *const patterns[] = {
        "abort",
        "exit",
        "_exit",
        "__assert_fail",
        "__stack_chk_fail",
        "__chk_fail",
        "longjmp",
        "__longjmp_chk",
        "pthread_exit",
        "__cxa_throw",
        "__cxa_rethrow",
        "_Unwind_Resume",
        "std::terminate",
        "std::__throw_*",
        "core::panicking::*",
        "core::*::*_fail",
        "core::*::*_failed",
        "runtime.gopanic",
        "runtime.throw",
        "runtime.panicIndex*",
        "runtime.panicSlice*",
        "runtime.panicdivide",
        "runtime.panicBounds",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}
