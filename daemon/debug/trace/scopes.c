#include "scopes.h"

#include <string.h>

#include "values.h"

enum {
    MOST_MEMBERS = 100000, /* that are read of one scope or value */
    MOST_NAMES_TOLD = 8,
};

/* A list of members that is yet to be compared. */
typedef struct {
    uint32_t at;
    char *path; /* of the value that has them; "" for a scope */
    const GPtrArray *expected;
    bool partial;
    GArray *found;
} task;

typedef struct {
    wk_trace_run *run;
    GPtrArray *mismatches;
    uint32_t held;
    GArray *tasks;
} comparison;

G_GNUC_PRINTF(3, 4) static void mismatch(comparison *self, uint32_t at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(self->mismatches, g_strdup_printf("%u: %s", at, text));
}

/* Of members with one name, the first hides the others. */
static GHashTable *by_name(const GArray *values) {
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = values->len; i-- > 0;) {
        wk_debug_value *value = &g_array_index(values, wk_debug_value, i);
        g_hash_table_insert(table, (char *)value->name, value);
    }
    return table;
}

/* The names of the values, but for those in `listed`, which may be NULL. */
static GString *list_names(const GArray *values, GHashTable *listed) {
    GString *names = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < values->len; i++) {
        const char *name = g_array_index(values, wk_debug_value, i).name;
        if ((!listed || !g_hash_table_contains(listed, name)) && count++ < MOST_NAMES_TOLD)
            g_string_append_printf(names, "%s\"%s\"", count > 1 ? ", " : "", name);
    }
    if (count > MOST_NAMES_TOLD)
        g_string_append_printf(names, " and %u more", count - MOST_NAMES_TOLD);
    return names;
}

static bool value_holds(const trace_member *member, const wk_debug_value *value) {
    if (member->buggy || member->kind == TRACE_ANY || member->kind == TRACE_STRUCTURED)
        return true;
    if (member->kind == TRACE_UNAVAILABLE)
        return value->kind == WK_VALUE_UNAVAILABLE;
    return trace_value_matches(member, value);
}

static void compare_member(comparison *self, const trace_member *member, const char *path,
                           const wk_debug_value *value) {
    guint before = self->mismatches->len;
    if (!trace_types_match(member->type, value->type))
        mismatch(self, member->at, "%s: expected type \"%s\", found \"%s\"", path, member->type,
                 value->type);
    if (!value_holds(member, value))
        mismatch(self, member->at, "%s: expected %s, found %.200s", path,
                 member->value ? member->value : "<unavailable>", value->text);
    if (member->kind == TRACE_STRUCTURED) {
        g_autoptr(GError) error = NULL;
        GArray *found = trace_run_members(self->run, value->members, MOST_MEMBERS, &error);
        if (found)
            g_array_append_val(self->tasks,
                               ((task){member->at, g_strdup(path), member->members, false, found}));
        else
            mismatch(self, member->at, "%s: expected members, but %s", path, error->message);
    }
    self->held += self->mismatches->len == before;
}

static void compare_lists(comparison *self, const task *lists) {
    g_autoptr(GHashTable) found = by_name(lists->found);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) all = list_names(lists->found, NULL);
    for (guint i = 0; i < lists->expected->len; i++) {
        const trace_member *member = lists->expected->pdata[i];
        const wk_debug_value *value = g_hash_table_lookup(found, member->name);
        g_autofree char *path = g_strconcat(
            lists->path, *lists->path && *member->name != '[' ? "." : "", member->name, NULL);
        g_hash_table_add(listed, (char *)member->name);
        if (value)
            compare_member(self, member, path, value);
        else
            mismatch(self, member->at, "expected a member \"%s\", found %s%s", path,
                     all->len ? "only " : "none", all->str);
    }
    g_autoptr(GString) surplus = list_names(lists->found, listed);
    if (surplus->len && !lists->partial)
        mismatch(self, lists->at, "expected no further members in %s, found %s",
                 *lists->path ? lists->path : "this scope, which is not partial", surplus->str);
}

static void compare_all(comparison *self) {
    for (guint i = 0; i < self->tasks->len; i++) {
        task lists = g_array_index(self->tasks, task, i);
        compare_lists(self, &lists);
        g_free(lists.path);
        g_array_unref(lists.found);
    }
    g_array_set_size(self->tasks, 0);
}

static bool name_matches(const char *name, const wk_debug_scope *scope,
                         const wk_debug_frame *frame) {
    if (g_str_equal(name, scope->name))
        return true;
    if (scope->kind == WK_SCOPE_GLOBAL)
        return g_str_equal(name, TRACE_GLOBALS);
    g_autofree char *own =
        trace_unqualified_name(scope->kind == WK_SCOPE_LOCAL ? frame->function : scope->name);
    if (scope->kind == WK_SCOPE_NAMESPACE && g_str_has_prefix(name, "namespace "))
        name += strlen("namespace ");
    return g_str_equal(name, own);
}

/* Takes the frame's scopes from `first` to `last` as one. */
static void compare_scope(comparison *self, const trace_scope *expected,
                          const wk_debug_frame *frame, size_t first, size_t last) {
    const wk_debug_scope *outer = &frame->scopes[last];
    if (expected->name && !name_matches(expected->name, outer, frame))
        mismatch(self, expected->at, "expected scope \"%s\", found \"%s\"", expected->name,
                 outer->kind == WK_SCOPE_GLOBAL ? TRACE_GLOBALS : outer->name);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(wk_debug_value));
    for (size_t i = first; i <= last && (!expected->partial || expected->members->len); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GArray) more =
            trace_run_members(self->run, frame->scopes[i].members, MOST_MEMBERS, &error);
        if (!more) {
            mismatch(self, expected->at, "expected a scope's members, but %s", error->message);
            return;
        }
        g_array_append_vals(found, more->data, more->len);
    }
    g_array_append_val(self->tasks, ((task){expected->at, g_strdup(""), expected->members,
                                            expected->partial, g_steal_pointer(&found)}));
    compare_all(self);
}

/* `merged` scopes past the first are taken as part of it. */
static uint32_t compare_scopes(wk_trace_run *run, const trace_stop *expected,
                               const wk_debug_frame *frame, size_t merged, GPtrArray *mismatches) {
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(task));
    comparison self = {.run = run, .mismatches = mismatches, .tasks = tasks};
    for (guint i = 0; i < expected->scopes->len; i++) {
        const trace_scope *scope = expected->scopes->pdata[i];
        if (i + merged < frame->scope_count)
            compare_scope(&self, scope, frame, i ? i + merged : 0, i + merged);
        else
            mismatch(&self, scope->at, "expected a further scope, found only %zu",
                     frame->scope_count);
    }
    return self.held;
}

static int by_trace_line(const void *left, const void *right) {
    return (int)(g_ascii_strtoll(*(char *const *)left, NULL, 10) -
                 g_ascii_strtoll(*(char *const *)right, NULL, 10));
}

/* Sulong shows a function's blocks as part of its scope, so a trace may be written either way. */
uint32_t trace_check_scopes(wk_trace_run *run, const trace_stop *expected,
                            const wk_debug_frame *frame, GPtrArray *mismatches) {
    size_t blocks = 0;
    while (blocks + 1 < frame->scope_count && frame->scopes[blocks].kind == WK_SCOPE_BLOCK)
        blocks++;
    GPtrArray *apart = g_ptr_array_new_with_free_func(g_free),
              *merged = g_ptr_array_new_with_free_func(g_free);
    uint32_t held = compare_scopes(run, expected, frame, 0, apart);
    uint32_t held_merged =
        apart->len && blocks ? compare_scopes(run, expected, frame, blocks, merged) : 0;
    bool merges = apart->len && blocks && merged->len < apart->len;
    g_ptr_array_sort(merges ? merged : apart, by_trace_line);
    g_ptr_array_extend_and_steal(mismatches, merges ? merged : apart);
    g_ptr_array_unref(merges ? apart : merged);
    return merges ? held_merged : held;
}
