#include "records.h"

#include <stdlib.h>
#include <string.h>

#include "../line_table.h"
#include "../paths.h"

enum {
    LONGEST_TYPE = 4096,
    MOST_UNITS = 1 << 20,
    NAME = 0,
    FILE_NAME,
    MODULE,
    FIRST_PARAMETER
};

char *py_decode_class(const void *body, size_t size) {
    const char *name = body;
    size_t length = strnlen(name, size);
    if (!length || length == size || length > LONGEST_TYPE)
        return NULL;
    for (size_t i = 0; i < length; i++)
        if (!(name[i] & 0x80) && !g_ascii_isalnum(name[i]) && !strchr("_<>?.:", name[i]))
            return NULL;
    return g_utf8_make_valid(name, -1);
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void append_union(GString *text, const char **members, size_t count) {
    qsort(members, count, sizeof *members, compare_texts);
    g_string_append(text, count ? members[0] : "Never");
    for (size_t i = 1; i < count; i++)
        if (!g_str_equal(members[i], members[i - 1]))
            g_string_append_printf(text, " | %s", members[i]);
}

static void append_positions(GString *text, const char **members, size_t count) {
    g_string_append(text, count ? members[0] : "()");
    for (size_t i = 1; i < count; i++)
        g_string_append_printf(text, ", %s", members[i]);
}

char *py_decode_generic(const void *body, size_t size, const char *(*text_of)(uint32_t id, void *),
                        void *data) {
    static const char *const NAMES[PY_GENERIC_COUNT] = {"list",  "set",   "frozenset", "dict",
                                                        "tuple", "tuple", "type"};
    py_generic_record record;
    if (size < offsetof(py_generic_record, members) || size > sizeof record)
        return NULL;
    memcpy(&record, body, size);
    size_t count = (size - offsetof(py_generic_record, members)) / sizeof *record.members;
    size_t keys = record.key_count;
    if (record.generic >= PY_GENERIC_COUNT ||
        keys > (record.generic == PY_GENERIC_DICT ? count : 0))
        return NULL;
    const char *members[G_N_ELEMENTS(record.members)];
    for (size_t i = 0; i < count; i++)
        if (!(members[i] = text_of(record.members[i], data)))
            return NULL;
    if (record.generic == PY_GENERIC_TYPE && (count != 1 || strchr(members[0], '[')))
        return NULL;

    g_autoptr(GString) text = g_string_new(NAMES[record.generic]);
    g_string_append_c(text, '[');
    if (record.generic == PY_GENERIC_DICT) {
        append_union(text, members, keys);
        g_string_append(text, ", ");
    }
    if (record.generic == PY_GENERIC_TUPLE)
        append_positions(text, members, count);
    else
        append_union(text, members + keys, count - keys);
    g_string_append(text, record.generic == PY_GENERIC_LONG_TUPLE ? ", ...]" : "]");
    return g_strdup(text->len > LONGEST_TYPE ? NAMES[record.generic] : text->str);
}

static wk_function_kind kind_of(uint32_t flags) {
    if (flags & PY_CODE_ASYNC_GENERATOR)
        return WK_FUNCTION_ASYNC_GENERATOR;
    if (flags & PY_CODE_COROUTINE)
        return WK_FUNCTION_COROUTINE;
    return flags & PY_CODE_GENERATOR ? WK_FUNCTION_GENERATOR : WK_FUNCTION_PLAIN;
}

static uint32_t last_line_of(const py_function_record *record, const char *line_table,
                             int32_t minor) {
    if (!record->line_table_size && minor > 9)
        return 0;
    if (!record->unit_count || record->unit_count > MOST_UNITS)
        return 0;
    g_autoptr(GBytes) table = g_bytes_new_static(line_table, record->line_table_size);
    g_autofree uint32_t *lines = g_new(uint32_t, record->unit_count);
    py_decode_lines(minor, table, record->first_line, lines, record->unit_count);
    uint32_t last = record->first_line;
    for (uint32_t unit = 0; unit < record->unit_count; unit++)
        last = MAX(last, lines[unit]);
    return last <= INT32_MAX ? last : 0;
}

static bool split_strings(const char *start, const char *end, const char **strings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *stop = memchr(start, 0, (size_t)(end - start));
        if (!stop)
            return false;
        strings[i] = start;
        start = stop + 1;
    }
    return true;
}

static void order_parameters(const py_function_record *record, const char *const *names,
                             wk_parameter *parameters) {
    uint32_t named = record->positional_count + record->keyword_only_count, after_named = named;
    for (uint32_t i = 0; i < record->positional_count; i++)
        *parameters++ = (wk_parameter){names[i], i < record->positional_only_count
                                                     ? WK_PARAMETER_POSITIONAL_ONLY
                                                     : WK_PARAMETER_ORDINARY};
    if (record->flags & PY_CODE_VARIADIC)
        *parameters++ = (wk_parameter){names[after_named++], WK_PARAMETER_VARIADIC};
    for (uint32_t i = record->positional_count; i < named; i++)
        *parameters++ = (wk_parameter){names[i], WK_PARAMETER_KEYWORD_ONLY};
    if (record->flags & PY_CODE_VARIADIC_KEYWORD)
        *parameters = (wk_parameter){names[after_named], WK_PARAMETER_VARIADIC_KEYWORD};
}

bool py_decode_function(const void *body, size_t size, int32_t minor, wk_stack_table *table,
                        uint32_t *function) {
    py_function_record record;
    if (size < sizeof record)
        return false;
    memcpy(&record, body, sizeof record);
    if (record.first_line > INT32_MAX)
        record.first_line = 0;
    const char *line_table = (const char *)body + sizeof record;
    const char *strings[FIRST_PARAMETER + WK_MAX_PARAMETERS] = {0};
    uint64_t count = (uint64_t)record.positional_count + record.keyword_only_count +
                     !!(record.flags & PY_CODE_VARIADIC) +
                     !!(record.flags & PY_CODE_VARIADIC_KEYWORD);
    if (count > WK_MAX_PARAMETERS || record.line_table_size > size - sizeof record ||
        !split_strings(line_table + record.line_table_size, (const char *)body + size, strings,
                       FIRST_PARAMETER + count))
        return false;

    wk_parameter parameters[WK_MAX_PARAMETERS];
    order_parameters(&record, strings + FIRST_PARAMETER, parameters);
    wk_frame frame = {.name = strings[NAME],
                      .file = strings[FILE_NAME],
                      .language = "python",
                      .line = record.first_line,
                      .category = py_category_of(strings[FILE_NAME], minor)};
    *function = wk_intern_function(table, &(wk_function){
                                              .frame = wk_intern_frame(table, &frame),
                                              .module = strings[MODULE],
                                              .kind = kind_of(record.flags),
                                              .last_line = last_line_of(&record, line_table, minor),
                                              .parameter_count = (uint32_t)count,
                                              .parameters = parameters,
                                          });
    return true;
}

int32_t py_slot_in_source_order(const wk_function *function, int32_t slot) {
    int32_t variadic = -1, keyword_only_count = 0;
    for (int32_t i = 0; i < (int32_t)function->parameter_count; i++) {
        if (function->parameters[i].kind == WK_PARAMETER_VARIADIC)
            variadic = i;
        keyword_only_count += function->parameters[i].kind == WK_PARAMETER_KEYWORD_ONLY;
    }
    if (variadic < 0 || slot < variadic || slot > variadic + keyword_only_count)
        return slot;
    return slot == variadic + keyword_only_count ? variadic : slot + 1;
}
