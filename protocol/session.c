#include "session.h"

#include "dispatch.h"

enum {
    MAX_UNSENT_BYTES = 1 << 20, /* above this, calls wait */
    MAX_WAITING_BYTES = 16 << 20,
};

struct wk_session {
    wk_service *service;
    wk_transport transport;
    bool has_control;
    bool connected; /* false once dropped or closed */
    bool closed;
    GHashTable *states; /* by wk_domain */

    wk_call *running;
    GQueue waiting; /* wk_call */
    size_t waiting_bytes;
    uv_idle_t starter; /* starts one call in each turn of the loop, so that clients take turns */

    GQueue unsent; /* GBytes */
    size_t unsent_bytes;
};

wk_session *wk_session_new(wk_service *service, bool has_control, wk_transport transport) {
    wk_session *session = g_new0(wk_session, 1);
    session->service = service;
    session->transport = transport;
    session->has_control = has_control;
    session->connected = true;
    session->states = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    uv_idle_init(service->loop, &session->starter);
    session->starter.data = session;
    g_queue_push_tail(&service->sessions, session);
    return session;
}

static void clear_state(void *key, void *state, void *session G_GNUC_UNUSED) {
    const wk_domain *domain = key;
    if (domain->clear_state)
        domain->clear_state(state);
}

static void free_session(uv_handle_t *starter) {
    wk_session *session = starter->data;
    g_queue_clear_full(&session->waiting, (GDestroyNotify)wk_call_free);
    g_queue_clear_full(&session->unsent, (GDestroyNotify)g_bytes_unref);
    g_hash_table_foreach(session->states, clear_state, session);
    g_hash_table_unref(session->states);
    g_queue_remove(&session->service->sessions, session);
    g_free(session);
}

static size_t call_size(const wk_call *call) {
    return sizeof *call + (call->text ? g_bytes_get_size(call->text) : 0);
}

static void start_next_call(uv_idle_t *starter) {
    wk_session *session = starter->data;
    uv_idle_stop(starter);
    session->running = g_queue_pop_head(&session->waiting);
    session->waiting_bytes -= call_size(session->running);
    wk_call_advance(session->running);
}

static void move_on(wk_session *session) {
    if (session->running)
        return;
    if (session->closed)
        uv_close((uv_handle_t *)&session->starter, free_session);
    else if (session->waiting.length && session->unsent_bytes <= MAX_UNSENT_BYTES)
        uv_idle_start(&session->starter, start_next_call);
}

static void enqueue(wk_session *session, wk_call *call) {
    if (session->waiting_bytes + call_size(call) > MAX_WAITING_BYTES)
        wk_session_drop(session);
    if (!session->connected) {
        wk_call_free(call);
        return;
    }
    session->waiting_bytes += call_size(call);
    g_queue_push_tail(&session->waiting, call);
    move_on(session);
}

void wk_session_receive(wk_session *session, GBytes *message) {
    wk_call *call = wk_call_new(session, wk_dispatch);
    call->text = message;
    enqueue(session, call);
}

void wk_session_schedule(wk_session *session, wk_step *first, void *data) {
    wk_call *call = wk_call_new(session, first);
    call->data = data;
    enqueue(session, call);
}

void wk_session_end_call(wk_session *session) {
    g_clear_pointer(&session->running, wk_call_free);
    if (session->service->closing)
        wk_session_wake(session);
    move_on(session);
}

void wk_session_send(wk_session *session, GBytes *message) {
    session->unsent_bytes += g_bytes_get_size(message);
    g_queue_push_tail(&session->unsent, message);
    wk_session_wake(session);
}

GBytes *wk_session_take_output(wk_session *session) {
    GBytes *message = g_queue_pop_head(&session->unsent);
    if (message) {
        session->unsent_bytes -= g_bytes_get_size(message);
        move_on(session);
    }
    return message;
}

bool wk_session_is_idle(const wk_session *session) {
    return !session->running && !session->waiting.length && !session->unsent.length;
}

void wk_session_wake(wk_session *session) {
    if (session->connected)
        session->transport.wake(session->transport.connection);
}

void wk_session_drop(wk_session *session) {
    if (session->connected)
        session->transport.hang_up(session->transport.connection);
    session->connected = false;
}

void wk_session_close(wk_session *session) {
    session->connected = false;
    session->closed = true;
    move_on(session);
}

void *wk_session_state(wk_session *session, const wk_domain *domain) {
    void *state = g_hash_table_lookup(session->states, domain);
    if (!state) {
        state = g_malloc0(domain->state_size);
        g_hash_table_insert(session->states, (void *)domain, state);
    }
    return state;
}

const wk_service *wk_session_service(const wk_session *session) {
    return session->service;
}

bool wk_session_has_control(const wk_session *session) {
    return session->has_control;
}

bool wk_session_is_connected(const wk_session *session) {
    return session->connected;
}
