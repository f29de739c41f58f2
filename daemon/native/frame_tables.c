/* libdw runs a function's table from its start for every question, so each answer is boiled down
 * to an nt_rule and kept. */
#include "frame_tables.h"

#include <dwarf.h>

#include "go_table.h"
#include "processor.h"

enum {
    MOST_RULES = 1 << 16, /* for one module; then it starts afresh */
    LONGEST_EXPRESSION = 64,
    LONGEST_ENTRY_CODE = 64,
};

struct nt_frame_tables {
    GMutex lock; /* guards all but `functions` */
    GHashTable *rules;
    bool opened_eh_frame, opened_debug_frame;
    Elf *elf;
    Dwarf_CFI *eh_frame;
    void *debug_image;
    Elf *debug_elf;
    Dwarf *debug;

    GArray *functions; /* nt_range; set once */
};

static void free_rule(void *data) {
    nt_rule *rule = data;
    g_free(rule->cfa.operations);
    for (size_t i = 0; i < rule->saved_count; i++)
        g_free(rule->saved[i].operations);
    g_free(rule);
}

nt_frame_tables *nt_frame_tables_new(void) {
    nt_frame_tables *tables = g_new0(nt_frame_tables, 1);
    g_mutex_init(&tables->lock);
    tables->rules = g_hash_table_new_full(NULL, NULL, NULL, free_rule);
    return tables;
}

void nt_frame_tables_free(nt_frame_tables *tables) {
    g_hash_table_unref(tables->rules);
    g_clear_pointer(&tables->functions, g_array_unref);
    dwarf_end(tables->debug);
    elf_end(tables->debug_elf);
    g_free(tables->debug_image);
    dwarf_cfi_end(tables->eh_frame);
    elf_end(tables->elf);
    g_mutex_clear(&tables->lock);
    g_free(tables);
}

/* libdw reads .debug_frame only along with every other debug section, which can take seconds. So
 * it gets an ELF file with that section alone. */
static void open_debug_frame(wk_module *module, nt_frame_tables *tables) {
    static const char names[] = "\0.debug_frame";
    typedef struct {
        Elf64_Ehdr file;
        Elf64_Shdr sections[3];
        char names[16];
    } prefix;
    g_autoptr(Elf) elf = nt_module_open_elf(module);
    Elf_Data *data = nt_debug_frame(elf);
    if (!data)
        return;
    prefix *image = tables->debug_image = g_malloc0(sizeof *image + data->d_size);
    image->file = module->headers.file;
    image->file.e_phoff = image->file.e_phnum = 0;
    image->file.e_shoff = offsetof(prefix, sections);
    image->file.e_shnum = 3;
    image->file.e_shstrndx = 1;
    image->sections[1] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(prefix, names), .sh_size = sizeof names};
    image->sections[2] = (Elf64_Shdr){
        .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof *image, .sh_size = data->d_size};
    memcpy(image->names, names, sizeof names);
    memcpy(image + 1, data->d_buf, data->d_size);
    tables->debug_elf = elf_memory((char *)image, sizeof *image + data->d_size);
    tables->debug = dwarf_begin_elf(tables->debug_elf, DWARF_C_READ, NULL);
}

/* For free(), or NULL. */
static Dwarf_Frame *find_row(wk_module *module, uint64_t address) {
    nt_frame_tables *tables = module->frame_tables;
    Dwarf_Frame *row = NULL;
    if (!tables->opened_eh_frame) {
        tables->opened_eh_frame = true;
        tables->elf = nt_module_open_elf(module);
        tables->eh_frame = dwarf_getcfi_elf(tables->elf);
    }
    if (dwarf_cfi_addrframe(tables->eh_frame, address, &row) == 0)
        return row;
    if (!tables->opened_debug_frame && !module->go) {
        tables->opened_debug_frame = true;
        open_debug_frame(module, tables);
    }
    return dwarf_cfi_addrframe(dwarf_getcfi(tables->debug), address, &row) == 0 ? row : NULL;
}

static bool is_small(Dwarf_Word offset) {
    return (int64_t)offset == (int32_t)offset;
}

static void set_operations(nt_location *location, const Dwarf_Op *operations, size_t count) {
    location->operation_count = (uint16_t)count;
    location->operations = g_memdup2(operations, count * sizeof *operations);
}

static void add_register(nt_rule *rule, Dwarf_Frame *row, uint8_t number) {
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(row, number, room, &operations, &count) != 0 ||
        count > LONGEST_EXPRESSION)
        return;
    if (count == 0) {
        /* libdw's defaults leave out a register that the ABI preserves, so the ABI decides. */
        rule->kept |= nt_cpu.callee_saved & UINT32_C(1) << number;
        if (number == nt_cpu.return_address && operations)
            rule->kind = NT_RULE_ROOT;
        return;
    }
    bool from_cfa = operations[0].atom == DW_OP_call_frame_cfa;
    if (number == nt_cpu.sp && from_cfa && count == 2 && operations[1].atom == DW_OP_stack_value)
        return; /* as in every frame */
    nt_location *saved = &rule->saved[rule->saved_count++];
    *saved = (nt_location){.target = number};
    if (from_cfa && count == 2 && operations[1].atom == DW_OP_plus_uconst &&
        is_small(operations[1].number))
        saved->offset = (int32_t)operations[1].number;
    else
        set_operations(saved, operations, count);
}

static bool set_table_rule(nt_rule *rule, wk_module *module, uint64_t address) {
    Dwarf_Frame *row = find_row(module, address);
    Dwarf_Op *cfa;
    size_t count;
    bool usable = row && dwarf_frame_cfa(row, &cfa, &count) == 0 && count > 0 &&
                  count <= LONGEST_EXPRESSION &&
                  dwarf_frame_info(row, NULL, NULL, &rule->is_signal) == nt_cpu.return_address;
    if (usable) {
        rule->kind = NT_RULE_STEP;
        rule->interrupts = rule->is_signal;
        if (count == 1 && cfa->atom == DW_OP_bregx && cfa->number < WK_MAX_REGISTERS &&
            is_small(cfa->number2))
            rule->cfa =
                (nt_location){.base = (uint8_t)cfa->number, .offset = (int32_t)cfa->number2};
        else
            set_operations(&rule->cfa, cfa, count);
        for (unsigned number = 0; number <= nt_cpu.return_address; number++)
            add_register(rule, row, (uint8_t)number);
    }
    free(row);
    return usable;
}

static bool set_go_rule(nt_rule *rule, wk_module *module, uint64_t address) {
    nt_go_function function;
    if (!module->go || !nt_go_find(module->go, address, &function))
        return false;
    int32_t frame_size = nt_go_frame_size(module->go, &function, address);
    if (frame_size < 0 || frame_size > INT32_MAX / 2)
        return false; /* C code that Go's linker has taken in */
    nt_set_go_rule(rule, frame_size);
    /* The runtime fakes calls to these from wherever a goroutine is. */
    rule->interrupts = g_str_equal(function.name, "runtime.asyncPreempt") ||
                       g_str_equal(function.name, "runtime.sigpanic");
    if (function.is_outermost)
        rule->kind = NT_RULE_ROOT;
    else if (function.writes_sp)
        rule->kind =
            g_str_equal(function.name, "runtime.asmcgocall") ? NT_RULE_CGO_CALL : NT_RULE_SWITCH;
    return true;
}

/* The entry points of the dynamic loader and of musl have no table. */
static bool is_bare_entry_point(wk_module *module, uint64_t address) {
    uint64_t entry = module->headers.file.e_entry, start, end;
    return entry && address - entry < LONGEST_ENTRY_CODE &&
           !wk_module_function_range(module, entry, &start, &end) &&
           (module->headers.file.e_type == ET_EXEC ||
            nt_segment_of_type(&module->headers, PT_INTERP) || strstr(module->path, "/ld-"));
}

static nt_rule *work_out_rule(wk_module *module, uint64_t address) {
    nt_rule *rule = g_malloc0(NT_LARGEST_RULE);
    rule->fp_height = NT_HEIGHT_NOT_MEASURED;
    rule->call = nt_call_before(module, address + 1);
    if (!nt_set_signal_rule(rule, module, address) && !set_go_rule(rule, module, address) &&
        !set_table_rule(rule, module, address)) {
        if (is_bare_entry_point(module, address))
            rule->kind = NT_RULE_ROOT;
        rule->at_boundary = nt_is_at_boundary(module, address);
    }
    return g_realloc(rule, sizeof *rule + rule->saved_count * sizeof *rule->saved);
}

nt_rule *nt_acquire_rule(wk_module *module, uint64_t address) {
    nt_frame_tables *tables = module->frame_tables;
    g_mutex_lock(&tables->lock);
    nt_rule *rule = g_hash_table_lookup(tables->rules, GSIZE_TO_POINTER(address));
    if (!rule) {
        if (g_hash_table_size(tables->rules) >= MOST_RULES)
            g_hash_table_remove_all(tables->rules);
        rule = work_out_rule(module, address);
        g_hash_table_insert(tables->rules, GSIZE_TO_POINTER(address), rule);
    }
    return rule;
}

void nt_release_rule(wk_module *module) {
    g_mutex_unlock(&module->frame_tables->lock);
}

static bool find_function(wk_module *module, uint64_t address, nt_range *range) {
    nt_go_function function;
    if (module->go && nt_go_find(module->go, address, &function)) {
        *range = (nt_range){function.start, function.end};
        return true;
    }
    if (nt_search_frame_index(module, address, range))
        return true;
    GArray **functions = &module->frame_tables->functions;
    if (g_once_init_enter(functions))
        g_once_init_leave(functions, nt_list_functions(module));
    const nt_range *found = nt_find_range(*functions, address);
    if (found)
        *range = *found;
    return found != NULL;
}

bool wk_module_function_range(wk_module *module, uint64_t address, uint64_t *start, uint64_t *end) {
    nt_range range;
    if (!find_function(module, address, &range))
        return false;
    *start = range.start;
    *end = range.end;
    return true;
}
