/* A held job is on its first line already, so a breakpoint there would be missed. This does what
 * the job would have done with it. */
#include "session.h"

typedef struct {
    dap_adapter *adapter;
    json_t *pause;
    int breakpoint;
    bool holds;    /* its condition */
    char **pieces; /* of its log message, or NULL */
    size_t filled; /* the next piece that gets a value */
} visit;

static const json_t *top_frame(const json_t *pause) {
    return json_array_get(json_object_get(pause, "callFrames"), 0);
}

static const dap_breakpoint *breakpoint_at(const dap_adapter *self, const json_t *frame) {
    g_autofree char *file = dap_file_of_url(wk_member_text(frame, "url"));
    json_int_t line = wk_member_integer(json_object_get(frame, "location"), "lineNumber");
    for (guint i = 0; i < self->breakpoints->len; i++) {
        const dap_breakpoint *each = self->breakpoints->pdata[i];
        json_int_t wanted = wk_member_integer(each->wanted, "line") - self->first_line;
        if (!each->failure && (each->line < 0 ? wanted : each->line) == line &&
            g_str_equal(each->file, file))
            return each;
    }
    return NULL;
}

static void evaluate(visit *self, const char *expression, editor_reply_handler *on_reply) {
    dap_call(self->adapter, "Debugger.evaluateOnCallFrame",
             json_pack("{ss ss}", "callFrameId",
                       wk_member_text(top_frame(self->pause), "callFrameId"), "expression",
                       expression),
             on_reply, self);
}

static void finish(visit *self) {
    dap_adapter *adapter = self->adapter;
    if (self->holds && self->pieces) {
        g_autofree char *line = g_strjoinv("", self->pieces);
        dap_print_line(adapter, "console", line);
    }
    if (adapter->pause == self->pause && self->holds && !self->pieces)
        dap_show_pause(adapter, "breakpoint", json_pack("[i]", self->breakpoint));
    else if (adapter->pause == self->pause)
        dap_call(adapter, "Debugger.resume", NULL, NULL, NULL);
    json_decref(self->pause);
    g_strfreev(self->pieces);
    g_free(self);
}

static editor_reply_handler take_value;

static void fill_next_piece(visit *self) {
    if (self->holds && self->pieces && self->pieces[self->filled])
        evaluate(self, self->pieces[self->filled], take_value);
    else
        finish(self);
}

static void take_value(json_t *result, const char *failure, void *data) {
    visit *self = data;
    g_free(self->pieces[self->filled]);
    self->pieces[self->filled] =
        g_strdup(failure ?: dap_bare_text(json_object_get(result, "result")));
    self->filled += 2;
    fill_next_piece(self);
}

/* One that fails counts as true, as on any other line. */
static void take_condition(json_t *result, const char *failure G_GNUC_UNUSED, void *data) {
    visit *self = data;
    const json_t *value = json_object_get(json_object_get(result, "result"), "value");
    bool is_false = json_is_false(value) || json_is_null(value) ||
                    (json_is_number(value) && json_number_value(value) == 0) ||
                    (json_is_string(value) && !json_string_length(value));
    self->holds = !is_false || json_object_get(result, "exceptionDetails");
    fill_next_piece(self);
}

void dap_pass_entry(dap_adapter *adapter) {
    const dap_breakpoint *found = breakpoint_at(adapter, top_frame(adapter->pause));
    if (!found) {
        dap_call(adapter, "Debugger.resume", NULL, NULL, NULL);
        return;
    }
    const char *condition = wk_member_text(found->wanted, "condition");
    const char *message = wk_member_text(found->wanted, "logMessage");
    visit *self = g_new(visit, 1);
    *self = (visit){adapter,
                    json_incref(adapter->pause),
                    found->id,
                    .holds = true,
                    .pieces = *message ? dap_split_log_message(message) : NULL,
                    .filled = 1};
    if (*condition)
        evaluate(self, condition, take_condition);
    else
        fill_next_piece(self);
}
