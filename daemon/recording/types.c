/* Interned functions, and sums of type rows. */
#include "wick/types.h"

#include <string.h>

#include "internal.h"

enum {
    BLOCK_ROWS = 1024
};

typedef struct {
    wk_function function; /* first, so that a row is its own hash key */
    uint32_t id;
    wk_parameter parameters[];
} function_row;

struct wk_function_table {
    GHashTable *index; /* owns the rows */
    uint32_t count;
    function_row **blocks[WK_MAX_FUNCTIONS / BLOCK_ROWS];
};

static guint hash_function(const void *key) {
    const wk_function *function = key;
    return wk_hash_words(function->frame, (uintptr_t)function->module, function->parameter_count);
}

static gboolean functions_equal(const void *left_key, const void *right_key) {
    const wk_function *left = left_key, *right = right_key;
    if (left->frame != right->frame || left->module != right->module || left->kind != right->kind ||
        left->last_line != right->last_line || left->parameter_count != right->parameter_count)
        return false;
    for (uint32_t i = 0; i < left->parameter_count; i++)
        if (left->parameters[i].name != right->parameters[i].name ||
            left->parameters[i].kind != right->parameters[i].kind)
            return false;
    return true;
}

wk_function_table *wk_function_table_new(void) {
    wk_function_table *functions = g_new0(wk_function_table, 1);
    functions->index = g_hash_table_new_full(hash_function, functions_equal, g_free, NULL);
    return functions;
}

void wk_function_table_free(wk_function_table *functions) {
    g_hash_table_unref(functions->index);
    for (size_t i = 0; i < G_N_ELEMENTS(functions->blocks); i++)
        g_free(functions->blocks[i]);
    g_free(functions);
}

uint32_t wk_intern_function(wk_stack_table *table, const wk_function *function) {
    wk_function_table *functions = wk_functions_of(table);
    if (function->parameter_count > WK_MAX_PARAMETERS)
        return WK_NO_FUNCTION;
    g_autofree function_row *row =
        g_malloc(sizeof *row + function->parameter_count * sizeof(wk_parameter));
    *row = (function_row){*function, functions->count};
    row->function.module = wk_intern_string(table, function->module);
    row->function.parameters = row->parameters;
    for (uint32_t i = 0; i < function->parameter_count; i++)
        row->parameters[i] = (wk_parameter){wk_intern_string(table, function->parameters[i].name),
                                            function->parameters[i].kind};
    const function_row *known = g_hash_table_lookup(functions->index, row);
    if (known)
        return known->id;
    if (functions->count == WK_MAX_FUNCTIONS)
        return WK_NO_FUNCTION;
    function_row ***block = &functions->blocks[row->id / BLOCK_ROWS];
    if (!*block)
        *block = g_new(function_row *, BLOCK_ROWS);
    (*block)[row->id % BLOCK_ROWS] = row;
    g_hash_table_add(functions->index, g_steal_pointer(&row));
    return functions->count++;
}

uint32_t wk_function_count(const wk_stack_table *table) {
    return wk_functions_of(table)->count;
}

const wk_function *wk_function_at(const wk_stack_table *table, uint32_t id) {
    return &wk_functions_of(table)->blocks[id / BLOCK_ROWS][id % BLOCK_ROWS]->function;
}

static int compare_rows(const void *left_row, const void *right_row) {
    const wk_type_row *left = left_row, *right = right_row;
    if (left->function != right->function)
        return left->function < right->function ? -1 : 1;
    if (left->slot != right->slot)
        return left->slot < right->slot ? -1 : 1;
    return left->type == right->type ? 0 : strcmp(left->type, right->type);
}

void wk_types_sum(GArray *rows) {
    g_array_sort(rows, compare_rows);
    wk_type_row *row = (wk_type_row *)rows->data;
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        wk_type_row *sum = kept ? &row[kept - 1] : NULL;
        if (!sum || compare_rows(sum, &row[i]) != 0) {
            row[kept++] = row[i];
            continue;
        }
        if (__builtin_add_overflow(sum->count, row[i].count, &sum->count))
            sum->count = INT64_MAX;
        sum->sampled |= row[i].sampled;
    }
    g_array_set_size(rows, kept);
}

void wk_types_add(GArray *sums, const GArray *rows) {
    if (!rows->len)
        return;
    g_array_append_vals(sums, rows->data, rows->len);
    wk_types_sum(sums);
}

bool wk_types_options_cover(const wk_types_options *options, wk_category category,
                            const char *module) {
    if (options->internal || category == WK_CATEGORY_OWN)
        return true;
    /* Code without a file is the job's own if it came from -c or standard input. */
    if (category == WK_CATEGORY_UNKNOWN && g_str_equal(module, "__main__"))
        return true;
    /* A module that `python -m` runs has lost its name, and only the agent knew its package. */
    if (options->include && *options->include && g_str_equal(module, "__main__"))
        return true;
    for (char *const *package = options->include; package && *package; package++) {
        size_t length = strlen(*package);
        if (strncmp(module, *package, length) == 0 && (!module[length] || module[length] == '.'))
            return true;
    }
    return false;
}
