/* Claims say what is wanted, and `reconcile` sends errands until every process agrees with that.
 * A process has at most one errand under way. */
#include "type_collector.h"

#include "type_errand.h"
#include "wick/signals.h"

enum {
    MOST_ERRANDS = 16, /* at once */
    MOST_NOTICES = 8,  /* of each kind, since a job may start processes without end */
    NO_CLAIM = 0
};

typedef struct {
    uint32_t id;
    wk_types_options options;
} claim;

typedef struct {
    uint32_t row; /* in the sampler's recording */
    uint64_t serial;
    bool ended;
    bool is_newborn;   /* it started during collection, so all of its calls are expected */
    bool missed_start; /* and some of them came before its hooks */
    bool sampled;
    uint32_t generation; /* of the options that it was last given, or refused */
    GError *refusal;
    bool is_busy; /* then `errand` belongs to a worker */
    wk_type_errand errand;
    const wk_types_operations *operations;
    void *collection;
} process;

/* A request that is answered once the processes known at its time have caught up. */
typedef struct {
    uint64_t serial_limit;
    uint32_t claim; /* that it made, if any */
    wk_engine_callback *done;
    void *data;
} waiter;

struct wk_type_collector {
    wk_recording *recording;
    bool no_inject, no_children;
    bool is_held_up;     /* no agent can be loaded for now */
    wk_start_gate *gate; /* of the job that was launched last, or NULL */
    GArray *claims, *waiters;
    GPtrArray *processes;
    uint32_t last_claim, generation;
    uint64_t next_serial;
    uint32_t loads_told, refusals_told;
    GThreadPool *workers;
    GAsyncQueue *returned; /* processes whose errand is done */
    uv_async_t wake_up;
    void (*closed)(void *data);
    void *closed_data;
};

static void clear_claim(void *each) {
    g_strfreev((char **)((claim *)each)->options.include);
}

static void free_process(void *data) {
    process *each = data;
    g_clear_error(&each->refusal);
    g_free(each);
}

static void run_errand(void *data, void *collector_data) {
    wk_type_collector *collector = collector_data;
    wk_leave_signals_to_loop();
    wk_type_errand_run(&((process *)data)->errand);
    g_async_queue_push(collector->returned, data);
    uv_async_send(&collector->wake_up);
}

static wk_types_options merge_claims(const GArray *claims) {
    wk_types_options merged = {0};
    g_autoptr(GStrvBuilder) packages = g_strv_builder_new();
    for (guint i = 0; i < claims->len; i++) {
        const wk_types_options *options = &g_array_index(claims, claim, i).options;
        merged.every_call |= options->every_call;
        merged.internal |= options->internal;
        if (options->include)
            g_strv_builder_addv(packages, (const char **)options->include);
    }
    merged.include = g_strv_builder_end(packages);
    return merged;
}

static void read_process(wk_type_collector *collector, const process *each) {
    if (each->collection)
        each->operations->read(each->collection, collector->recording,
                               each->sampled || each->missed_start);
}

wk_declaring wk_type_collector_declaring(const wk_type_collector *collector) {
    for (guint i = 0; i < collector->claims->len; i++)
        if (g_array_index(collector->claims, claim, i).options.internal)
            return WK_DECLARE_ALL;
    return collector->claims->len ? WK_DECLARE_OWN : WK_DECLARE_NONE;
}

void wk_type_collector_read(wk_type_collector *collector) {
    for (guint i = 0; i < collector->processes->len; i++)
        read_process(collector, collector->processes->pdata[i]);
}

static void send_errand(wk_type_collector *collector, process *each, bool is_farewell) {
    read_process(collector, each);
    each->errand.is_farewell = is_farewell;
    each->errand.options = merge_claims(collector->claims);
    each->errand.collection = each->collection;
    each->errand.gate = collector->gate ? wk_start_gate_ref(collector->gate) : NULL;
    /* Until the agent has answered, either the old options or the new may be in force. */
    each->sampled =
        (each->collection && each->sampled) || (!is_farewell && !each->errand.options.every_call);
    each->generation = collector->generation;
    each->is_busy = true;
    g_clear_error(&each->refusal);
    g_thread_pool_push(collector->workers, each, NULL);
}

static void tell(wk_type_collector *collector, uint32_t *told, const char *notice,
                 const char *in_the_end) {
    if (*told <= MOST_NOTICES)
        wk_recording_add_notice(collector->recording,
                                (*told)++ < MOST_NOTICES ? notice : in_the_end);
}

/* A process that has ended, or has become another program, needs no excuse. */
static void tell_refusal(wk_type_collector *collector, const process *each) {
    if (each->refusal && !each->ended && each->refusal->code != WK_ERROR_NOT_FOUND &&
        each->refusal->code != WK_ERROR_NO_RUNTIME)
        tell(collector, &collector->refusals_told, each->refusal->message,
             "cannot collect types from further processes, which are not listed");
}

static bool is_awaited(const wk_type_collector *collector, const process *each) {
    for (guint i = 0; i < collector->waiters->len; i++) {
        const waiter *request = &g_array_index(collector->waiters, waiter, i);
        if (request->claim != NO_CLAIM && each->serial < request->serial_limit)
            return true;
    }
    return false;
}

static void take_back(wk_type_collector *collector, process *each) {
    wk_type_errand *errand = &each->errand;
    if (!each->collection && errand->collection) {
        g_autofree char *notice =
            g_strdup_printf("loaded an agent into process %d to collect types", errand->pid);
        tell(collector, &collector->loads_told, notice,
             "loading agents into further processes, which are not listed");
        each->missed_start = each->is_newborn && errand->script_has_begun;
    }
    each->is_busy = each->is_newborn = false;
    each->operations = errand->operations;
    each->collection = errand->collection;
    each->refusal = g_steal_pointer(&errand->error);
    read_process(collector, each);
    each->sampled = !errand->options.every_call;
    g_strfreev((char **)errand->options.include);
    if ((errand->is_farewell || each->refusal) && each->collection)
        each->operations->free(g_steal_pointer(&each->collection));
    if (!is_awaited(collector, each))
        tell_refusal(collector, each);
}

/* A process that is attached again still has one agent, which a late farewell would stop. */
static bool has_predecessor(const wk_type_collector *collector, const process *each) {
    for (guint i = 0; i < collector->processes->len; i++) {
        const process *other = collector->processes->pdata[i];
        if (other->errand.pid == each->errand.pid && other->ended &&
            (other->is_busy || other->collection))
            return true;
    }
    return false;
}

static void reconcile(wk_type_collector *collector) {
    if (!collector->claims->len || collector->closed)
        g_clear_pointer(&collector->gate, wk_start_gate_unref);
    for (guint i = collector->processes->len; i-- > 0;) {
        process *each = collector->processes->pdata[i];
        bool wanted = collector->claims->len && !each->ended;
        if (each->is_busy || (wanted && collector->is_held_up))
            continue;
        if (wanted && each->generation != collector->generation &&
            !has_predecessor(collector, each))
            send_errand(collector, each, false);
        else if (!wanted && each->collection)
            send_errand(collector, each, true);
        else if (each->ended)
            g_ptr_array_remove_index(collector->processes, i);
    }
}

static void give_up_claim(wk_type_collector *collector, uint32_t id) {
    for (guint i = 0; i < collector->claims->len; i++) {
        if (g_array_index(collector->claims, claim, i).id == id) {
            g_array_remove_index(collector->claims, i);
            collector->generation++;
            return;
        }
    }
}

static bool has_caught_up(const wk_type_collector *collector, const waiter *request) {
    for (guint i = 0; i < collector->processes->len; i++) {
        const process *each = collector->processes->pdata[i];
        if (each->serial < request->serial_limit && each->is_busy)
            return false;
    }
    return true;
}

static bool check_start(wk_type_collector *collector, const waiter *request, GError **error) {
    if (collector->no_inject)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "collecting types takes an agent, which --no-inject forbids; leave it out");
    const GError *refusal = NULL;
    bool any_collected = false;
    for (guint i = 0; i < collector->processes->len; i++) {
        const process *each = collector->processes->pdata[i];
        any_collected |= each->collection != NULL;
        if (each->serial < request->serial_limit && !refusal)
            refusal = each->refusal;
    }
    if (refusal && !any_collected)
        return wk_fail(error, (wk_error_code)refusal->code, "%s", refusal->message);
    for (guint i = 0; i < collector->processes->len; i++)
        if (((process *)collector->processes->pdata[i])->serial < request->serial_limit)
            tell_refusal(collector, collector->processes->pdata[i]);
    return true;
}

/* Answers the oldest request, if its time has come. */
static bool answer_waiter(wk_type_collector *collector) {
    if (!collector->waiters->len)
        return false;
    waiter request = g_array_index(collector->waiters, waiter, 0);
    if (!has_caught_up(collector, &request))
        return false;
    g_array_remove_index(collector->waiters, 0);
    g_autoptr(GError) error = NULL;
    if (request.claim != NO_CLAIM && !check_start(collector, &request, &error))
        give_up_claim(collector, request.claim);
    wk_type_collector_read(collector);
    wk_recording_flush(collector->recording);
    if (request.done)
        request.done(error, request.data);
    return true;
}

static void free_collector(uv_handle_t *handle) {
    wk_type_collector *collector = handle->data;
    collector->closed(collector->closed_data);
    g_async_queue_unref(collector->returned);
    g_array_unref(collector->claims);
    g_array_unref(collector->waiters);
    g_ptr_array_unref(collector->processes);
    g_free(collector);
}

static void make_progress(uv_async_t *handle) {
    wk_type_collector *collector = handle->data;
    for (process *each; (each = g_async_queue_try_pop(collector->returned));)
        take_back(collector, each);
    do
        reconcile(collector);
    while (answer_waiter(collector));
    wk_recording_flush(collector->recording);
    if (collector->closed && !collector->processes->len) {
        g_thread_pool_free(collector->workers, false, true);
        uv_close((uv_handle_t *)handle, free_collector);
    }
}

wk_type_collector *wk_type_collector_new(uv_loop_t *loop, wk_recording *recording,
                                         const wk_engine_options *options) {
    wk_type_collector *collector = g_new(wk_type_collector, 1);
    *collector = (wk_type_collector){
        .recording = recording,
        .no_inject = options->no_inject,
        .no_children = options->no_children,
        .claims = g_array_new(false, false, sizeof(claim)),
        .waiters = g_array_new(false, false, sizeof(waiter)),
        .processes = g_ptr_array_new_with_free_func(free_process),
        .workers = g_thread_pool_new(run_errand, collector, MOST_ERRANDS, false, NULL),
        .returned = g_async_queue_new(),
        .wake_up.data = collector,
    };
    g_array_set_clear_func(collector->claims, clear_claim);
    if (uv_async_init(loop, &collector->wake_up, make_progress))
        g_error("cannot watch for agents; raise the limit with `ulimit -n`");
    return collector;
}

void wk_type_collector_close(wk_type_collector *collector, void (*done)(void *data), void *data) {
    for (guint i = 0; i < collector->processes->len; i++)
        ((process *)collector->processes->pdata[i])->ended = true;
    collector->closed = done;
    collector->closed_data = data;
    uv_async_send(&collector->wake_up);
}

static process *add_process(wk_type_collector *collector, const wk_process *row) {
    process *each = g_new(process, 1);
    *each = (process){.row = row->id,
                      .serial = collector->next_serial++,
                      .is_newborn = collector->claims->len > 0,
                      .errand.pid = row->pid};
    g_ptr_array_add(collector->processes, each);
    return each;
}

static process *find_process(const wk_type_collector *collector, const wk_process *row) {
    for (guint i = 0; i < collector->processes->len; i++) {
        process *each = collector->processes->pdata[i];
        if (each->row == row->id)
            return each;
    }
    return NULL;
}

void wk_type_collector_observe(wk_type_collector *collector, const wk_batch *batch,
                               bool is_held_up) {
    collector->is_held_up = is_held_up;
    for (guint i = 0; i < batch->processes->len; i++) {
        const wk_process *row = &g_array_index(batch->processes, wk_process, i);
        if (g_str_equal(row->runtime, WK_NATIVE_VERSION)) /* its types take no agent */
            continue;
        process *each = find_process(collector, row);
        each = each ? each : add_process(collector, row);
        each->ended = row->end_ns != WK_NOT_ENDED;
    }
    reconcile(collector);
}

static void await(wk_type_collector *collector, uint32_t claim_id, wk_engine_callback *done,
                  void *data) {
    waiter request = {collector->next_serial, claim_id, done, data};
    g_array_append_val(collector->waiters, request);
    uv_async_send(&collector->wake_up);
}

uint32_t wk_type_collector_start(wk_type_collector *collector, const wk_types_options *options,
                                 wk_engine_callback *done, void *data) {
    uint32_t id = ++collector->last_claim;
    if (!collector->no_inject) {
        claim made = {id, *options};
        made.options.include = g_strdupv((char **)options->include);
        g_array_append_val(collector->claims, made);
        collector->generation++;
    }
    await(collector, id, done, data);
    return id;
}

void wk_type_collector_stop(wk_type_collector *collector, uint32_t claim_id,
                            wk_engine_callback *done, void *data) {
    give_up_claim(collector, claim_id);
    await(collector, NO_CLAIM, done, data);
}

bool wk_type_collector_is_wanted(const wk_type_collector *collector) {
    return collector->claims->len > 0;
}

pid_t wk_type_collector_launch(wk_type_collector *collector, const wk_launch_options *options,
                               GError **error) {
    g_clear_pointer(&collector->gate, wk_start_gate_unref);
    return wk_launch_at_gate(options, !collector->no_children, wk_type_errand_judge,
                             &collector->gate, error);
}
