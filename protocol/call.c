#include "call.h"

#include "session.h"

wk_call *wk_call_new(wk_session *session, wk_step *first) {
    wk_call *call = g_new0(wk_call, 1);
    call->session = session;
    call->service = wk_session_service(session);
    call->next = first;
    return call;
}

void wk_call_free(wk_call *call) {
    wk_call_set_data(call, NULL, NULL);
    g_clear_pointer(&call->profile, wk_batch_unref);
    g_bytes_unref(call->text);
    json_decref(call->request);
    g_free(call);
}

void wk_call_set_data(wk_call *call, void *data, GDestroyNotify free_data) {
    if (call->free_data)
        call->free_data(call->data);
    call->data = data;
    call->free_data = free_data;
}

static void end_message(wk_call *call) {
    if (!call->writer.out)
        return;
    wk_json_end_object(&call->writer);
    wk_json_end_object(&call->writer);
    if (fclose(g_steal_pointer(&call->writer.out)))
        g_error("out of memory for a message");
    g_queue_push_tail(&call->output, g_bytes_new_take(call->message, call->message_length));
}

static wk_json *begin_message(wk_call *call) {
    end_message(call);
    call->writer = (wk_json){.out = open_memstream(&call->message, &call->message_length)};
    if (!call->writer.out)
        g_error("out of memory for a message");
    wk_json_begin_object(&call->writer, NULL);
    return &call->writer;
}

static wk_json *begin_reply(wk_call *call, const char *member) {
    wk_json *json = begin_message(call);
    if (call->id)
        wk_json_int(json, "id", json_integer_value(call->id));
    wk_json_begin_object(json, member);
    call->replied = true;
    return json;
}

wk_json *wk_call_reply(wk_call *call) {
    return begin_reply(call, "result");
}

wk_json *wk_call_event(wk_call *call, const char *method) {
    wk_json *json = begin_message(call);
    wk_json_string(json, "method", method);
    wk_json_begin_object(json, "params");
    return json;
}

void wk_call_fail(wk_call *call, wk_rpc_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *bytes = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_utf8_make_valid(g_strdelimit(bytes, "\r\n", ' '), -1);
    wk_json *json = begin_reply(call, "error");
    wk_json_int(json, "code", code);
    wk_json_string(json, "message", message);
    call->failed = true;
}

bool wk_call_require_control(wk_call *call, const char *action) {
    if (wk_session_has_control(call->session))
        return true;
    wk_call_fail(call, WK_RPC_SERVER_ERROR,
                 "%s needs the control URL, and this connection can only view; connect to the URL "
                 "that Wick printed after \"Debugger listening on\"",
                 action);
    return false;
}

static void deliver(wk_call *call) {
    end_message(call);
    while (call->output.length)
        wk_session_send(call->session, g_queue_pop_head(&call->output));
}

static void run_work(uv_work_t *request) {
    wk_call *call = request->data;
    call->work(call);
    end_message(call);
}

static void after_work(uv_work_t *request, int status G_GNUC_UNUSED) {
    wk_call_advance(request->data);
}

void wk_call_advance(wk_call *call) {
    wk_step *step = call->next;
    call->next = call->work = NULL;
    call->waiting = false;
    if (step && !call->failed && wk_session_is_connected(call->session))
        step(call);
    if (!call->waiting && call->id && !call->replied)
        wk_call_reply(call);
    deliver(call);
    if (call->work) {
        /* Queued only now, so that the loop has let go of the call's output. */
        call->work_request.data = call;
        uv_queue_work(call->service->loop, &call->work_request, run_work, after_work);
    } else if (!call->waiting) {
        wk_session_end_call(call->session);
    }
}

wk_call *wk_call_await(wk_call *call, wk_step *next) {
    call->waiting = true;
    call->next = next;
    return call;
}

void wk_call_offload(wk_call *call, wk_step *work, wk_step *next) {
    wk_call_await(call, next)->work = work;
}

void wk_call_resume(const GError *error, void *data) {
    if (error)
        wk_call_fail(data, WK_RPC_SERVER_ERROR, "%s", error->message);
    wk_call_advance(data);
}

void wk_call_sync(wk_call *call, wk_step *next) {
    wk_engine *engine = call->service->options.engine;
    if (engine)
        wk_engine_sync(engine, wk_call_resume, wk_call_await(call, next));
    else
        next(call);
}

const char *wk_call_string(const wk_call *call, const char *name) {
    return json_string_value(json_object_get(call->params, name));
}

int64_t wk_call_integer(const wk_call *call, const char *name) {
    return json_integer_value(json_object_get(call->params, name));
}

bool wk_call_has(const wk_call *call, const char *name) {
    return json_object_get(call->params, name) != NULL;
}
