#include "run.h"

#include <stdlib.h>

/* It belongs to its callback, and to the caller for as long as that waits. */
typedef struct {
    wk_trace_run *run; /* NULL once nobody waits */
    bool is_done;
    GError *error;
    GArray *values;
    size_t total;
    uint32_t line;
} request;

struct wk_trace_run {
    wk_trace_host host;
    wk_debug_listener listener;
    wk_debug_client *client;
    const wk_debug_stop *stop;
    bool stop_is_new;
    bool first_line_has_breakpoint;
    GError *failure;
    GStringChunk *texts;
};

static void on_stopped(const wk_debug_stop *stop, void *data) {
    wk_trace_run *run = data;
    run->stop = stop;
    run->stop_is_new = true;
    uv_stop(run->host.loop);
}

static void on_resumed(void *data) {
    wk_trace_run *run = data;
    run->stop = NULL;
    run->stop_is_new = false;
}

static void on_notice(const char *text, void *data) {
    trace_run_notice(data, text);
}

static void on_not_held(const GError *error, void *data) {
    wk_trace_run *run = data;
    if (!run->failure)
        run->failure = g_error_copy(error);
    uv_stop(run->host.loop);
}

wk_trace_run *wk_trace_run_new(wk_debugger *debugger, const wk_trace_host *host) {
    wk_trace_run *run = g_new0(wk_trace_run, 1);
    run->host = *host;
    run->texts = g_string_chunk_new(4096);
    run->listener = (wk_debug_listener){.stopped = on_stopped,
                                        .resumed = on_resumed,
                                        .notice = on_notice,
                                        .not_held = on_not_held,
                                        .data = run};
    run->client = wk_debug_join(debugger, &run->listener);
    wk_debug_hold_next_launch(debugger, true);
    return run;
}

void wk_trace_run_free(wk_trace_run *run) {
    wk_debug_leave(run->client);
    g_clear_error(&run->failure);
    g_string_chunk_free(run->texts);
    g_free(run);
}

void trace_run_notice(const wk_trace_run *run, const char *text) {
    run->host.notice(text, run->host.data);
}

const wk_debug_frame *trace_top_frame(const wk_debug_stop *stop) {
    static const wk_debug_frame NO_FRAME = {.function = "", .file = ""};
    return stop->thread.frame_count ? stop->thread.frames : &NO_FRAME;
}

static void keep_values(const request *asked, const wk_debug_answer *answer) {
    for (size_t i = 0; i < answer->value_count; i++) {
        wk_debug_value value = answer->values[i];
        const char **texts[] = {&value.name, &value.type, &value.text, &value.exact};
        for (size_t j = 0; j < G_N_ELEMENTS(texts); j++)
            *texts[j] = g_string_chunk_insert(asked->run->texts, *texts[j]);
        g_array_append_val(asked->values, value);
    }
}

static void take_answer(const wk_debug_answer *answer, const GError *error, void *data) {
    request *asked = data;
    if (!asked->run) {
        g_free(asked);
        return;
    }
    asked->is_done = true;
    uv_stop(asked->run->host.loop);
    if (error) {
        asked->error = g_error_copy(error);
        return;
    }
    asked->total = answer->total;
    asked->line = answer->line;
    if (asked->values)
        keep_values(asked, answer);
}

static request *new_request(wk_trace_run *run) {
    request *asked = g_new0(request, 1);
    asked->run = run;
    return asked;
}

/* Copies what came to `result`, which may be NULL, and gives up `asked`. */
static bool await(request *asked, request *result, GError **error) {
    const wk_trace_host *host = &asked->run->host;
    while (!asked->is_done && host->step(host->data)) {
    }
    if (!asked->is_done) {
        asked->run = NULL;
        return wk_fail(error, WK_ERROR_NOT_FOUND, "the program has ended");
    }
    g_autofree request *done = asked;
    if (result)
        *result = *done;
    if (done->error)
        g_propagate_error(error, done->error);
    return !done->error;
}

const wk_debug_stop *trace_run_next_stop(wk_trace_run *run, GError **error) {
    while (!run->stop_is_new && !run->failure && run->host.step(run->host.data)) {
    }
    if (run->failure)
        g_propagate_error(error, g_steal_pointer(&run->failure));
    const wk_debug_stop *stop = run->stop_is_new ? run->stop : NULL;
    run->stop_is_new = false;
    return stop;
}

static bool is_same_file(const char *left, const char *right) {
    g_autofree char *real_left = realpath(left, NULL), *real_right = realpath(right, NULL);
    return g_str_equal(real_left ? real_left : left, real_right ? real_right : right);
}

static bool set_breakpoint(wk_trace_run *run, const char *file, uint32_t line, GError **error) {
    request *asked = new_request(run), result = {0};
    wk_debug_add_breakpoint(run->client, &(wk_breakpoint){.file = file, .line = line}, take_answer,
                            asked);
    if (!await(asked, &result, error)) {
        g_prefix_error(error, "cannot break at %s:%u: ", file, line);
        return false;
    }
    const wk_debug_frame *first = run->stop ? trace_top_frame(run->stop) : NULL;
    if (first && first->line == (result.line ? result.line : line) &&
        is_same_file(first->file, file))
        run->first_line_has_breakpoint = true;
    return true;
}

bool trace_run_begin(wk_trace_run *run, const GArray *lines, bool suspends, GError **error) {
    const wk_debug_stop *first = trace_run_next_stop(run, error);
    if (!first)
        return !*error && wk_fail(error, WK_ERROR_UNSUPPORTED,
                                  "the program ended before Wick could hold it at a line; start it "
                                  "without a wrapper, and build native code with -g");
    g_autofree char *file = g_strdup(run->host.source ? run->host.source : first->main_source);
    g_autoptr(GHashTable) set = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lines->len; i++) {
        uint32_t line = g_array_index(lines, uint32_t, i);
        if (g_hash_table_add(set, GUINT_TO_POINTER(line)) &&
            !set_breakpoint(run, file, line, error))
            return false;
    }
    run->stop_is_new = run->stop && (suspends || run->first_line_has_breakpoint);
    return run->stop_is_new || trace_run_act(run, TRACE_CONTINUE, error);
}

bool trace_run_is_at_breakpoint(const wk_trace_run *run) {
    return run->stop && (run->stop->reason == WK_STOP_START ? run->first_line_has_breakpoint
                                                            : run->stop->breakpoint_count > 0);
}

bool trace_run_act(wk_trace_run *run, trace_action action, GError **error) {
    static const wk_resume_kind KINDS[] = {[TRACE_CONTINUE] = WK_RESUME_CONTINUE,
                                           [TRACE_STEP_INTO] = WK_RESUME_STEP_INTO,
                                           [TRACE_STEP_OVER] = WK_RESUME_STEP_OVER,
                                           [TRACE_STEP_OUT] = WK_RESUME_STEP_OUT,
                                           [TRACE_NONE] = WK_RESUME_CONTINUE};
    g_string_chunk_clear(run->texts);
    if (!run->stop)
        return true;
    request *asked = new_request(run);
    if (action == TRACE_UNWIND)
        wk_debug_pop_frame(run->client, trace_top_frame(run->stop)->id, take_answer, asked);
    else
        wk_debug_resume(run->client, KINDS[action], take_answer, asked);
    /* A program may end before its debugger has said that it runs. */
    g_autoptr(GError) failure = NULL;
    if (await(asked, NULL, &failure) || failure->code == WK_ERROR_NOT_FOUND)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

GArray *trace_run_members(wk_trace_run *run, wk_debug_id id, size_t limit, GError **error) {
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(wk_debug_value));
    for (bool has_more = id != 0; has_more;) {
        guint start = values->len;
        request *asked = new_request(run), result = {0};
        asked->values = values;
        wk_debug_members(run->client, id, start, take_answer, asked);
        if (!await(asked, &result, error))
            return NULL;
        has_more = values->len > start && values->len < result.total && values->len <= limit;
    }
    return g_steal_pointer(&values);
}

trace_frame *trace_frame_copy(const wk_debug_frame *frame) {
    wk_debug_scope *scopes = g_memdup2(frame->scopes, frame->scope_count * sizeof *scopes);
    for (size_t i = 0; i < frame->scope_count; i++)
        scopes[i].name = g_strdup(scopes[i].name);
    trace_frame *copy = g_new(trace_frame, 1);
    *copy = (trace_frame){frame->id, g_strdup(frame->function), "", frame->line,
                          scopes,    frame->scope_count};
    return copy;
}

void trace_frame_free(trace_frame *frame) {
    for (size_t i = 0; i < frame->scope_count; i++)
        g_free((char *)frame->scopes[i].name);
    g_free((void *)frame->scopes);
    g_free((char *)frame->function);
    g_free(frame);
}
