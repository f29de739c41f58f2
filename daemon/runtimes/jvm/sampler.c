/* A thread that waits has left Java, so its stack is read from outside and it is never disturbed.
 * A thread that runs hands in a sample for each period of its CPU time, and a tick takes the
 * latest. The agent is loaded on a thread of its own, while ticks go on. */
#include "sampler.h"

#include "listener.h"
#include "wick/clock.h"
#include "wick/signals.h"

#define READY_PATIENCE_NS (20 * WK_SECOND)

/* After so many ticks without a sample, a running thread must be in the kernel. Timers fire only at
 * the kernel's own tick. */
enum {
    OVERDUE_TICKS = 3,
    OVERDUE_TICKS_WITH_TIMERS = 12
};

/* Why the agent failed to load, by pid. The session ends on that, and the next refuses with it. */
G_LOCK_DEFINE_STATIC(failures);
static GHashTable *failures;

static GError *swap_failure(pid_t pid, GError *failure) {
    GError *earlier = NULL;
    G_LOCK(failures);
    failures = failures ? failures : g_hash_table_new(NULL, NULL);
    g_hash_table_steal_extended(failures, GINT_TO_POINTER(pid), NULL, (void **)&earlier);
    if (failure)
        g_hash_table_insert(failures, GINT_TO_POINTER(pid), failure);
    G_UNLOCK(failures);
    return earlier;
}

static bool start_agent(jvm_session *self, GError **error) {
    const jvm_vm *vm = &self->vm;
    if (!jvm_link_open(&self->link, vm, &self->is_cancelled, error))
        return false;
    jvm_shared_stacks *stacks = &self->link.shared->stacks;
    stacks->anchor_offset = vm->at.thread_anchor;
    stacks->state_offset = vm->at.thread_state;
    stacks->stack_base_offset = vm->at.thread_stack_base;
    stacks->stack_size_offset = vm->at.thread_stack_size;
    stacks->debug_option = vm->option.debug_everywhere;
    stacks->timer_period_ns = MIN(self->triggers.period_ns, WK_SECOND - 1);
    memset(stacks->timer_tids, 0, sizeof stacks->timer_tids);
    JVM_STORE(stacks->is_ready, 0);
    JVM_STORE(stacks->is_wanted, 1);
    if (!jvm_link_start(&self->link, vm, &self->is_cancelled, error))
        return false;
    jvm_link_ring(&self->link);
    for (int64_t start_ns = wk_now_ns(); !JVM_LOAD(stacks->is_ready); g_usleep(1000))
        if (g_atomic_int_get(&self->is_cancelled) || wk_now_ns() - start_ns > READY_PATIENCE_NS)
            return wk_fail(error, WK_ERROR_FAILED,
                           "the agent in process %d did not start; check whether the JVM is out of "
                           "memory or threads, or something else in it handles SIGTRAP",
                           vm->pid);
    return true;
}

static void *run_connector(void *data) {
    jvm_session *self = data;
    wk_leave_signals_to_loop();
    start_agent(self, &self->failure);
    g_atomic_int_set(&self->is_settled, true);
    return NULL;
}

static bool check_terms(const jvm_vm *vm, const wk_terms *terms, GError **error) {
    GError *earlier = swap_failure(vm->pid, NULL);
    if (earlier) {
        g_propagate_error(error, earlier);
        return false;
    }
    if (terms->no_inject)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "Java stacks of process %d take an agent, which --no-inject forbids",
                       vm->pid);
    if (terms->launched && jvm_agent_is_loaded(vm->pid))
        return true;
    if (!jvm_agent_is_built(error) || !jvm_listener_is_allowed(vm, error))
        return false;
    return terms->named || terms->launched ||
           wk_fail(error, WK_ERROR_UNSUPPORTED,
                   "process %d is a JVM, which gets an agent only if you name it; for Java stacks, "
                   "give its pid",
                   vm->pid);
}

bool jvm_sampler_begin(void *session, const wk_terms *terms, GError **error) {
    jvm_session *self = session;
    self->terms = *terms;
    if (terms->one_look)
        return true;
    if (!check_terms(&self->vm, terms, error))
        return false;
    jvm_triggers_init(&self->triggers, terms->period_ns, terms->no_perf_events);
    self->link =
        (jvm_link){JVM_SERVICE_STACKS, .way = terms->launched ? JVM_BY_STARTER : JVM_BY_LISTENER};
    jvm_link_announce(self->vm.pid, self->has_begun = true);
    self->connector = g_thread_new("wick-attach", run_connector, self);
    return true;
}

void jvm_sampler_end(jvm_session *session) {
    g_atomic_int_set(&session->is_cancelled, true);
    g_clear_pointer(&session->connector, g_thread_join);
    g_clear_error(&session->failure);
    jvm_link_close(&session->link);
    if (session->has_begun)
        jvm_link_announce(session->vm.pid, false);
}

/* False if the agent has failed. */
static bool check_connection(jvm_session *self) {
    if (!self->connector || !g_atomic_int_get(&self->is_settled))
        return true;
    g_clear_pointer(&self->connector, g_thread_join);
    if (self->failure) {
        if (self->failure->code != WK_ERROR_NOT_FOUND)
            swap_failure(self->vm.pid, g_steal_pointer(&self->failure));
        return false;
    }
    self->is_connected = true;
    self->threads.asked_ns = wk_now_ns();
    jvm_threads_update_names(&self->threads, &self->link, false, self->threads.asked_ns);
    jvm_link_release(&self->link);
    g_autofree char *notice =
        g_strdup_printf("loaded an agent into process %d to sample Java stacks", self->vm.pid);
    wk_recording_add_notice(self->terms.recording, notice);
    return true;
}

static void walk_into(jvm_session *self, const jvm_moment *moment, wk_stack_request *request,
                      int64_t now_ns) {
    request->outcome = jvm_walk(&self->walker, moment, self->stack->data, now_ns);
    if (request->outcome == WK_STACK_WHOLE || request->outcome == WK_STACK_TRUNCATED)
        request->stack = jvm_walker_intern(&self->walker, request->outcome);
}

static bool has_stack(const wk_stack_request *request) {
    return request->outcome == WK_STACK_WHOLE || request->outcome == WK_STACK_TRUNCATED;
}

static void name_wait(const jvm_session *self, wk_stack_request *request, bool wants_monitor) {
    wk_stack_table *table = self->walker.table;
    const char *leaf = wk_frame_at(table, wk_stack_at(table, request->stack)->frame)->name;
    request->sleeps = g_str_has_prefix(leaf, "java.lang.Thread.sleep");
    if (wants_monitor)
        request->stack = wk_intern_marker(table, request->stack, "(monitor)");
}

/* Works for any thread that is outside Java code. */
static void read_from_outside(jvm_session *self, jvm_thread *thread, wk_stack_request *request,
                              int64_t now_ns) {
    jvm_moment moment;
    bool wants_monitor = false;
    request->outcome = WK_STACK_UNREADABLE;
    if (jvm_thread_read(&self->vm, thread, &moment, self->stack, &wants_monitor))
        walk_into(self, &moment, request, now_ns);
    else if (!thread->address)
        request->outcome = WK_STACK_ABSENT;
    if (has_stack(request) && request->state > WK_STATE_RUNNABLE)
        name_wait(self, request, wants_monitor);
    if (request->outcome == WK_STACK_UNREADABLE && self->terms.one_look &&
        request->state <= WK_STATE_RUNNABLE &&
        jvm_sample_once(jvm_threads_outer_tid(&self->threads, thread->inner_tid), &moment,
                        self->stack))
        walk_into(self, &moment, request, now_ns);
}

/* False if there is no new sample, or the thread is just writing one. */
static bool take_sample(jvm_session *self, jvm_thread *thread, int64_t now_ns) {
    const jvm_slot *slot = &self->link.shared->stacks.slots[thread->slot];
    uint32_t sequence = JVM_LOAD(slot->sequence);
    if (sequence == thread->sequence || sequence % 2 || !sequence)
        return false;
    jvm_moment moment = *(const volatile jvm_moment *)&slot->moment;
    moment.size = MIN(moment.size, JVM_STACK_BYTES);
    g_byte_array_append(g_byte_array_set_size(self->stack, 0), slot->stack, moment.size);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (JVM_LOAD(slot->sequence) != sequence)
        return false;
    wk_stack_request result = {0};
    walk_into(self, &moment, &result, now_ns);
    thread->sequence = sequence;
    thread->has_sample = true;
    thread->running_outcome = result.outcome;
    thread->running_stack = result.stack;
    thread->stale_ticks = thread->waiting_stack = 0;
    return true;
}

static void read_running(jvm_session *self, jvm_thread *thread, wk_stack_request *request,
                         int64_t now_ns) {
    if (self->is_connected && thread->slot < 0)
        jvm_triggers_arm(&self->triggers, &self->link, thread,
                         jvm_threads_outer_tid(&self->threads, thread->inner_tid));
    bool is_new = thread->slot >= 0 && take_sample(self, thread, now_ns);
    thread->stale_ticks += !is_new && request->state == WK_STATE_RUNNING;
    uint32_t overdue = self->triggers.uses_timers ? OVERDUE_TICKS_WITH_TIMERS : OVERDUE_TICKS;
    bool has_just_woken = thread->waiting_stack && request->state == WK_STATE_RUNNABLE;
    if (!thread->has_sample || has_just_woken || thread->stale_ticks >= overdue) {
        read_from_outside(self, thread, request, now_ns);
        if (request->outcome != WK_STACK_UNREADABLE)
            return;
    }
    request->outcome = thread->has_sample ? thread->running_outcome : WK_STACK_WHOLE;
    request->stack = thread->has_sample
                         ? thread->running_stack
                         : wk_intern_marker(self->walker.table, WK_ROOT_STACK, "(not sampled)");
}

static void read_stack(jvm_session *self, wk_stack_request *request, int64_t now_ns) {
    jvm_thread *thread = jvm_threads_find(&self->threads, request->inner_tid, now_ns);
    if (thread->role) {
        wk_frame frame = {.name = thread->role, .category = WK_CATEGORY_NATIVE};
        request->outcome = WK_STACK_WHOLE;
        request->stack = wk_intern_stack(self->walker.table, WK_ROOT_STACK,
                                         wk_intern_frame(self->walker.table, &frame), 0);
    } else if (!thread->address || thread->is_agent) {
        request->outcome = WK_STACK_ABSENT;
    } else if (request->state <= WK_STATE_RUNNABLE) {
        read_running(self, thread, request, now_ns);
    } else {
        read_from_outside(self, thread, request, now_ns);
        thread->waiting_stack = request->stack;
    }
}

static bool read_stacks(void *session, wk_stack_request *requests, size_t count) {
    jvm_session *self = session;
    int64_t now_ns = wk_now_ns();
    if (!check_connection(self))
        return false;
    for (size_t i = 0; i < count; i++)
        read_stack(self, &requests[i], now_ns);
    return true;
}

static char *thread_name(void *session, pid_t inner_tid) {
    jvm_session *self = session;
    int64_t now_ns = wk_now_ns();
    const jvm_thread *thread = jvm_threads_find(&self->threads, inner_tid, now_ns);
    wk_procfs_stat stat;
    if (self->terms.one_look && thread->address && !thread->role && !thread->is_agent &&
        wk_procfs_read_stat(jvm_threads_outer_tid(&self->threads, inner_tid), &stat, NULL))
        return g_strdup(stat.comm);
    if (self->is_connected && thread->address && !thread->role && !thread->is_agent)
        jvm_threads_update_names(&self->threads, &self->link, !thread->name, now_ns);
    return thread->is_agent || !g_strcmp0(thread->name, "wick-agent") ? NULL
                                                                      : g_strdup(thread->name);
}

static void forget_thread(void *session, pid_t inner_tid) {
    jvm_session *self = session;
    jvm_thread *thread = g_hash_table_lookup(self->threads.by_tid, GINT_TO_POINTER(inner_tid));
    if (thread)
        jvm_triggers_disarm(&self->triggers, &self->link, thread);
    g_hash_table_remove(self->threads.by_tid, GINT_TO_POINTER(inner_tid));
    if (self->threads.outer_tids)
        g_hash_table_remove(self->threads.outer_tids, GINT_TO_POINTER(inner_tid));
}

static void forget_samples(void *session) {
    jvm_session *self = session;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, self->threads.by_tid);
    for (jvm_thread *thread; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        if (thread->slot < 0)
            continue;
        uint32_t sequence = JVM_LOAD(self->link.shared->stacks.slots[thread->slot].sequence);
        thread->sequence = sequence + sequence % 2; /* one that is being written is old too */
        thread->has_sample = false;
    }
}

const wk_sampler_operations jvm_sampler = {
    .read_stacks = read_stacks,
    .thread_name = thread_name,
    .forget_thread = forget_thread,
    .forget_samples = forget_samples,
};
