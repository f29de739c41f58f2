/* While the job runs, its threads are the recording's. At a pause they are those of the process
 * that has stopped. */
#include "session.h"

enum {
    WATCH_PERIOD_MS = 500,
    /* The daemon holds a program that starts within five seconds, and gives up after fifteen. */
    START_WINDOW_MS = 6000,
    HOLD_PATIENCE_MS = 20000,
};

static bool is_live(const json_t *row) {
    return row && !json_object_get(row, "endNs");
}

static size_t count_live(const json_t *rows) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        count += is_live(json_array_get(rows, i));
    return count;
}

static void add_thread(json_t *list, GHashTable *pids, json_int_t id, json_int_t pid,
                       json_t *name) {
    if (g_hash_table_insert(pids, GINT_TO_POINTER(id), GINT_TO_POINTER(pid)))
        json_array_append_new(list, json_pack("{sI sO}", "id", id, "name", name));
    json_decref(name);
}

/* From the result of Wick.getThreads. It fills `pids`. */
static json_t *list_running(const json_t *recording, GHashTable *pids) {
    const json_t *processes = json_object_get(recording, "processes");
    const json_t *threads = json_object_get(recording, "threads");
    bool has_several = count_live(processes) > 1;
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        const json_t *process =
            json_array_get(processes, (size_t)wk_member_integer(thread, "process"));
        if (!is_live(thread) || !is_live(process) ||
            !g_str_equal(wk_member_text(thread, "kind"), "thread"))
            continue;
        json_int_t pid = wk_member_integer(process, "pid");
        const char *name = wk_member_text(thread, "name");
        add_thread(list, pids, wk_member_integer(thread, "tid"), pid,
                   has_several ? json_sprintf("%s (process %d)", name, (int)pid)
                               : json_string(name));
    }
    /* Before the first sample there is no thread, and an editor needs one to pause. */
    for (size_t i = 0; !json_array_size(list) && i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        if (is_live(process))
            add_thread(list, pids, wk_member_integer(process, "pid"),
                       wk_member_integer(process, "pid"),
                       json_string(wk_member_text(process, "name")));
    }
    return list;
}

static json_t *list_paused(const dap_adapter *self, GHashTable *pids) {
    json_t *list = json_array();
    json_int_t pid = wk_member_integer(self->pause, "pid");
    for (size_t i = 0; i < json_array_size(self->paused_threads); i++) {
        const json_t *thread = json_array_get(self->paused_threads, i);
        add_thread(list, pids, wk_member_integer(thread, "id"), pid,
                   json_string(wk_member_text(thread, "name")));
    }
    add_thread(list, pids, wk_member_integer(self->pause, "threadId"), pid,
               json_string("stopped thread"));
    return list;
}

static void keep_paused_threads(json_t *result, const char *failure G_GNUC_UNUSED, void *data) {
    dap_request *request = data;
    dap_adapter *self = request->adapter;
    if (self->pause && !self->paused_threads)
        self->paused_threads = json_incref(json_object_get(result, "threads"));
    request->next(request, NULL);
}

void dap_load_paused_threads(dap_request *request, dap_continuation *next) {
    request->next = next;
    if (request->adapter->paused_threads)
        next(request, NULL);
    else
        dap_call(request->adapter, "Wick.getPausedThreads", NULL, keep_paused_threads, request);
}

static void respond_with_threads(dap_request *request, json_t *recording) {
    dap_adapter *self = request->adapter;
    if (self->has_shown_pause == (recording != NULL)) {
        dap_threads(request); /* the job has stopped or resumed meanwhile */
        return;
    }
    g_hash_table_remove_all(self->thread_pids);
    dap_respond(request, json_pack("{so}", "threads",
                                   recording ? list_running(recording, self->thread_pids)
                                             : list_paused(self, self->thread_pids)));
}

void dap_threads(dap_request *request) {
    const dap_adapter *self = request->adapter;
    if (self->phase <= DAP_STARTING || self->phase == DAP_ENDED)
        dap_respond(request, json_pack("{s[]}", "threads"));
    else if (self->has_shown_pause)
        dap_load_paused_threads(request, respond_with_threads);
    else
        dap_forward(request, "Wick.getThreads", NULL, respond_with_threads);
}

const json_t *dap_paused_thread(const dap_adapter *adapter, json_int_t id) {
    if (adapter->pause && wk_member_integer(adapter->pause, "threadId") == id)
        return adapter->pause;
    for (size_t i = 0; i < json_array_size(adapter->paused_threads); i++)
        if (wk_member_integer(json_array_get(adapter->paused_threads, i), "id") == id)
            return json_array_get(adapter->paused_threads, i);
    return NULL;
}

static void announce_those_missing(dap_adapter *self, GHashTable *from, GHashTable *in,
                                   const char *reason) {
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, from);
    for (void *id; g_hash_table_iter_next(&threads, &id, NULL);)
        if (!g_hash_table_contains(in, id))
            dap_send_event(self, "thread",
                           json_pack("{ss si}", "reason", reason, "threadId", GPOINTER_TO_INT(id)));
}

static void announce_changes(dap_adapter *self, const json_t *recording) {
    g_autoptr(GHashTable) known = self->thread_pids;
    self->thread_pids = g_hash_table_new(NULL, NULL);
    json_decref(list_running(recording, self->thread_pids));
    announce_those_missing(self, known, self->thread_pids, "exited");
    announce_those_missing(self, self->thread_pids, known, "started");
}

/* A daemon that has had no process yet may still get one. */
static void end_with_last_process(dap_adapter *self, const json_t *processes) {
    if (count_live(processes)) {
        self->has_seen_process = true;
    } else if (self->has_seen_process || self->pid) {
        const json_t *status = json_object_get(json_array_get(processes, 0), "exitStatus");
        dap_end(self, status ? (int)json_integer_value(status) : -1);
    }
}

/* A program that a script starts late is not held, so its breakpoints cannot wait for that. But an
 * interpreter on its way to its first line must get none, or it would stop in its own start-up. */
static void stop_waiting_for_hold(dap_adapter *self, const json_t *processes) {
    uint64_t patience_ms = START_WINDOW_MS;
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        if (is_live(process) && !g_str_equal(wk_member_text(process, "runtime"), "native"))
            patience_ms = HOLD_PATIENCE_MS;
    }
    if (uv_now(self->loop) - self->started_ms >= patience_ms)
        dap_ask_for_configuration(self);
}

static void take_recording(json_t *recording, const char *failure, void *data) {
    dap_adapter *self = data;
    self->is_polling = false;
    if (failure)
        return;
    if (self->phase == DAP_DEBUGGING && !self->pause)
        announce_changes(self, recording);
    if (self->is_launch)
        stop_waiting_for_hold(self, json_object_get(recording, "processes"));
    else
        end_with_last_process(self, json_object_get(recording, "processes"));
}

/* Asking costs less than a subscription, which would bring every sample. */
static void watch(uv_timer_t *timer) {
    dap_adapter *self = timer->data;
    if (self->is_polling)
        return;
    self->is_polling = true;
    dap_call(self, "Wick.getThreads", NULL, take_recording, self);
}

void dap_start_watching(dap_adapter *adapter) {
    adapter->started_ms = uv_now(adapter->loop);
    uv_timer_start(&adapter->watch, watch, 0, WATCH_PERIOD_MS);
}
