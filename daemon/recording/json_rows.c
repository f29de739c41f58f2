#include "json_rows.h"

#include <inttypes.h>

static void count_columns(wk_rows *rows, const char *const *columns) {
    for (const char *const *name = columns; *name && !*rows->fault; name++) {
        const json_t *column = json_object_get(rows->value, *name);
        if (name == columns)
            rows->count = json_array_size(column);
        if (!json_is_array(column))
            wk_fail(rows->fault, WK_ERROR_INVALID, "%s has no column %s", rows->member, *name);
        else if (json_array_size(column) != rows->count)
            wk_fail(rows->fault, WK_ERROR_INVALID, "%s.%s has %zu rows, but %s.%s has %zu",
                    rows->member, *name, json_array_size(column), rows->member, *columns,
                    rows->count);
    }
}

wk_rows wk_rows_open(const char *member, const json_t *value, wk_rows_shape shape,
                     const char *const *columns, GError **fault) {
    wk_rows rows = {.member = member, .value = value, .shape = shape, .fault = fault};
    if (!value || *fault)
        return rows;
    if (shape == WK_ROWS_OBJECTS ? !json_is_array(value) : !json_is_object(value))
        wk_fail(fault, WK_ERROR_INVALID, "%s is not an %s", member,
                shape == WK_ROWS_OBJECTS ? "array" : "object");
    else if (shape == WK_ROWS_COLUMNS)
        count_columns(&rows, columns);
    else
        rows.count = shape == WK_ROWS_SINGLE ? 1 : json_array_size(value);
    return rows;
}

void wk_rows_fail(wk_rows *rows, const char *field, const char *cause, ...) {
    if (*rows->fault)
        return;
    va_list arguments;
    va_start(arguments, cause);
    g_autofree char *text = g_strdup_vprintf(cause, arguments);
    va_end(arguments);
    const char *member = rows->member;
    if (rows->shape == WK_ROWS_SINGLE)
        wk_fail(rows->fault, WK_ERROR_INVALID, "%s.%s %s", member, field, text);
    else if (rows->shape == WK_ROWS_OBJECTS)
        wk_fail(rows->fault, WK_ERROR_INVALID, "%s[%zu].%s %s", member, rows->row, field, text);
    else
        wk_fail(rows->fault, WK_ERROR_INVALID, "%s.%s[%zu] %s", member, field, rows->row, text);
}

static const json_t *cell(const wk_rows *rows, const char *field) {
    if (rows->shape == WK_ROWS_OBJECTS)
        return json_object_get(json_array_get(rows->value, rows->row), field);
    const json_t *value = json_object_get(rows->value, field);
    return rows->shape == WK_ROWS_COLUMNS ? json_array_get(value, rows->row) : value;
}

bool wk_rows_has(const wk_rows *rows, const char *field) {
    return cell(rows, field) != NULL;
}

const char *wk_rows_string(wk_rows *rows, const char *field) {
    const json_t *value = cell(rows, field);
    if (json_is_string(value))
        return json_string_value(value);
    wk_rows_fail(rows, field, "is %s", value ? "not a string" : "missing");
    return "";
}

int64_t wk_rows_int(wk_rows *rows, const char *field, int64_t least, int64_t most) {
    const json_t *value = cell(rows, field);
    int64_t number = json_integer_value(value);
    if (!json_is_integer(value))
        wk_rows_fail(rows, field, "is %s", value ? "not an integer" : "missing");
    else if (number < least)
        wk_rows_fail(rows, field, "is %" PRId64 ", below %" PRId64, number, least);
    else if (number > most)
        wk_rows_fail(rows, field, "is %" PRId64 ", above %" PRId64, number, most);
    else
        return number;
    return least;
}

uint32_t wk_rows_id(wk_rows *rows, const char *field, size_t count) {
    int64_t id = wk_rows_int(rows, field, 0, UINT32_MAX);
    if ((size_t)id < count)
        return (uint32_t)id;
    wk_rows_fail(rows, field, "is %" PRId64 ", which is not defined", id);
    return 0;
}
