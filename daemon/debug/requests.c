#include "model.h"
#include "wick/clock.h"

#define USUAL_PATIENCE_NS (20 * WK_SECOND)

void debug_ask(wk_debugger *debugger, debuggee *process, json_t *message, debug_request request) {
    request.process = process;
    request.id = ++debugger->last_request;
    request.patience_ns = request.patience_ns ?: USUAL_PATIENCE_NS;
    g_queue_push_tail(&debugger->requests, g_memdup2(&request, sizeof request));
    json_object_set_new(message, "id", json_integer(request.id));
    debug_open_link(debugger, process);
    debug_link_send(process->link, message);
    debug_watch_time(debugger);
}

void debug_answer_later(wk_debugger *debugger, wk_debug_callback *done, void *data, GError *error) {
    debug_request request = {.done = done, .data = data, .error = error};
    g_queue_push_tail(&debugger->requests, g_memdup2(&request, sizeof request));
    uv_async_send(&debugger->inbox.wake_up);
}

void debug_finish(const debug_request *request, const wk_debug_answer *answer,
                  const GError *error) {
    wk_debug_answer whole = answer ? *answer : (wk_debug_answer){0};
    whole.pid = request->process ? request->process->pid : 0;
    if (request->done)
        request->done(error ? NULL : &whole, error, request->data);
}

static void complete(wk_debugger *debugger, debug_request *request, json_t *reply,
                     const GError *error) {
    g_queue_remove(&debugger->requests, request);
    if (request->handle)
        request->handle(debugger, request, reply, error);
    else
        debug_finish(request, NULL, error);
    g_clear_error(&request->error);
    g_free(request);
}

static debug_request *find(const wk_debugger *debugger, const debuggee *process, json_int_t id) {
    for (const GList *each = debugger->requests.head; each; each = each->next) {
        debug_request *request = each->data;
        if (request->process == process && request->id == id)
            return request;
    }
    return NULL;
}

void debug_take_request_news(wk_debugger *debugger, const debuggee *process, debug_news *news) {
    json_t *reply = news->message;
    debug_request *request =
        find(debugger, process, reply ? wk_member_integer(reply, "id") : news->request);
    if (!request)
        return;
    if (news->kind == NEWS_SENDING) {
        request->due_ns = wk_now_ns() + request->patience_ns;
    } else if (json_object_get(reply, "error")) {
        wk_fail(&news->error, WK_ERROR_FAILED, "%.1000s", wk_member_text(reply, "error"));
        complete(debugger, request, NULL, news->error);
    } else if (!reply || !request->awaits_stop) {
        complete(debugger, request, reply, news->error);
    }
}

void debug_complete_pauses(wk_debugger *debugger, const debuggee *process) {
    for (const GList *each = debugger->requests.head; each;) {
        debug_request *request = each->data;
        each = each->next;
        if (request->process == process && request->awaits_stop)
            complete(debugger, request, NULL, NULL);
    }
}

void debug_abandon_requests(wk_debugger *debugger, const debuggee *process, const GError *why) {
    for (const GList *each = debugger->requests.head; each; each = each->next) {
        debug_request *request = each->data;
        if (request->process == process) {
            request->process = NULL;
            request->error = g_error_copy(why);
        }
    }
    uv_async_send(&debugger->inbox.wake_up);
}

static void explain_silence(debug_request *request) {
    const debuggee *process = request->process;
    wk_fail(&request->error, WK_ERROR_NOT_READY,
            "process %d has not %s in %d seconds%s%s; `wick dump %d` shows what it is doing",
            process->pid, request->awaits_stop ? "stopped" : "answered",
            (int)(request->patience_ns / WK_SECOND), process->silence ? ": " : "",
            process->silence ?: "", process->pid);
}

void debug_settle_requests(wk_debugger *debugger) {
    int64_t now_ns = wk_now_ns();
    /* A handler may add requests, but never completes another. */
    for (const GList *each = debugger->requests.head; each;) {
        debug_request *request = each->data;
        each = each->next;
        if (request->process && request->due_ns && now_ns >= request->due_ns)
            explain_silence(request);
        if (!request->process || request->error)
            complete(debugger, request, NULL, request->error);
    }
}
