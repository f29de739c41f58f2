#include "wick/signature.h"

#include <string.h>

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_rows(const void *left_row, const void *right_row) {
    const wk_type_row *left = left_row, *right = right_row;
    if (left->function != right->function)
        return COMPARE(left->function, right->function);
    if (left->slot != right->slot)
        return COMPARE(left->slot, right->slot);
    if (left->count != right->count)
        return COMPARE(right->count, left->count);
    return strcmp(left->type, right->type);
}

static int compare_places(const void *left_signature, const void *right_signature) {
    const wk_frame *left = ((const wk_signature *)left_signature)->frame;
    const wk_frame *right = ((const wk_signature *)right_signature)->frame;
    int order = strcmp(left->file, right->file);
    return order ? order : COMPARE(left->line, right->line);
}

static void add_row(wk_signature *signature, const wk_type_row *row) {
    signature->sampled |= row->sampled;
    if (row->slot == WK_SLOT_CALL) {
        signature->calls = row->count;
    } else if (row->slot == WK_SLOT_RAISE) {
        signature->raises = row->count;
    } else {
        wk_slot_types *result =
            row->slot == WK_SLOT_YIELD ? &signature->yields : &signature->returns;
        wk_slot_types *slot = row->slot < 0 ? result : &signature->parameters[row->slot];
        if (!slot->count++)
            slot->rows = row;
    }
}

static wk_signature signature_of(const wk_stack_table *table, const wk_type_row *rows,
                                 size_t count) {
    const wk_function *function = wk_function_at(table, rows->function);
    wk_signature signature = {.function = function,
                              .frame = wk_frame_at(table, function->frame),
                              .parameters = g_new0(wk_slot_types, function->parameter_count),
                              .rows = g_memdup2(rows, count * sizeof *rows)};
    for (size_t i = 0; i < count; i++)
        add_row(&signature, &signature.rows[i]);
    return signature;
}

static void clear_signature(void *data) {
    wk_signature *signature = data;
    g_free(signature->parameters);
    g_free(signature->rows);
}

GArray *wk_signatures_new(const wk_stack_table *table, const GArray *rows) {
    g_autoptr(GArray) sorted = g_array_copy((GArray *)rows);
    g_array_sort(sorted, compare_rows);
    const wk_type_row *row = (const wk_type_row *)sorted->data;
    GArray *signatures = g_array_new(false, false, sizeof(wk_signature));
    g_array_set_clear_func(signatures, clear_signature);
    for (guint first = 0, end = 0; first < sorted->len; first = end) {
        while (end < sorted->len && row[end].function == row[first].function)
            end++;
        wk_signature signature = signature_of(table, &row[first], end - first);
        g_array_append_val(signatures, signature);
    }
    g_array_sort(signatures, compare_places);
    return signatures;
}

char *wk_type_name(const char *type) {
    g_auto(GStrv) parts = g_strsplit(type, "::", -1);
    return g_strjoinv(".", parts);
}

bool wk_type_is_redundant(const char *type, wk_slot_types slot) {
    static const char *const EMPTY[] = {"list[Never]", "set[Never]", "frozenset[Never]",
                                        "dict[Never, Never]", NULL};
    if (!g_strv_contains(EMPTY, type))
        return false;
    size_t head = strcspn(type, "[") + 1;
    for (uint32_t i = 0; i < slot.count; i++)
        if (strncmp(slot.rows[i].type, type, head) == 0 && !g_str_equal(slot.rows[i].type, type))
            return true;
    return false;
}

bool wk_is_package_name(const char *text) {
    return g_utf8_validate(text, -1, NULL) &&
           g_regex_match_simple("\\A\\w{1,200}(\\.\\w{1,200}){0,31}\\z", text, 0, 0);
}
