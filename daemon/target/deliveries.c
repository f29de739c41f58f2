#include "deliveries.h"

#include "wick/clock.h"

/* A thread that is in a blocking call delivers nothing until it returns. */
#define LONGEST_HOLD_NS (10 * WK_SECOND)
#define HURRIED_HOLD_NS (1500 * WK_MILLISECOND)

/* An agent leaves shortly before its process ends. */
#define ENDING_NS WK_SECOND

#define LOOK_PATIENCE_NS (5 * WK_SECOND)
#define LOOK_LENGTH_NS (50 * WK_MILLISECOND)
#define NEVER INT64_MAX

enum {
    MOST_THREADS = 4096,
    MOST_HELD_SAMPLES = 1 << 22,
    MOST_NOTICES = 8,
    POLL_MICROSECONDS = 2000,
};

struct wk_deliveries {
    wk_recording *recording;
    GPtrArray *all;
    int64_t asked_ns; /* of the oldest hurry that is not yet met, or NEVER */
    int64_t last_asked_ns;
    uint32_t notices, silence_notices;
};

struct wk_delivery {
    wk_deliveries *owner;
    wk_runtime stand_in;
    const wk_delivery_operations *operations;
    void *link;
    pid_t pid;
    char *version;
    wk_terms terms;
    GHashTable *threads;  /* wk_held_thread, by inner id */
    GHashTable *rows;     /* the recording's thread, plus one, by tid */
    uint32_t process_row; /* likewise */
    uint32_t unsampled_stack;
    wk_link_state state;
    GError *reason;
    int64_t changed_ns;  /* its state */
    int64_t switched_ns; /* from one way of sampling to the other */
    int64_t ended_ns;    /* NEVER while a process is sampled with it */
    bool is_native;      /* that is how the process is sampled */
    bool told_of_silence;
    bool is_kept; /* for the next wk_delivery_begin */
};

static wk_held_thread *find_thread(const wk_delivery *delivery, pid_t inner_tid) {
    return g_hash_table_lookup(delivery->threads, GINT_TO_POINTER(inner_tid));
}

static wk_held_thread *add_thread(wk_delivery *delivery, pid_t inner_tid) {
    wk_held_thread *thread = find_thread(delivery, inner_tid);
    if (!thread) {
        thread = wk_held_thread_new(delivery->owner->recording, delivery->terms.period_ns);
        thread->has_all_spans = true;
        g_hash_table_insert(delivery->threads, GINT_TO_POINTER(inner_tid), thread);
    }
    return thread;
}

static void on_thread(pid_t inner_tid, const char *name, void *data) {
    wk_delivery *delivery = data;
    if (g_hash_table_size(delivery->threads) >= MOST_THREADS)
        return;
    wk_held_thread *thread = add_thread(delivery, inner_tid);
    g_free(thread->name);
    thread->name = g_strdup(name);
    thread->has_all_samples = false;
}

static void on_samples(pid_t inner_tid, const wk_delivered_sample *samples, size_t count,
                       void *delivery) {
    wk_held_thread *thread = find_thread(delivery, inner_tid);
    int64_t now_ns = wk_now_ns();
    for (size_t i = 0; thread && i < count && thread->samples->len < MOST_HELD_SAMPLES; i++) {
        const GArray *held = thread->samples;
        const wk_delivered_sample *last =
            held->len ? &g_array_index(held, wk_delivered_sample, held->len - 1) : &thread->last;
        if (samples[i].time_ns > last->time_ns && samples[i].time_ns <= now_ns)
            g_array_append_val(thread->samples, samples[i]);
    }
}

static void on_thread_end(pid_t inner_tid, void *delivery) {
    wk_held_thread *thread = find_thread(delivery, inner_tid);
    if (thread)
        thread->has_all_samples = true;
}

static void tell_of_agent(const wk_delivery *delivery) {
    wk_deliveries *owner = delivery->owner;
    g_autofree char *notice =
        g_strdup_printf("loaded an agent into process %d to sample its stacks", delivery->pid);
    if (!delivery->terms.launched && owner->notices++ < MOST_NOTICES)
        wk_recording_add_notice(owner->recording, notice);
}

static void receive(wk_delivery *delivery) {
    wk_delivery_sink sink = {wk_recording_table(delivery->owner->recording), on_thread, on_samples,
                             on_thread_end, delivery};
    g_clear_error(&delivery->reason);
    wk_link_state state = delivery->operations->receive(delivery->link, &sink, &delivery->reason);
    if (state == delivery->state)
        return;
    delivery->state = state;
    delivery->changed_ns = wk_now_ns();
    if (state == WK_LINK_LIVE)
        tell_of_agent(delivery);
}

static bool read_stacks(void *data, wk_stack_request *requests, size_t count) {
    const wk_delivery *delivery = data;
    for (wk_stack_request *each = requests; each < requests + count; each++) {
        const wk_held_thread *thread = find_thread(delivery, each->inner_tid);
        each->outcome = thread && thread->name ? WK_STACK_WHOLE : WK_STACK_ABSENT;
        each->stack = delivery->unsampled_stack;
        /* The first and last are taken while the agent comes and goes. */
        if (thread && delivery->terms.one_look && thread->samples->len)
            each->stack =
                g_array_index(thread->samples, wk_delivered_sample, thread->samples->len / 2).stack;
    }
    return true;
}

static char *thread_name(void *delivery, pid_t inner_tid) {
    const wk_held_thread *thread = find_thread(delivery, inner_tid);
    return thread ? g_strdup(thread->name) : NULL;
}

static void forget_thread(void *delivery, pid_t inner_tid) {
    wk_held_thread *thread = find_thread(delivery, inner_tid);
    if (thread)
        thread->has_all_spans = true;
}

static const char *version(const void *delivery) {
    return ((const wk_delivery *)delivery)->version;
}

static void detach(void *delivery) {
    (void)delivery;
}

static const wk_sampler_operations SAMPLER = {
    .read_stacks = read_stacks, .thread_name = thread_name, .forget_thread = forget_thread};

static void free_thread(void *thread) {
    wk_held_thread_free(thread);
}

static void free_delivery(void *data) {
    wk_delivery *delivery = data;
    delivery->operations->free(delivery->link);
    g_hash_table_unref(delivery->threads);
    g_hash_table_unref(delivery->rows);
    g_clear_error(&delivery->reason);
    g_free(delivery->version);
    g_free(delivery);
}

static wk_delivery *open_delivery(wk_deliveries *all, pid_t pid, const wk_attachment *attachment,
                                  const wk_terms *terms, GError **error) {
    const wk_runtime *runtime = attachment->runtime;
    void *link = runtime->delivery->open(attachment->session, terms, error);
    if (!link)
        return NULL;
    wk_delivery *delivery = g_new(wk_delivery, 1);
    *delivery = (wk_delivery){
        .owner = all,
        .stand_in = {.name = runtime->name,
                     .detach = detach,
                     .version = version,
                     .script_name = runtime->script_name,
                     .sampler = &SAMPLER},
        .operations = runtime->delivery,
        .link = link,
        .pid = pid,
        .version = g_strdup(runtime->version(attachment->session)),
        .terms = *terms,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
        .rows = g_hash_table_new(NULL, NULL),
        .unsampled_stack =
            wk_intern_marker(wk_recording_table(all->recording), WK_ROOT_STACK, "(not sampled)"),
    };
    g_ptr_array_add(all->all, delivery);
    return delivery;
}

static wk_delivery *find_kept(const wk_deliveries *all, pid_t pid) {
    for (guint i = 0; i < all->all->len; i++) {
        wk_delivery *each = all->all->pdata[i];
        if (each->is_kept && each->pid == pid)
            return each;
    }
    return NULL;
}

static void wait_while(wk_delivery *delivery, wk_link_state state, int64_t patience_ns) {
    int64_t give_up_ns = wk_now_ns() + patience_ns;
    for (receive(delivery); delivery->state == state && wk_now_ns() < give_up_ns; receive(delivery))
        g_usleep(POLL_MICROSECONDS);
}

static void take_one_look(wk_delivery *delivery) {
    wait_while(delivery, WK_LINK_STARTING, LOOK_PATIENCE_NS);
    wait_while(delivery, WK_LINK_LIVE, LOOK_LENGTH_NS);
    if (delivery->state != WK_LINK_LIVE)
        return;
    delivery->operations->end(delivery->link);
    wait_while(delivery, WK_LINK_LIVE, HURRIED_HOLD_NS);
}

static bool has_no_agent(const wk_delivery *delivery) {
    if (delivery->state == WK_LINK_STARTING)
        return delivery->is_native || delivery->terms.one_look;
    if (delivery->state == WK_LINK_ENDED)
        return delivery->is_native || wk_now_ns() - delivery->changed_ns > ENDING_NS;
    return delivery->state != WK_LINK_LIVE;
}

bool wk_delivery_begin(wk_deliveries *all, pid_t pid, wk_attachment *attachment,
                       const wk_terms *terms, wk_delivery **delivery, GError **error) {
    wk_delivery *self = find_kept(all, pid);
    *delivery = self = self ? self : open_delivery(all, pid, attachment, terms, error);
    if (!self)
        return false;
    self->is_kept = false;
    self->ended_ns = NEVER;
    if (terms->one_look)
        take_one_look(self);
    else
        receive(self);
    self->is_native = has_no_agent(self);
    if (self->is_native && self->reason)
        return wk_fail(error, (wk_error_code)self->reason->code, "%s", self->reason->message);
    if (self->is_native)
        return wk_fail(error, WK_ERROR_FAILED,
                       "the agent in process %d does not answer; attach again", pid);
    wk_detach(attachment);
    *attachment = (wk_attachment){.runtime = &self->stand_in, .session = self};
    return true;
}

bool wk_delivery_tick(wk_delivery *delivery) {
    if (!delivery->terms.one_look)
        receive(delivery);
    delivery->is_kept = !delivery->terms.one_look && has_no_agent(delivery) != delivery->is_native;
    return !delivery->is_kept;
}

void wk_delivery_end(wk_delivery *delivery) {
    delivery->ended_ns = wk_now_ns();
    if (!delivery->is_kept) {
        delivery->operations->end(delivery->link);
        return;
    }
    delivery->switched_ns = delivery->ended_ns - delivery->ended_ns % WK_MICROSECOND;
    /* The same rows go on, and their samples must stay in order. */
    GHashTableIter each;
    g_hash_table_iter_init(&each, delivery->threads);
    for (void *thread; g_hash_table_iter_next(&each, NULL, &thread);)
        wk_held_thread_release(thread, NEVER);
}

uint32_t wk_delivery_add_process(wk_delivery *delivery, wk_recording *recording,
                                 const wk_process *process) {
    if (!delivery)
        return wk_recording_add_process(recording, process);
    if (!delivery->process_row)
        return (delivery->process_row = wk_recording_add_process(recording, process) + 1) - 1;
    wk_process row = *wk_recording_process(recording, delivery->process_row - 1);
    row.name = process->name;
    row.runtime = delivery->version;
    row.end_ns = process->end_ns;
    wk_recording_update_process(recording, &row);
    return delivery->process_row - 1;
}

uint32_t wk_delivery_add_thread(wk_delivery *delivery, wk_recording *recording, wk_thread *thread) {
    void *key = GINT_TO_POINTER(thread->tid);
    uint32_t known = delivery ? GPOINTER_TO_UINT(g_hash_table_lookup(delivery->rows, key)) : 0;
    if (!known || wk_recording_thread(recording, known - 1)->end_ns != WK_NOT_ENDED) {
        uint32_t id = wk_recording_add_thread(recording, thread);
        if (delivery && g_hash_table_size(delivery->rows) < MOST_THREADS)
            g_hash_table_insert(delivery->rows, key, GUINT_TO_POINTER(id + 1));
        return id;
    }
    wk_thread row = *wk_recording_thread(recording, known - 1);
    row.name = thread->name;
    wk_recording_update_thread(recording, &row);
    thread->start_ns = MAX(thread->start_ns, delivery->switched_ns);
    return known - 1;
}

bool wk_delivery_hides(const wk_delivery *delivery, pid_t inner_tid, const char *name) {
    return delivery && delivery->operations->is_helper(delivery->link, inner_tid, name);
}

bool wk_delivery_is_starting(const wk_delivery *delivery) {
    return delivery && !delivery->is_native && delivery->state == WK_LINK_STARTING;
}

wk_held_thread *wk_delivery_hold(wk_delivery *delivery, pid_t inner_tid) {
    if (!delivery || delivery->is_native || delivery->terms.one_look)
        return NULL;
    wk_held_thread *thread = add_thread(delivery, inner_tid);
    thread->has_all_spans = false;
    return thread;
}

wk_deliveries *wk_deliveries_new(wk_recording *recording) {
    wk_deliveries *all = g_new(wk_deliveries, 1);
    *all = (wk_deliveries){recording, g_ptr_array_new_with_free_func(free_delivery),
                           .asked_ns = NEVER};
    return all;
}

static void tell_of_silence(wk_delivery *delivery) {
    g_autofree char *notice = g_strdup_printf(
        "process %d sends no stacks while it is in a synchronous call; all but the last %d s of "
        "such a call show as (not sampled)",
        delivery->pid, (int)(LONGEST_HOLD_NS / WK_SECOND));
    if (!delivery->told_of_silence && delivery->owner->silence_notices++ < MOST_NOTICES)
        wk_recording_add_notice(delivery->owner->recording, notice);
    delivery->told_of_silence = true;
}

/* Returns whether the delivery is over. */
static bool release(wk_delivery *delivery, int64_t give_up_ns) {
    receive(delivery);
    bool has_ended = delivery->ended_ns != NEVER;
    bool is_late = has_ended && wk_now_ns() - delivery->ended_ns > HURRIED_HOLD_NS;
    bool is_silent =
        delivery->state != WK_LINK_LIVE && (has_ended || delivery->state != WK_LINK_STARTING);
    GHashTableIter each;
    g_hash_table_iter_init(&each, delivery->threads);
    for (wk_held_thread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);) {
        wk_held_thread_release(thread, is_silent || is_late ? NEVER : give_up_ns);
        int64_t heard_ns = thread->last.time_ns;
        if (delivery->state == WK_LINK_LIVE && thread->spans->len && heard_ns &&
            wk_now_ns() - heard_ns > LONGEST_HOLD_NS)
            tell_of_silence(delivery);
        if (thread->has_all_spans && !thread->spans->len &&
            (thread->has_all_samples || !thread->name))
            g_hash_table_iter_remove(&each);
    }
    return is_late || (has_ended && is_silent && !delivery->is_kept);
}

void wk_deliveries_release(wk_deliveries *all) {
    int64_t now_ns = wk_now_ns(), give_up_ns = MAX(now_ns - LONGEST_HOLD_NS, 0);
    if (all->asked_ns != NEVER && now_ns - all->asked_ns > HURRIED_HOLD_NS)
        give_up_ns = all->last_asked_ns + WK_MILLISECOND;
    for (guint i = all->all->len; i-- > 0;) {
        wk_delivery *each = all->all->pdata[i];
        if ((!each->terms.one_look || each->ended_ns != NEVER) && release(each, give_up_ns))
            g_ptr_array_remove_index(all->all, i);
    }
    if (wk_deliveries_oldest_ns(all) > all->last_asked_ns)
        all->asked_ns = NEVER;
}

void wk_deliveries_hurry(wk_deliveries *all) {
    all->last_asked_ns = wk_now_ns();
    all->asked_ns = MIN(all->asked_ns, all->last_asked_ns);
    for (guint i = 0; i < all->all->len; i++) {
        const wk_delivery *each = all->all->pdata[i];
        each->operations->flush(each->link);
    }
}

int64_t wk_deliveries_oldest_ns(const wk_deliveries *all) {
    int64_t oldest_ns = NEVER;
    for (guint i = 0; i < all->all->len; i++) {
        const wk_delivery *delivery = all->all->pdata[i];
        oldest_ns = MIN(oldest_ns, delivery->ended_ns == NEVER ? NEVER : delivery->ended_ns - 1);
        GHashTableIter each;
        g_hash_table_iter_init(&each, delivery->threads);
        for (void *thread; g_hash_table_iter_next(&each, NULL, &thread);)
            oldest_ns = MIN(oldest_ns, wk_held_thread_oldest_ns(thread));
    }
    return oldest_ns;
}

void wk_deliveries_free(wk_deliveries *all) {
    for (wk_deliveries_release(all); all->all->len; wk_deliveries_release(all))
        g_usleep(POLL_MICROSECONDS);
    g_ptr_array_unref(all->all);
    g_free(all);
}
