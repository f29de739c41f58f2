/* The editor sends all of a file's breakpoints at each change. Those that it repeats stay in place,
 * so that the job cannot slip past one meanwhile. */
#include "session.h"

static void clear_breakpoint(void *data) {
    dap_breakpoint *self = data;
    json_decref(self->wanted);
    g_free(self->file);
    g_free(self->daemon_id);
    g_free(self->failure);
}

void dap_breakpoint_release(void *breakpoint) {
    g_rc_box_release_full(breakpoint, clear_breakpoint);
}

static json_t *describe(const dap_breakpoint *self) {
    if (self->line >= 0)
        return json_pack("{si sb sI}", "id", self->id, "verified", true, "line",
                         self->line + self->adapter->first_line);
    return json_pack("{si sb sI ss ss}", "id", self->id, "verified", false, "line",
                     wk_member_integer(self->wanted, "line"), "reason",
                     self->failure ? "failed" : "pending", "message",
                     self->failure ?: "the job has loaded no code of this line yet");
}

static void report_change(const dap_breakpoint *self) {
    if (self->is_reported)
        dap_send_event(self->adapter, "breakpoint",
                       json_pack("{ss so}", "reason", "changed", "breakpoint", describe(self)));
}

static void remove_from_daemon(const dap_breakpoint *self) {
    if (self->daemon_id)
        dap_call(self->adapter, "Debugger.removeBreakpoint",
                 json_pack("{ss}", "breakpointId", self->daemon_id), NULL, NULL);
}

static void take_placement(json_t *result, const char *failure, void *data) {
    dap_breakpoint *self = data;
    const json_t *location = json_array_get(json_object_get(result, "locations"), 0);
    self->failure = g_strdup(failure);
    self->daemon_id = failure ? NULL : g_strdup(wk_member_text(result, "breakpointId"));
    self->line = location ? wk_member_integer(location, "lineNumber") : -1;
    if (self->is_removed)
        remove_from_daemon(self);
    else
        report_change(self);
    dap_breakpoint_release(self);
}

static void place(dap_breakpoint *self) {
    dap_adapter *adapter = self->adapter;
    const char *message = wk_member_text(self->wanted, "logMessage");
    if (adapter->only_runs) {
        self->failure = g_strdup("the job was started without debugging");
        return;
    }
    dap_call(adapter, "Debugger.setBreakpointByUrl",
             json_pack("{ss sI ss so*}", "url", self->file, "lineNumber",
                       wk_member_integer(self->wanted, "line") - adapter->first_line, "condition",
                       wk_member_text(self->wanted, "condition"), "log",
                       *message ? dap_log_expressions(adapter, message) : NULL),
             take_placement, g_rc_box_acquire(self));
}

/* An editor repeats a breakpoint at the line that it asked for, or at the one that it was told. */
static bool is_repeated_by(const dap_breakpoint *self, const json_t *wanted) {
    json_int_t line = wk_member_integer(wanted, "line");
    return !self->failure &&
           (line == wk_member_integer(self->wanted, "line") ||
            line == self->line + self->adapter->first_line) &&
           g_str_equal(wk_member_text(self->wanted, "condition"),
                       wk_member_text(wanted, "condition")) &&
           g_str_equal(wk_member_text(self->wanted, "logMessage"),
                       wk_member_text(wanted, "logMessage"));
}

/* From `old` if it is there. The caller gets the reference. */
static dap_breakpoint *breakpoint_for(dap_adapter *adapter, GPtrArray *old, const char *file,
                                      json_t *wanted) {
    for (guint i = 0; i < old->len; i++)
        if (is_repeated_by(old->pdata[i], wanted))
            return g_ptr_array_steal_index(old, i);
    dap_breakpoint *self = g_rc_box_new(dap_breakpoint);
    *self = (dap_breakpoint){adapter, ++adapter->last_breakpoint, g_strdup(file),
                             json_incref(wanted), .line = -1};
    place(self);
    return self;
}

static GPtrArray *take_those_in(dap_adapter *adapter, const char *file) {
    GPtrArray *taken = g_ptr_array_new_with_free_func(dap_breakpoint_release);
    for (guint i = adapter->breakpoints->len; i-- > 0;)
        if (g_str_equal(((dap_breakpoint *)adapter->breakpoints->pdata[i])->file, file))
            g_ptr_array_insert(taken, 0, g_ptr_array_steal_index(adapter->breakpoints, i));
    return taken;
}

static json_t *report(const dap_adapter *adapter, json_int_t id) {
    for (guint i = 0; i < adapter->breakpoints->len; i++) {
        dap_breakpoint *each = adapter->breakpoints->pdata[i];
        if (each->id == id) {
            each->is_reported = true;
            return describe(each);
        }
    }
    return json_pack("{sb ss}", "verified", false, "message", "a later request has removed it");
}

static void respond_with_breakpoints(dap_request *request, json_t *result G_GNUC_UNUSED) {
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(request->kept); i++)
        json_array_append_new(
            list, report(request->adapter, json_integer_value(json_array_get(request->kept, i))));
    dap_respond(request, json_pack("{so}", "breakpoints", list));
}

static bool have_lines(const json_t *list, int first_line) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *line = json_object_get(json_array_get(list, i), "line");
        if (!json_is_integer(line) || json_integer_value(line) < first_line)
            return false;
    }
    return true;
}

void dap_set_breakpoints(dap_request *request) {
    dap_adapter *adapter = request->adapter;
    const json_t *list = json_object_get(request->arguments, "breakpoints");
    g_autofree char *file =
        dap_file_of_source(adapter, json_object_get(request->arguments, "source"));
    if (!*file || !g_utf8_validate(file, -1, NULL) || !have_lines(list, adapter->first_line)) {
        dap_fail(request, "give the source a \"path\", and each breakpoint a \"line\" from %d",
                 adapter->first_line);
        return;
    }
    g_autoptr(GPtrArray) old = take_those_in(adapter, file);
    request->kept = json_array();
    for (size_t i = 0; i < json_array_size(list); i++) {
        dap_breakpoint *each = breakpoint_for(adapter, old, file, json_array_get(list, i));
        g_ptr_array_add(adapter->breakpoints, each);
        json_array_append_new(request->kept, json_integer(each->id));
    }
    for (guint i = 0; i < old->len; i++) {
        ((dap_breakpoint *)old->pdata[i])->is_removed = true;
        remove_from_daemon(old->pdata[i]);
    }
    dap_await_earlier_calls(request, respond_with_breakpoints);
}

static dap_breakpoint *find(const dap_adapter *adapter, const json_t *daemon_id) {
    for (guint i = 0; i < adapter->breakpoints->len; i++) {
        dap_breakpoint *each = adapter->breakpoints->pdata[i];
        if (each->daemon_id && g_strcmp0(each->daemon_id, json_string_value(daemon_id)) == 0)
            return each;
    }
    return NULL;
}

void dap_take_resolved(dap_adapter *adapter, const json_t *parameters) {
    dap_breakpoint *self = find(adapter, json_object_get(parameters, "breakpointId"));
    json_int_t line = wk_member_integer(json_object_get(parameters, "location"), "lineNumber");
    if (!self || self->line == line)
        return;
    self->line = line;
    report_change(self);
}

json_t *dap_breakpoint_ids(const dap_adapter *adapter, const json_t *daemon_ids) {
    json_t *ids = json_array();
    for (size_t i = 0; i < json_array_size(daemon_ids); i++) {
        const dap_breakpoint *found = find(adapter, json_array_get(daemon_ids, i));
        if (found)
            json_array_append_new(ids, json_integer(found->id));
    }
    return ids;
}

void dap_set_exception_breakpoints(dap_request *request) {
    static const char *const STATES[2][2] = {{"none", "uncaught"}, {"caught", "all"}};
    const json_t *filters = json_object_get(request->arguments, "filters");
    bool caught = false, uncaught = false;
    for (size_t i = 0; i < json_array_size(filters); i++) {
        const char *filter = json_string_value(json_array_get(filters, i));
        if (g_strcmp0(filter, "caught") == 0) {
            caught = true;
        } else if (g_strcmp0(filter, "uncaught") == 0) {
            uncaught = true;
        } else {
            dap_fail(request, "there is no such filter; give \"caught\", \"uncaught\" or both");
            return;
        }
    }
    request->adapter->stops_on_caught = caught;
    if (request->adapter->only_runs)
        dap_respond(request, NULL);
    else
        dap_forward(request, "Debugger.setPauseOnExceptions",
                    json_pack("{ss}", "state", STATES[caught][uncaught]), NULL);
}
