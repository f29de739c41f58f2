#include "link.h"

#include <stdatomic.h>

#include "wick/agent_loader.h"
#include "wick/clock.h"
#include "wick/json_members.h"
#include "wick/runtime.h"
#include "wick/signals.h"

/* A client sends its breakpoints all at once, and each refusal may have taken seconds. */
#define REFUSAL_LIFE_NS WK_SECOND

struct debug_link {
    wk_debug_terms terms;
    debug_inbox *inbox;
    debug_hold *_Atomic hold; /* on offer, or NULL */
    GMutex *turn;             /* shared by the links to one process, and held for a link's life */
    GAsyncQueue *orders;      /* json_t; true announces an offer, and null ends the thread */
    GThread *thread;

    /* The thread's own. */
    const wk_debugger_operations *operations;
    void *connection;
    char *runtime; /* its version, as of the last look at the process */
    GError *refusal;
    int64_t refused_ns;
};

void debug_news_free(debug_news *news) {
    json_decref(news->message);
    g_clear_error(&news->error);
    g_free(news);
}

static void post(debug_link *link, debug_news news) {
    debug_inbox *inbox = link->inbox;
    news.link = link;
    g_async_queue_push(inbox->queue, g_memdup2(&news, sizeof news));
    uv_async_send(&inbox->wake_up);
}

static void deliver(json_t *message, void *link) {
    post(link, (debug_news){NEWS_MESSAGE, .message = message});
}

static bool connect_to(debug_link *link, const wk_attachment *attachment, GError **error) {
    link->operations = attachment->runtime->debugger;
    g_free(link->runtime);
    link->runtime = g_strdup(attachment->runtime->version(attachment->session));
    if (!link->operations)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "debugging is not available for process %d, because it runs %s",
                       link->terms.pid, attachment->runtime->version(attachment->session));
    if (!wk_agent_wait_until_settled(link->terms.pid, error))
        return false;
    link->connection = link->operations->connect(attachment->session, &link->terms, error);
    if (link->connection)
        post(link, (debug_news){NEWS_CONNECTED, .silence = link->operations->silence});
    return link->connection != NULL;
}

static void connect_if_held(debug_link *link) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    g_auto(wk_attachment) attachment = {0};
    debug_hold *hold = atomic_exchange(&link->hold, NULL);
    if (!link->connection && debug_hold_claim(hold, link->terms.pid, table, &attachment)) {
        GError *error = NULL;
        link->terms.at_start = true;
        if (!connect_to(link, &attachment, &error))
            link->terms.at_start = false;
        post(link, (debug_news){NEWS_HELD, .error = error});
    }
    debug_hold_release(hold, link->terms.pid);
}

static bool concerns(const wk_debugger_operations *operations, const json_t *request) {
    const char *file = json_string_value(json_object_get(request, "file"));
    return !file || (operations && operations->wants_file(file));
}

/* These only undo what a connection has done. */
static bool needs_connection(const json_t *request) {
    const char *name = json_string_value(json_object_get(request, "do"));
    const char *mode = json_string_value(json_object_get(request, "mode"));
    const char *action = json_string_value(json_object_get(request, "action"));
    return !g_str_equal(name, "unbreak") && !g_str_equal(name, "resume") &&
           g_strcmp0(mode, "none") != 0 && g_strcmp0(action, "stop") != 0;
}

static bool check_coverage(const wk_debugger_operations *operations, const char *runtime,
                           const json_t *request, GError **error) {
    return !g_str_equal(json_string_value(json_object_get(request, "do")), "coverage") ||
           (operations && operations->has_coverage) ||
           wk_fail(error, WK_ERROR_UNSUPPORTED,
                   "coverage is not available for this process (%s), whose runtime cannot "
                   "count calls in code that is already running; use Profiler.start",
                   runtime);
}

/* False without an error if the request is to be skipped. */
static bool prepare_for(debug_link *link, const json_t *request, GError **error) {
    if (link->connection)
        return concerns(link->operations, request) &&
               check_coverage(link->operations, link->runtime, request, error);
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    g_auto(wk_attachment) attachment = {0};
    if (!needs_connection(request) || !wk_attach(link->terms.pid, table, &attachment, error) ||
        !concerns(attachment.runtime->debugger, request) ||
        !check_coverage(attachment.runtime->debugger,
                        attachment.runtime->version(attachment.session), request, error))
        return false;
    if (!link->refusal || wk_now_ns() - link->refused_ns > REFUSAL_LIFE_NS) {
        g_clear_error(&link->refusal);
        if (connect_to(link, &attachment, &link->refusal))
            return true;
        link->refused_ns = wk_now_ns();
    }
    g_propagate_error(error, g_error_copy(link->refusal));
    return false;
}

static void carry_out(debug_link *link, const json_t *request) {
    json_int_t id = wk_member_integer(request, "id");
    GError *error = NULL;
    if (!prepare_for(link, request, &error)) {
        post(link,
             (debug_news){error ? NEWS_REFUSED : NEWS_SKIPPED, .request = id, .error = error});
        return;
    }
    post(link, (debug_news){NEWS_SENDING, .request = id});
    link->operations->send(link->connection, request);
}

static void *serve(void *data) {
    debug_link *link = data;
    wk_leave_signals_to_loop();
    g_mutex_lock(link->turn);
    for (json_t *request; (request = g_async_queue_pop(link->orders)) != json_null();) {
        if (json_is_true(request))
            connect_if_held(link);
        else
            carry_out(link, request);
        json_decref(request);
    }
    if (link->hold)
        debug_hold_release(link->hold, link->terms.pid);
    if (link->connection)
        link->operations->disconnect(link->connection);
    g_mutex_unlock(link->turn);
    post(link, (debug_news){.kind = NEWS_FINISHED});
    return NULL;
}

static void drop_order(void *request) {
    json_decref(request);
}

debug_link *debug_link_new(const wk_debug_terms *terms, debug_inbox *inbox,
                           const debug_link *previous) {
    debug_link *link = g_new(debug_link, 1);
    *link =
        (debug_link){.terms = *terms,
                     .inbox = inbox,
                     .turn = previous ? g_rc_box_acquire(previous->turn) : g_rc_box_new0(GMutex),
                     .orders = g_async_queue_new_full(drop_order)};
    link->terms.deliver = deliver;
    link->terms.data = link;
    link->thread = g_thread_new("wick-debug", serve, link);
    return link;
}

void debug_link_offer(debug_link *link, debug_hold *hold) {
    debug_hold *untried = atomic_exchange(&link->hold, debug_hold_ref(hold));
    if (untried)
        debug_hold_unref(untried);
    else
        g_async_queue_push(link->orders, json_true());
}

void debug_link_send(debug_link *link, json_t *request) {
    g_async_queue_push(link->orders, request);
}

void debug_link_close(debug_link *link) {
    g_async_queue_push_front(link->orders, json_null());
}

void debug_link_free(debug_link *link) {
    g_thread_join(link->thread);
    g_async_queue_unref(link->orders);
    g_rc_box_release(link->turn);
    g_clear_error(&link->refusal);
    g_free(link->runtime);
    g_free(link);
}
