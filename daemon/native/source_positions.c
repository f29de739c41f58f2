/* The names, files and lines of a chain of inlined functions. */
#include <dwarf.h>

#include "debug_info.h"

static const char *text_of(Dwarf_Die *entry, unsigned attribute) {
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &value));
}

static uint32_t number_of(Dwarf_Die *entry, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &value), &number) == 0
               ? (uint32_t)number
               : 0;
}

/* Without "." and "..", so that one file has one name. A build that hides its directory leaves
 * relative paths, and they stay so. */
static char *full_path(Dwarf_Die *unit, const char *file) {
    if (!file || g_str_equal(file, "???"))
        return NULL;
    const char *directory = text_of(unit, DW_AT_comp_dir);
    if (g_path_is_absolute(file) || (directory && g_path_is_absolute(directory)))
        return g_canonicalize_filename(file, g_path_is_absolute(file) ? NULL : directory);
    g_autofree char *rooted = g_canonicalize_filename(file, "/");
    return g_strdup(rooted + 1);
}

/* libdw's own function takes file 0 for none, though DWARF 5 uses it. */
static char *file_of(Dwarf_Die *entry, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(entry, attribute, &value), &index) != 0 ||
        !dwarf_cu_die(value.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return full_path(&unit, dwarf_filesrc(files, index, NULL, NULL));
}

static char *executing_file(Dwarf_Die *function, uint64_t address, uint32_t *line,
                            uint32_t *column) {
    Dwarf_Die unit;
    Dwarf_Line *row =
        dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_getsrc_die(&unit, address) : NULL;
    int number = 0;
    if (!row || dwarf_lineno(row, &number) != 0)
        return NULL;
    *line = (uint32_t)number;
    *column = dwarf_linecol(row, &number) == 0 ? (uint32_t)number : 0;
    return full_path(&unit, dwarf_linesrc(row, NULL, NULL));
}

/* NULL for a function that the compiler made up and gave no name. */
static char *function_name(nt_debug_info *info, Dwarf_Die *function, const char **language) {
    const char *symbol = text_of(function, DW_AT_linkage_name);
    if (!symbol)
        symbol = text_of(function, DW_AT_MIPS_linkage_name);
    if (symbol && (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R")))
        return nt_demangle(symbol, language);
    if (!dwarf_diename(function))
        return NULL;
    if (g_str_equal(*language, "c") || g_str_equal(*language, "native"))
        return nt_demangle(dwarf_diename(function), language);
    return nt_abridge(nt_qualified_name(info, function));
}

/* With link-time optimisation, the unit that has the code is not the one that declares it. */
static const char *declared_language(Dwarf_Die *function) {
    Dwarf_Die origin;
    const char *language =
        nt_follow(function, DW_AT_abstract_origin, &origin) ? nt_language_of(&origin) : "native";
    return g_str_equal(language, "native") ? nt_language_of(function) : language;
}

/* gcc says where a lambda is only in the type of its closure. */
static void find_definition(Dwarf_Die *function, Dwarf_Die *definition) {
    *definition = *function;
    if (dwarf_hasattr_integrate(function, DW_AT_decl_file) ||
        !nt_follow(function, DW_AT_object_pointer, definition))
        return;
    for (int step = 0; step < 4 && !dwarf_hasattr(definition, DW_AT_decl_file); step++)
        nt_follow(definition, DW_AT_type, definition);
}

/* gcc splits a function and may inline the part back, as a call made on the line of its name. */
static bool is_part_of(const wk_symbol_frame *part, const wk_symbol_frame *whole) {
    return part->function.name == whole->function.name &&
           part->function.file == whole->function.file &&
           part->function.line == whole->function.line && whole->line == whole->function.line;
}

size_t nt_describe_functions(wk_module *module, uint64_t address, Dwarf_Die *functions,
                             size_t count, wk_symbol_frame *frames) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *function = &functions[i], definition;
        const char *language = declared_language(function);
        g_autofree char *name = function_name(module->names->debug_info, function, &language);
        find_definition(function, &definition);
        g_autofree char *file = file_of(&definition, DW_AT_decl_file);
        uint32_t line = i + 1 < count ? number_of(function + 1, DW_AT_call_line) : 0;
        uint32_t column = i + 1 < count ? number_of(function + 1, DW_AT_call_column) : 0;
        g_autofree char *line_file = i + 1 < count
                                         ? file_of(function + 1, DW_AT_call_file)
                                         : executing_file(function, address, &line, &column);
        if (!file)
            file = g_strdup(line_file);
        wk_symbol_frame frame = {
            .function = {.name = nt_keep_string(module, name),
                         .file = nt_keep_string(module, file),
                         .language = language,
                         .line = number_of(&definition, DW_AT_decl_line)},
            /* A body can include another file, whose lines mean nothing in this one. */
            .line = file && g_strcmp0(file, line_file) == 0 ? line : 0,
            .column = column,
        };
        if (kept && is_part_of(&frame, &frames[kept - 1])) {
            frames[kept - 1].line = frame.line;
            frames[kept - 1].column = frame.column;
        } else if (frame.function.name || !kept) {
            functions[kept] = *function;
            frames[kept++] = frame;
        }
    }
    return kept;
}
