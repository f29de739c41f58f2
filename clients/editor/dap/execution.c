/* Stopping and going on. */
#include "session.h"

static void forget_pause(dap_adapter *self) {
    json_decref(g_steal_pointer(&self->pause));
    json_decref(g_steal_pointer(&self->paused_threads));
    g_hash_table_remove_all(self->handles);
    self->has_shown_pause = false;
}

void dap_show_pause(dap_adapter *adapter, const char *reason, json_t *breakpoints) {
    const json_t *exception = json_object_get(adapter->pause, "data");
    adapter->has_shown_pause = true;
    dap_send_event(adapter, "stopped",
                   json_pack("{ss sI sb ss* so*}", "reason", reason, "threadId",
                             wk_member_integer(adapter->pause, "threadId"), "allThreadsStopped",
                             true, "text", exception ? dap_bare_text(exception) : NULL,
                             "hitBreakpointIds", breakpoints));
}

void dap_handle_pause(dap_adapter *adapter) {
    if (!adapter->pause || adapter->phase != DAP_DEBUGGING)
        return;
    const char *reason = wk_member_text(adapter->pause, "reason");
    const json_t *hits = json_object_get(adapter->pause, "hitBreakpoints");
    bool is_entry = json_is_true(json_object_get(adapter->pause, "atStart"));
    if (is_entry && adapter->stops_on_entry)
        dap_show_pause(adapter, "entry", NULL);
    else if (is_entry)
        dap_pass_entry(adapter);
    else if (json_array_size(hits))
        dap_show_pause(adapter, "breakpoint", dap_breakpoint_ids(adapter, hits));
    else
        dap_show_pause(adapter, g_str_equal(reason, "other") ? "pause" : reason, NULL);
}

void dap_take_paused(dap_adapter *adapter, json_t *pause) {
    forget_pause(adapter);
    adapter->pause = json_incref(pause);
    dap_ask_for_configuration(adapter);
    dap_handle_pause(adapter);
}

/* The pause is still shown only if something other than the editor has ended it. */
void dap_take_resumed(dap_adapter *adapter) {
    if (adapter->has_shown_pause)
        dap_send_event(adapter, "continued",
                       json_pack("{sI sb}", "threadId",
                                 wk_member_integer(adapter->pause, "threadId"),
                                 "allThreadsContinued", true));
    forget_pause(adapter);
}

void dap_pause(dap_request *request) {
    const dap_adapter *self = request->adapter;
    void *thread = GINT_TO_POINTER(wk_member_integer(request->arguments, "threadId"));
    pid_t pid = GPOINTER_TO_INT(g_hash_table_lookup(self->thread_pids, thread)) ?: self->pid;
    dap_forward(request, "Debugger.pause", pid ? json_pack("{si}", "pid", pid) : NULL, NULL);
}

/* `kept` has the pause and the failure. */
static void judge_failure(json_t *result G_GNUC_UNUSED, const char *has_closed, void *data) {
    dap_request *request = data;
    if (has_closed || request->adapter->pause != json_object_get(request->kept, "pause"))
        dap_respond(request, json_object());
    else
        dap_fail(request, "%s", wk_member_text(request->kept, "failure"));
}

/* A job may end before the daemon has answered for it. That is no failure, and the events that
 * precede the next reply tell it from one. */
static void take_resumption(json_t *result, const char *failure, void *data) {
    dap_request *request = data;
    if (!failure) {
        request->next(request, result);
        return;
    }
    json_object_set_new(request->kept, "failure", json_string(failure));
    dap_call(request->adapter, "Runtime.getIsolateId", NULL, judge_failure, request);
}

static void resume(dap_request *request, const char *method, dap_continuation *confirm) {
    if (!request->adapter->pause) {
        dap_fail(request, "nothing is paused; pause, or wait for a breakpoint");
        return;
    }
    request->next = confirm;
    request->kept = json_pack("{sO}", "pause", request->adapter->pause);
    dap_call(request->adapter, method, NULL, take_resumption, request);
}

static void confirm_continue(dap_request *request, json_t *result G_GNUC_UNUSED) {
    forget_pause(request->adapter);
    dap_respond(request, json_pack("{sb}", "allThreadsContinued", true));
}

void dap_continue(dap_request *request) {
    resume(request, "Debugger.resume", confirm_continue);
}

static void confirm_step(dap_request *request, json_t *result G_GNUC_UNUSED) {
    forget_pause(request->adapter);
    dap_respond(request, NULL);
}

static void step(dap_request *request, const char *method) {
    const json_t *pause = request->adapter->pause;
    if (pause &&
        wk_member_integer(pause, "threadId") != wk_member_integer(request->arguments, "threadId"))
        dap_fail(request, "only the thread that stopped can step; select it, or set a breakpoint "
                          "for this one");
    else
        resume(request, method, confirm_step);
}

void dap_next(dap_request *request) {
    step(request, "Debugger.stepOver");
}

void dap_step_in(dap_request *request) {
    step(request, "Debugger.stepInto");
}

void dap_step_out(dap_request *request) {
    step(request, "Debugger.stepOut");
}

void dap_restart_frame(dap_request *request) {
    const json_t *frame = dap_find_frame(request);
    if (frame)
        dap_forward(request, "Debugger.restartFrame",
                    json_pack("{ss}", "callFrameId", wk_member_text(frame, "callFrameId")),
                    confirm_step);
}

void dap_exception_info(dap_request *request) {
    const dap_adapter *self = request->adapter;
    if (!g_str_equal(wk_member_text(self->pause, "reason"), "exception") ||
        wk_member_integer(self->pause, "threadId") !=
            wk_member_integer(request->arguments, "threadId")) {
        dap_fail(request, "that thread has not stopped at an exception");
        return;
    }
    const json_t *exception = json_object_get(self->pause, "data");
    const char *type = wk_member_text(exception, "className");
    dap_respond(request, json_pack("{ss ss ss}", "exceptionId", *type ? type : "exception",
                                   "description", dap_bare_text(exception), "breakMode",
                                   self->stops_on_caught ? "always" : "unhandled"));
}
