/* Writes down what a run shows, but for what the next run would show differently, such as an
 * address, and what the format cannot spell. */
#include <string.h>

#include "run.h"
#include "values.h"

enum {
    MOST_DEPTH = 4,
    MOST_CHILDREN = 32,
    MOST_GLOBALS = 50, /* more are mostly the runtime's own */
    MOST_IN_SCOPE = 500,
};

/* Values that are yet to become members. */
typedef struct {
    GArray *values;
    GPtrArray *members;
    int depth;
    bool is_behind_pointer;
} task;

typedef struct {
    wk_trace_run *run;
    wk_trace *trace;
    GArray *tasks;
    guint budget;
} recorder;

static bool can_list(const wk_debug_value *value, GHashTable *names) {
    return trace_can_spell(value->name) && trace_can_spell(value->type) &&
           g_hash_table_add(names, (char *)value->name);
}

/* A set's order, and so the names of its members, may change from run to run. */
static GArray *children_to_list(recorder *self, const wk_debug_value *value, const task *parent) {
    bool is_pointer = value->kind == WK_VALUE_ADDRESS;
    if ((!is_pointer && value->kind != WK_VALUE_STRUCTURE && value->kind != WK_VALUE_ARRAY) ||
        !value->members || parent->depth == MOST_DEPTH ||
        (is_pointer && parent->is_behind_pointer) ||
        g_regex_match_simple("(\\b|frozen|Hash|Weak)[sS]et\\b", value->type, 0, 0))
        return NULL;
    g_autoptr(GArray) children = trace_run_members(self->run, value->members, MOST_CHILDREN, NULL);
    if (!children || children->len > MIN(MOST_CHILDREN, self->budget))
        return NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < children->len; i++)
        if (!can_list(&g_array_index(children, wk_debug_value, i), names))
            return NULL;
    self->budget -= children->len;
    return g_steal_pointer(&children);
}

static trace_kind kind_of(const wk_debug_value *value, const char **text) {
    *text = value->exact;
    switch (value->kind) {
    case WK_VALUE_INTEGER:
        return TRACE_INT;
    case WK_VALUE_FLOAT:
        return TRACE_FLOAT64;
    case WK_VALUE_CHARACTER:
        if (trace_can_spell(value->exact) && *value->exact)
            return TRACE_CHAR;
        *text = value->text;
        return TRACE_EXACT;
    case WK_VALUE_ADDRESS:
        return g_str_equal(value->exact, "0x0") ? TRACE_ADDRESS : TRACE_ANY;
    case WK_VALUE_UNAVAILABLE:
        return TRACE_UNAVAILABLE;
    case WK_VALUE_BOOLEAN:
    case WK_VALUE_NULL:
        *text = value->text;
        return TRACE_EXACT;
    case WK_VALUE_STRING:
        return TRACE_EXACT;
    case WK_VALUE_OTHER:
        *text = value->text;
        return strstr(value->text, "0x") ? TRACE_ANY : TRACE_EXACT;
    default:
        return TRACE_ANY;
    }
}

static void record_value(recorder *self, const wk_debug_value *value, const task *parent) {
    const char *text = "";
    GArray *children = children_to_list(self, value, parent);
    trace_kind kind = children ? TRACE_STRUCTURED : kind_of(value, &text);
    if (kind < TRACE_ANY && (!trace_can_spell(text) || !trace_value_is_valid(kind, text)))
        kind = TRACE_ANY;
    trace_member *member = trace_add_member(self->trace, parent->members, kind);
    member->type = trace_keep(self->trace, value->type);
    member->name = trace_keep(self->trace, value->name);
    member->value = kind < TRACE_ANY ? trace_keep(self->trace, text) : NULL;
    if (children)
        g_array_append_val(self->tasks,
                           ((task){children, member->members, parent->depth + 1,
                                   parent->is_behind_pointer || value->kind == WK_VALUE_ADDRESS}));
}

/* The variables of a scope that can be listed. A name like __this__ is the runtime's. */
static GArray *variables_to_list(recorder *self, const wk_debug_scope *from, bool *is_partial) {
    GArray *kept = g_array_new(false, false, sizeof(wk_debug_value));
    guint most = from->kind == WK_SCOPE_GLOBAL ? MOST_GLOBALS : MOST_IN_SCOPE;
    g_autoptr(GArray) values = trace_run_members(self->run, from->members, most, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; values && values->len <= most && i < values->len; i++) {
        const wk_debug_value *value = &g_array_index(values, wk_debug_value, i);
        if (can_list(value, names) &&
            !(g_str_has_prefix(value->name, "__") && g_str_has_suffix(value->name, "__")))
            g_array_append_val(kept, *value);
    }
    *is_partial = !values || kept->len < values->len;
    return kept;
}

static void record_scope(recorder *self, const wk_debug_scope *from, trace_scope *scope) {
    if (from->kind == WK_SCOPE_GLOBAL)
        scope->name = TRACE_GLOBALS;
    else if (from->kind == WK_SCOPE_NAMESPACE && trace_can_spell(from->name) &&
             !g_str_equal(from->name, "partial"))
        scope->name = trace_keep(self->trace, from->name);
    self->budget = MOST_IN_SCOPE;
    g_array_append_val(self->tasks, ((task){variables_to_list(self, from, &scope->partial),
                                            scope->members, 0, false}));
    for (guint i = 0; i < self->tasks->len; i++) {
        task next = g_array_index(self->tasks, task, i);
        for (guint j = 0; j < next.values->len; j++)
            record_value(self, &g_array_index(next.values, wk_debug_value, j), &next);
        g_array_unref(next.values);
    }
    g_array_set_size(self->tasks, 0);
}

static bool record_stop(recorder *self, const wk_debug_stop *found, GError **error) {
    g_autoptr(trace_frame) frame = trace_frame_copy(trace_top_frame(found));
    g_autofree char *function = trace_unqualified_name(frame->function);
    if (!frame->line || !trace_can_spell(function))
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "the program stopped in %s, which a trace cannot name", frame->function);
    trace_stop *stop = trace_add_stop(self->trace);
    stop->is_breakpoint = trace_run_is_at_breakpoint(self->run);
    stop->line = frame->line;
    stop->function = trace_keep(self->trace, function);
    for (size_t i = 0; i < frame->scope_count; i++)
        record_scope(self, &frame->scopes[i], trace_add_scope(stop));
    return true;
}

static void tell_of_missed_lines(const recorder *self, const GArray *lines) {
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < self->trace->stops->len; i++)
        g_hash_table_add(told,
                         GUINT_TO_POINTER(((trace_stop *)self->trace->stops->pdata[i])->line));
    for (guint i = 0; i < lines->len; i++) {
        uint32_t line = g_array_index(lines, uint32_t, i);
        g_autofree char *text =
            g_strdup_printf("no stop was at line %u: it has no code, or did not run", line);
        if (g_hash_table_add(told, GUINT_TO_POINTER(line)))
            trace_run_notice(self->run, text);
    }
}

wk_trace *wk_trace_record(wk_trace_run *run, const GArray *lines, GError **error) {
    if (!trace_run_begin(run, lines, false, error))
        return NULL;
    g_autoptr(wk_trace) trace = trace_new();
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(task));
    recorder self = {.run = run, .trace = trace, .tasks = tasks};
    uint32_t last_line = UINT32_MAX;
    for (const wk_debug_stop *stop; (stop = trace_run_next_stop(run, error));) {
        uint32_t line = trace_top_frame(stop)->line;
        if ((line != last_line && !record_stop(&self, stop, error)) ||
            !trace_run_act(run, TRACE_CONTINUE, error))
            break;
        last_line = line;
    }
    if (*error)
        return NULL;
    tell_of_missed_lines(&self, lines);
    return g_steal_pointer(&trace);
}

void wk_trace_cut_short(wk_trace *trace) {
    if (!trace->stops->len)
        return;
    /* It may have been only half read. */
    trace_stop *last = trace->stops->pdata[trace->stops->len - 1];
    g_ptr_array_set_size(last->scopes, 0);
    last->action = TRACE_KILL;
}
