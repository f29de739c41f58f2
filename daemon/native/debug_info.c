/* libdw's own search by address needs .debug_aranges, which clang leaves out, and reads a unit from
 * its start each time. So units are indexed here, each when it is first needed. */
#include "debug_info.h"

#include <dwarf.h>

#include "frame_tables.h"

enum {
    DEEPEST_NESTING = 256,
    LONGEST_REFERENCE_CHAIN = 16,
    DEEPEST_QUALIFICATION = 32,
};

typedef struct {
    nt_range range;
    Dwarf_Die entry;
} ranged_entry;

/* DWARF has no links to parents. */
typedef struct {
    nt_range range; /* of one byte: where the entry is in Wick's memory */
    void *parent;   /* likewise */
} nested_entry;

typedef struct {
    GArray *functions; /* ranged_entry */
    GArray *nesting;   /* nested_entry, for those that can have a qualified name */
} unit_index;

struct nt_debug_info {
    Elf *elf, *shared_elf;
    Dwarf *dwarf, *shared_dwarf;
    GArray *units;       /* ranged_entry */
    GHashTable *indexes; /* unit_index, by Dwarf_CU */
};

static void free_index(void *data) {
    unit_index *index = data;
    g_array_unref(index->functions);
    g_array_unref(index->nesting);
    g_free(index);
}

static void add_ranges(GArray *rows, Dwarf_Die *entry) {
    ranged_entry row = {.entry = *entry};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(entry, at, &base, &row.range.start, &row.range.end)) > 0;)
        /* The linker leaves the functions that it has dropped at address 0. */
        if (row.range.start > 1 && row.range.start < row.range.end)
            g_array_append_val(rows, row);
}

/* libdw reads and inflates every section that it knows, unless its header says that it is empty. */
static void hide_unused_sections(Elf *elf) {
    static const char *const names[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                        ".debug_macinfo", ".debug_pubnames", ".debug_aranges",
                                        ".debug_frame"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        GElf_Shdr header;
        Elf_Scn *section = nt_section_named(elf, names[i], &header);
        header.sh_type = SHT_NOBITS;
        if (section)
            gelf_update_shdr(section, &header);
    }
}

static Dwarf *read_dwarf(int file, Elf **elf) {
    *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ, NULL);
    hide_unused_sections(*elf);
    Dwarf *dwarf = *elf ? dwarf_begin_elf(*elf, DWARF_C_READ, NULL) : NULL;
    elf_cntl(*elf, ELF_C_FDDONE);
    return dwarf;
}

nt_debug_info *nt_debug_info_new(int file, int shared_file) {
    nt_debug_info *info = g_new0(nt_debug_info, 1);
    info->units = g_array_new(false, false, sizeof(ranged_entry));
    info->indexes = g_hash_table_new_full(NULL, NULL, NULL, free_index);
    info->dwarf = read_dwarf(file, &info->elf);
    info->shared_dwarf = read_dwarf(shared_file, &info->shared_elf);
    /* Left without its shared file, libdw would open the path that the target names. */
    GElf_Shdr header;
    if (!info->dwarf || nt_section_named(info->shared_elf, ".gnu_debugaltlink", &header) ||
        (!info->shared_dwarf && nt_section_named(info->elf, ".gnu_debugaltlink", &header))) {
        nt_debug_info_free(info);
        return NULL;
    }
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    Dwarf_Die root;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &root, NULL) == 0;)
        if (type == DW_UT_compile)
            add_ranges(info->units, &root);
    nt_sort_ranges(info->units);
    return info;
}

void nt_debug_info_free(nt_debug_info *info) {
    g_hash_table_unref(info->indexes);
    g_array_unref(info->units);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    elf_end(info->elf);
    elf_end(info->shared_elf);
    g_free(info);
}

static bool is_scope(int tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram;
}

static unit_index *index_unit(Dwarf_CU *unit) {
    unit_index *index = g_new0(unit_index, 1);
    index->functions = g_array_new(false, false, sizeof(ranged_entry));
    index->nesting = g_array_new(false, false, sizeof(nested_entry));
    Dwarf_Die path[DEEPEST_NESTING], root;
    void *scopes[DEEPEST_NESTING] = {NULL};
    if (!dwarf_cu_die(unit, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_child(&root, &path[0]) != 0)
        return index;
    for (int depth = 0; depth >= 0;) {
        Dwarf_Die *entry = &path[depth];
        int tag = dwarf_tag(entry);
        if (tag == DW_TAG_subprogram)
            add_ranges(index->functions, entry);
        if (scopes[depth] && (is_scope(tag) || tag == DW_TAG_typedef)) {
            nested_entry row = {{(uintptr_t)entry->addr, (uintptr_t)entry->addr + 1},
                                scopes[depth]};
            g_array_append_val(index->nesting, row);
        }
        if ((is_scope(tag) || tag == DW_TAG_lexical_block) && depth + 1 < DEEPEST_NESTING &&
            dwarf_child(entry, &path[depth + 1]) == 0) {
            scopes[depth + 1] = is_scope(tag) ? entry->addr : scopes[depth];
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
    nt_sort_ranges(index->functions);
    return index;
}

static const unit_index *index_of(nt_debug_info *info, Dwarf_CU *unit) {
    unit_index *index = g_hash_table_lookup(info->indexes, unit);
    if (!index)
        g_hash_table_insert(info->indexes, unit, index = index_unit(unit));
    return index;
}

/* Moves `scope` to the block or inlined call in it that has the address. */
static bool descend(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}

size_t nt_functions_at(nt_debug_info *info, uint64_t address, Dwarf_Die *functions,
                       size_t capacity) {
    const ranged_entry *unit = nt_find_range(info->units, address);
    const ranged_entry *function =
        unit ? nt_find_range(index_of(info, unit->entry.cu)->functions, address) : NULL;
    if (!function)
        return 0;
    size_t count = 1;
    Dwarf_Die scope = functions[0] = function->entry;
    while (count < capacity && descend(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            functions[count++] = scope;
    return count;
}

bool nt_follow(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *target) {
    Dwarf_Attribute value;
    Dwarf_Die found;
    if (!dwarf_formref_die(dwarf_attr_integrate(entry, attribute, &value), &found))
        return false;
    *target = found;
    return true;
}

static bool move_to_parent(nt_debug_info *info, Dwarf_Die *entry) {
    for (int step = 0; step < LONGEST_REFERENCE_CHAIN; step++)
        if (!nt_follow(entry, DW_AT_abstract_origin, entry) &&
            !nt_follow(entry, DW_AT_specification, entry))
            break;
    const nested_entry *row =
        nt_find_range(index_of(info, entry->cu)->nesting, (uintptr_t)entry->addr);
    return row && dwarf_die_addr_die(dwarf_cu_getdwarf(entry->cu), row->parent, entry);
}

static const char *name_of(Dwarf_Die *entry) {
    const char *name = dwarf_diename(entry);
    if (name)
        return name;
    return dwarf_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
}

char *nt_qualified_name(nt_debug_info *info, Dwarf_Die *entry) {
    GString *name = g_string_new(name_of(entry));
    Dwarf_Die scope = *entry;
    for (int depth = 0; depth < DEEPEST_QUALIFICATION && move_to_parent(info, &scope); depth++) {
        bool is_lambda = !dwarf_diename(&scope) && dwarf_tag(&scope) != DW_TAG_namespace &&
                         g_str_has_prefix(name->str, "operator()");
        g_string_prepend(name, "::");
        g_string_prepend(name, is_lambda ? "{lambda}" : name_of(&scope));
    }
    return g_string_free(name, false);
}

const char *nt_language_of(Dwarf_Die *entry) {
    enum {
        CPLUSPLUS_17 = 0x2a,
        CPLUSPLUS_20 = 0x2b,
        C17 = 0x2c
    };
    Dwarf_Die unit;
    switch (dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case C17:
        return "c";
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case CPLUSPLUS_17:
    case CPLUSPLUS_20:
        return "c++";
    case DW_LANG_Rust:
        return "rust";
    case DW_LANG_Go:
        return "go";
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return "fortran";
    default:
        return "native";
    }
}
