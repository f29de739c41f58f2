#include "scopes.h"
#include "values.h"

typedef struct {
    wk_trace_run *run;
    wk_trace_report *report;
    const trace_stop *matched; /* the last one */
} checker;

static void clear_case(void *data) {
    wk_trace_case *each = data;
    g_free(each->title);
    g_ptr_array_unref(each->mismatches);
}

static void add_case(wk_trace_report *report, char *title) {
    wk_trace_case each = {.title = title, .mismatches = g_ptr_array_new_with_free_func(g_free)};
    g_array_append_val(report->cases, each);
}

static wk_trace_report *new_report(const wk_trace *trace) {
    wk_trace_report *report = g_new0(wk_trace_report, 1);
    report->cases = g_array_new(false, false, sizeof(wk_trace_case));
    g_array_set_clear_func(report->cases, clear_case);
    report->stops = trace->stops->len;
    for (guint i = 0; i < trace->stops->len; i++) {
        const trace_stop *stop = trace->stops->pdata[i];
        report->members += stop->member_count;
        add_case(report,
                 g_strdup_printf("stop %u: line %u in %s", i + 1, stop->line, stop->function));
    }
    add_case(report, g_strdup("the program ends"));
    return report;
}

void wk_trace_report_free(wk_trace_report *report) {
    g_array_unref(report->cases);
    g_free(report);
}

static char *describe_place(const wk_debug_stop *stop) {
    if (!stop)
        return g_strdup("the end of the program");
    const wk_debug_frame *frame = trace_top_frame(stop);
    return g_strdup_printf("a stop at line %u in \"%s\" (%s)", frame->line, frame->function,
                           frame->file);
}

/* Leaves the last stop, and any further ones on its line. False if that cannot be done. */
static bool move_on(checker *self, const wk_debug_stop **stop, GPtrArray *mismatches) {
    const trace_stop *last = self->matched;
    g_autoptr(GError) error = NULL;
    do {
        if (last && last->action == TRACE_KILL) {
            *stop = NULL;
            return true;
        }
        if (last && !trace_run_act(self->run, last->action, &error))
            break;
        *stop = trace_run_next_stop(self->run, &error);
    } while (*stop && last && trace_top_frame(*stop)->line == last->line);
    if (error)
        g_ptr_array_add(mismatches, g_strdup_printf("%u: expected %s, but %s", last ? last->at : 1,
                                                    last ? TRACE_ACTIONS[last->action] : "a start",
                                                    error->message));
    return !error;
}

static bool is_at(const wk_debug_stop *stop, const trace_stop *expected) {
    const wk_debug_frame *frame = trace_top_frame(stop);
    g_autofree char *function = trace_unqualified_name(frame->function);
    return frame->line == expected->line && (g_str_equal(expected->function, function) ||
                                             g_str_equal(expected->function, frame->function));
}

/* Returns whether the program is still where the trace has it. */
static bool check_stop(checker *self, const trace_stop *expected, GPtrArray *mismatches) {
    const wk_debug_stop *stop = NULL;
    if (!move_on(self, &stop, mismatches))
        return false;
    if (!stop || !is_at(stop, expected)) {
        g_autofree char *found = describe_place(stop);
        g_ptr_array_add(mismatches,
                        g_strdup_printf("%u: expected a stop at line %u in \"%s\", found %s",
                                        expected->at, expected->line, expected->function, found));
        return false;
    }
    self->matched = expected;
    g_autoptr(trace_frame) frame = trace_frame_copy(trace_top_frame(stop));
    self->report->members_held += trace_check_scopes(self->run, expected, frame, mismatches);
    self->report->stops_held += !mismatches->len;
    return true;
}

static void check_end(checker *self, GPtrArray *mismatches) {
    const wk_debug_stop *stop = NULL;
    if (!move_on(self, &stop, mismatches) || !stop)
        return;
    g_autofree char *found = describe_place(stop);
    g_ptr_array_add(mismatches, g_strdup_printf("%u: expected the end of the program, found %s",
                                                self->matched ? self->matched->at : 1, found));
}

wk_trace_report *wk_trace_check(wk_trace_run *run, const wk_trace *trace, GError **error) {
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < trace->stops->len; i++) {
        const trace_stop *stop = trace->stops->pdata[i];
        if (stop->is_breakpoint)
            g_array_append_val(lines, stop->line);
    }
    if (!trace_run_begin(run, lines, trace->suspends, error))
        return NULL;
    checker self = {.run = run, .report = new_report(trace)};
    self.report->holds = true;
    bool is_on_course = true;
    for (guint i = 0; i <= trace->stops->len && is_on_course; i++) {
        wk_trace_case *each = &g_array_index(self.report->cases, wk_trace_case, i);
        each->was_tried = true;
        if (i < trace->stops->len)
            is_on_course = check_stop(&self, trace->stops->pdata[i], each->mismatches);
        else
            check_end(&self, each->mismatches);
        self.report->holds &= !each->mismatches->len;
    }
    return self.report;
}
