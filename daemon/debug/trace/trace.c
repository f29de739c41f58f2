/* Building a trace, and writing it as text. */
#include "trace.h"

#include <string.h>

const char *const TRACE_ACTIONS[] = {"CONTINUE", "STEP_INTO", "STEP_OVER", "STEP_OUT",
                                     "UNWIND",   "KILL",      "NONE",      NULL};
const char *const TRACE_KINDS[] = {"int",   "char", "float32",     "float64",    "address",
                                   "exact", "any",  "unavailable", "structured", NULL};

enum {
    LONGEST_TOKEN = TRACE_LONGEST_LINE / 4,
    INDENT = 4,
};

static void free_member(void *data) {
    trace_member *member = data;
    g_clear_pointer(&member->members, g_ptr_array_unref);
    g_free(member);
}

static void free_scope(void *data) {
    trace_scope *scope = data;
    g_ptr_array_unref(scope->members);
    g_free(scope);
}

static void free_stop(void *data) {
    trace_stop *stop = data;
    g_ptr_array_unref(stop->scopes);
    g_free(stop);
}

wk_trace *trace_new(void) {
    wk_trace *trace = g_new0(wk_trace, 1);
    trace->stops = g_ptr_array_new_with_free_func(free_stop);
    trace->members = g_ptr_array_new_with_free_func(free_member);
    trace->texts = g_string_chunk_new(4096);
    return trace;
}

void wk_trace_free(wk_trace *trace) {
    g_ptr_array_unref(trace->stops);
    g_ptr_array_unref(trace->members);
    g_string_chunk_free(trace->texts);
    g_free(trace);
}

trace_stop *trace_add_stop(wk_trace *trace) {
    trace_stop *stop = g_new0(trace_stop, 1);
    stop->scopes = g_ptr_array_new_with_free_func(free_scope);
    g_ptr_array_add(trace->stops, stop);
    return stop;
}

trace_scope *trace_add_scope(trace_stop *stop) {
    trace_scope *scope = g_new0(trace_scope, 1);
    scope->members = g_ptr_array_new();
    g_ptr_array_add(stop->scopes, scope);
    return scope;
}

trace_member *trace_add_member(wk_trace *trace, GPtrArray *siblings, trace_kind kind) {
    trace_member *member = g_new0(trace_member, 1);
    member->kind = kind;
    if (kind == TRACE_STRUCTURED)
        member->members = g_ptr_array_new();
    g_ptr_array_add(trace->members, member);
    g_ptr_array_add(siblings, member);
    return member;
}

const char *trace_keep(wk_trace *trace, const char *text) {
    return g_string_chunk_insert_const(trace->texts, text);
}

static bool has_control_character(const char *text) {
    for (; *text; text = g_utf8_next_char(text))
        if (g_unichar_iscntrl(g_utf8_get_char(text)))
            return true;
    return false;
}

/* There are no escapes, so a quote can only be inside a bare token. */
bool trace_can_spell(const char *text) {
    if (strlen(text) > LONGEST_TOKEN || !g_utf8_validate(text, -1, NULL) ||
        has_control_character(text))
        return false;
    return !strchr(text, '"') || (*text != '"' && !strchr(text, ' '));
}

static void write_token(GString *out, const char *text) {
    g_string_append_printf(out, strchr(text, '"') ? " %s" : " \"%s\"", text);
}

static void write_member(GString *out, const trace_member *member, int depth) {
    g_string_append_printf(out, "%*sMEMBER %s", depth * INDENT, "", TRACE_KINDS[member->kind]);
    write_token(out, member->type);
    write_token(out, member->name);
    if (member->kind < TRACE_ANY)
        write_token(out, member->value);
    g_string_append(out, member->buggy && member->kind != TRACE_ANY ? " buggy\n" : "\n");
}

static void write_members(GString *out, const GPtrArray *members) {
    struct {
        const GPtrArray *members;
        guint next;
    } open[TRACE_MOST_NESTING + 1] = {{members, 0}};
    for (int depth = 0; depth >= 0;) {
        if (open[depth].next == open[depth].members->len) {
            if (depth--)
                g_string_append_printf(out, "%*sEND_MEMBERS\n", (depth + 2) * INDENT, "");
            continue;
        }
        const trace_member *member = open[depth].members->pdata[open[depth].next++];
        write_member(out, member, depth + 2);
        if (member->members) {
            open[++depth].members = member->members;
            open[depth].next = 0;
        }
    }
}

static void write_stop(GString *out, const trace_stop *stop) {
    g_string_append_printf(out, "%s %u %s", stop->is_breakpoint ? "BREAK" : "STOP", stop->line,
                           TRACE_ACTIONS[stop->action]);
    write_token(out, stop->function);
    g_string_append_c(out, '\n');
    for (guint i = 0; i < stop->scopes->len; i++) {
        const trace_scope *scope = stop->scopes->pdata[i];
        g_string_append_printf(out, "%*sOPEN_SCOPE", INDENT, "");
        if (scope->name)
            write_token(out, scope->name);
        g_string_append(out, scope->partial ? " partial\n" : "\n");
        write_members(out, scope->members);
    }
}

GString *wk_trace_text(const wk_trace *trace) {
    GString *out = g_string_new(trace->suspends ? "SUSPEND\n" : "");
    for (guint i = 0; i < trace->stops->len; i++) {
        if (out->len)
            g_string_append_c(out, '\n');
        write_stop(out, trace->stops->pdata[i]);
    }
    return out;
}
