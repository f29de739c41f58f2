/* Makes a symbol from the best that a module has: Go's table, DWARF, a symbol table, or failing all
 * those the unwind table, which at least tells one function from the next. */
#include <inttypes.h>

#include "debug_info.h"
#include "go_table.h"
#include "symbol_table.h"
#include "wick/cleanup.h"

typedef struct {
    wk_module *module;
    uint64_t address;
    bool named;
    size_t count;
    wk_symbol_frame frames[NT_DEEPEST_INLINING];
} draft;

nt_names *nt_names_new(void) {
    nt_names *names = g_new0(nt_names, 1);
    g_mutex_init(&names->lock);
    g_mutex_init(&names->reading);
    for (size_t i = 0; i < NT_DETAIL_COUNT; i++)
        names->symbols[i] = g_hash_table_new(NULL, NULL);
    names->hasty_symbols = g_hash_table_new(NULL, NULL);
    names->strings = g_string_chunk_new(4096);
    names->blocks = g_ptr_array_new_with_free_func(g_free);
    return names;
}

void nt_names_free(nt_names *names) {
    g_clear_pointer(&names->debug_info, nt_debug_info_free);
    g_clear_pointer(&names->debug_table, nt_symbol_table_free);
    g_clear_pointer(&names->own_table, nt_symbol_table_free);
    g_ptr_array_unref(names->blocks);
    g_string_chunk_free(names->strings);
    g_hash_table_unref(names->hasty_symbols);
    for (size_t i = 0; i < NT_DETAIL_COUNT; i++)
        g_hash_table_unref(names->symbols[i]);
    g_clear_pointer(&names->slots, g_array_unref);
    g_mutex_clear(&names->reading);
    g_mutex_clear(&names->lock);
    g_free(names);
}

const char *nt_keep_string(wk_module *module, const char *text) {
    g_mutex_lock(&module->names->lock);
    const char *kept = text ? g_string_chunk_insert_const(module->names->strings, text) : NULL;
    g_mutex_unlock(&module->names->lock);
    return kept;
}

static void *keep_block(wk_module *module, void *block) {
    g_mutex_lock(&module->names->lock);
    g_ptr_array_add(module->names->blocks, block);
    g_mutex_unlock(&module->names->lock);
    return block;
}

void *nt_keep(wk_module *module, const void *data, size_t size) {
    return keep_block(module, g_memdup2(data, size));
}

void nt_use_debug_files(wk_module *module, int file, int shared_file) {
    if (file >= 0) {
        g_autoptr(Elf) elf = elf_begin(file, ELF_C_READ, NULL);
        struct stat status;
        if (fstat(file, &status) == 0 &&
            (status.st_ino != module->status.st_ino || status.st_dev != module->status.st_dev))
            module->names->debug_table = nt_symbol_table_of_file(elf);
        module->names->debug_info = nt_debug_info_new(file, shared_file);
    }
    wk_close(&file);
    wk_close(&shared_file);
}

const nt_symbol_table *nt_own_table(wk_module *module) {
    nt_symbol_table **table = &module->names->own_table;
    if (g_once_init_enter(table))
        g_once_init_leave(table, nt_symbol_table_of_module(module));
    return *table;
}

static bool find_go_function(const wk_module *module, uint64_t address, nt_go_function *function) {
    return module->go && nt_go_find(module->go, address, function) &&
           nt_go_frame_size(module->go, function, address) >= 0;
}

bool nt_is_go_code(const wk_module *module, uint64_t address) {
    nt_go_function function;
    return find_go_function(module, address, &function);
}

static bool name_from_go_table(draft *symbol) {
    wk_module *module = symbol->module;
    nt_go_function function;
    if (!find_go_function(module, symbol->address, &function))
        return false;
    nt_go_frame frames[NT_DEEPEST_INLINING];
    symbol->count =
        nt_go_frames(module->go, &function, symbol->address, frames, NT_DEEPEST_INLINING);
    for (size_t i = 0; i < symbol->count; i++) {
        const nt_go_frame *frame = &frames[symbol->count - 1 - i];
        /* The linker escapes the dots in the last part of a package's path. */
        g_autofree char *unescaped = g_uri_unescape_string(frame->name, NULL);
        symbol->frames[i] = (wk_symbol_frame){
            .function = {.name = nt_keep_string(module, unescaped ? unescaped : frame->name),
                         .file = frame->file,
                         .language = "go",
                         .line = frame->definition_line,
                         .category = frame->is_standard ? WK_CATEGORY_STDLIB
                                                        : nt_category_of("", frame->file)},
            .line = frame->line,
        };
    }
    return true;
}

static const nt_elf_symbol *find_elf_symbol(const draft *symbol, const nt_symbol_table *debug_table,
                                            uint64_t *function_start) {
    uint64_t end;
    *function_start = symbol->address;
    wk_module_function_range(symbol->module, symbol->address, function_start, &end);
    const nt_elf_symbol *found =
        nt_symbol_table_find(debug_table, symbol->address, *function_start);
    return found ? found
                 : nt_symbol_table_find(nt_own_table(symbol->module), symbol->address,
                                        *function_start);
}

static void name_from_symbol_table(draft *symbol, const nt_symbol_table *debug_table) {
    wk_module *module = symbol->module;
    uint64_t start;
    const nt_elf_symbol *found = find_elf_symbol(symbol, debug_table, &start);
    const char *language = "native";
    g_autofree char *library = g_path_get_basename(module->path);
    g_autofree char *name = NULL;
    if (found)
        name = nt_demangle(found->name, &language);
    else if (nt_symbol_table_is_stub(nt_own_table(module), symbol->address))
        name = g_strconcat(library, "@plt", NULL);
    else
        name = g_strdup_printf("%s+0x%" PRIx64, library, start);
    symbol->named = found != NULL;
    symbol->count = 1;
    symbol->frames[0] =
        (wk_symbol_frame){.function = {.name = nt_keep_string(module, name), .language = language}};
}

/* A C library defines `__libc_malloc`, and exports it as `malloc`. A name then stays the same
 * whether or not debug files are installed. */
static void prefer_exported_name(draft *symbol) {
    wk_frame *function = &symbol->frames[0].function;
    if (function->name && function->name[0] != '_')
        return;
    uint64_t start;
    const nt_elf_symbol *found =
        find_elf_symbol(symbol, symbol->module->names->debug_table, &start);
    if (found && (found->is_global || !function->name)) {
        g_autofree char *name = nt_demangle(found->name, &function->language);
        function->name = nt_keep_string(symbol->module, name);
    }
}

static bool name_from_dwarf(draft *symbol, Dwarf_Die *functions, size_t count,
                            wk_symbol_detail detail) {
    if (!count)
        return false;
    symbol->count =
        nt_describe_functions(symbol->module, symbol->address, functions, count, symbol->frames);
    prefer_exported_name(symbol);
    if (!symbol->frames[0].function.name)
        return false;
    for (size_t i = 0; detail == WK_SYMBOL_SIGNATURES && i < symbol->count; i++)
        symbol->frames[i].signature = nt_signature_of(symbol->module, &functions[i]);
    return true;
}

static void add_go_signatures(draft *symbol, Dwarf_Die *functions, size_t count) {
    for (size_t i = 0; i < MIN(count, symbol->count); i++)
        if (g_strcmp0(dwarf_diename(&functions[i]), symbol->frames[i].function.name) == 0)
            symbol->frames[i].signature = nt_signature_of(symbol->module, &functions[i]);
}

static wk_symbol *finish(const draft *source) {
    wk_module *module = source->module;
    wk_symbol *symbol = g_malloc(sizeof *symbol + source->count * sizeof *symbol->frames);
    symbol->named = source->named;
    symbol->count = (uint32_t)source->count;
    for (size_t i = 0; i < source->count; i++) {
        symbol->frames[i] = source->frames[i];
        wk_frame *function = &symbol->frames[i].function;
        if (function->category == WK_CATEGORY_UNKNOWN)
            function->category = nt_category_of(module->path_in_root, function->file);
        if (!function->file)
            function->file = module->path;
    }
    return symbol;
}

static wk_symbol *make_symbol(wk_module *module, uint64_t address, wk_symbol_detail detail) {
    draft symbol = {.module = module, .address = address, .named = true};
    nt_debug_info *info = module->names->debug_info;
    bool is_go = name_from_go_table(&symbol);
    Dwarf_Die functions[NT_DEEPEST_INLINING];
    size_t count = info && (!is_go || detail == WK_SYMBOL_SIGNATURES)
                       ? nt_functions_at(info, address, functions, NT_DEEPEST_INLINING)
                       : 0;
    if (is_go)
        add_go_signatures(&symbol, functions, count);
    else if (!name_from_dwarf(&symbol, functions, count, detail))
        name_from_symbol_table(&symbol, module->names->debug_table);
    return finish(&symbol);
}

const wk_symbol *nt_make_symbol(wk_module *module, uint64_t address, wk_symbol_detail detail) {
    return keep_block(module, make_symbol(module, address, detail));
}

wk_symbol *nt_make_passing_symbol(wk_module *module, uint64_t address) {
    return make_symbol(module, address, WK_SYMBOL_NAMES);
}

const wk_symbol *nt_known_symbol(wk_module *module, uint64_t address) {
    nt_names *names = module->names;
    GHashTable *tables[] = {names->symbols[WK_SYMBOL_NAMES], names->symbols[WK_SYMBOL_SIGNATURES],
                            names->hasty_symbols};
    const wk_symbol *symbol = NULL;
    g_mutex_lock(&names->lock);
    for (size_t i = 0; i < G_N_ELEMENTS(tables) && !symbol; i++)
        symbol = g_hash_table_lookup(tables[i], GSIZE_TO_POINTER(address));
    g_mutex_unlock(&names->lock);
    return symbol;
}

const wk_symbol *nt_make_hasty_symbol(wk_module *module, uint64_t address) {
    draft symbol = {.module = module, .address = address, .named = true};
    if (!name_from_go_table(&symbol))
        name_from_symbol_table(&symbol, NULL);
    return keep_block(module, finish(&symbol));
}
