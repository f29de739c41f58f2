#include "sampled_thread.h"

#include <fnmatch.h>

#include "native_thread.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* Threads that the runtime does not know, such as the idle pool of a BLAS library, stay out of
 * the recording until they have worked this long. */
#define FOREIGN_THREAD_CPU_NS (10 * WK_MILLISECOND)

#define LONGEST_WAKE_UP_NS (10 * WK_MILLISECOND)
#define NAME_REFRESH_NS WK_SECOND
#define IDLE_NAME_REFRESH_NS (4 * WK_SECOND)

/* One stack cannot stand for a longer time than this, as when Wick itself was suspended. */
#define LONGEST_INTERVAL_NS (250 * WK_MILLISECOND)

static uint32_t marker(const wk_process_context *context, const char *name) {
    return wk_intern_marker(wk_recording_table(context->recording), WK_ROOT_STACK, name);
}

static uint32_t native_marker(const wk_process_context *context) {
    wk_stack_table *table = wk_recording_table(context->recording);
    wk_frame frame = {.name = "(native code)", .category = WK_CATEGORY_NATIVE};
    return wk_intern_stack(table, WK_ROOT_STACK, wk_intern_frame(table, &frame), 0);
}

wk_sampled_thread *wk_sampled_thread_new(wk_process_context *context, pid_t tid, bool from_birth,
                                         GError **error) {
    wk_thread_watch *watch =
        wk_thread_watch_new(context->pid, tid, context->use_switch_records, error);
    if (!watch)
        return NULL;
    wk_sampled_thread *thread = g_new0(wk_sampled_thread, 1);
    thread->watch = watch;
    thread->tid = tid;
    thread->inner_tid =
        context->in_other_pid_namespace ? (pid_t)wk_procfs_status_number(tid, "NSpid") : tid;
    thread->watched_ns = thread->read_ns = thread->native.settled_ns = wk_now_ns();
    thread->outcome = WK_STACK_UNREADABLE;
    thread->from_birth = from_birth;
    thread->may_have_forked = true;
    if (from_birth)
        thread->unshown_cpu_ns = wk_thread_watch_earlier_cpu_ns(watch);
    return thread;
}

bool wk_sampled_thread_read(wk_sampled_thread *thread, const wk_tick *tick) {
    thread->reading = wk_thread_watch_read(thread->watch, tick);
    thread->active |= thread->reading->ran;
    thread->uncorrected |= thread->reading->ran;
    thread->may_have_forked |= thread->reading->ran && thread->reading->has_gaps;
    return !thread->reading->ended &&
           (thread->reading->ran || thread->outcome == WK_STACK_UNREADABLE);
}

static char *kernel_name(pid_t tid) {
    wk_procfs_stat stat;
    return g_strdup_printf("%s (%d)", wk_procfs_read_stat(tid, &stat, NULL) ? stat.comm : "thread",
                           tid);
}

static void refresh_name(wk_sampled_thread *thread, const wk_process_context *context,
                         int64_t now_ns) {
    const wk_attachment *attachment = &context->attachment;
    const wk_sampler_operations *sampler = attachment->runtime->sampler;
    g_autofree char *name =
        sampler->thread_name ? sampler->thread_name(attachment->session, thread->inner_tid) : NULL;
    thread->named_by_runtime |= name != NULL;
    /* A new thread runs for a moment before it has registered its name. */
    int64_t delay_ns = thread->named_by_runtime ? NAME_REFRESH_NS : now_ns - thread->watched_ns;
    thread->name_due_ns = now_ns + MIN(delay_ns, NAME_REFRESH_NS);
    if (!thread->named_by_runtime)
        name = kernel_name(thread->tid);
    if (!name || g_strcmp0(name, thread->name) == 0)
        return;
    g_free(thread->name);
    thread->name = g_steal_pointer(&name);
    if (thread->shown) {
        wk_thread row = *wk_recording_thread(context->recording, thread->track.open.thread);
        row.name = thread->name;
        wk_recording_update_thread(context->recording, &row);
    }
}

static bool is_debugged(const wk_sampled_thread *thread, const wk_process_context *context) {
    const wk_pause *pause = &context->pause;
    return pause->is_on && (!pause->inner_tid || pause->inner_tid == thread->inner_tid);
}

static void add_cpu(wk_sampled_thread *thread, wk_process_context *context, int64_t cpu_ns) {
    if (is_debugged(thread, context)) {
        context->accounted_cpu_ns += cpu_ns;
        return;
    }
    thread->unclaimed_cpu_ns += cpu_ns;
    if (thread->shown) {
        wk_track_add_cpu(&thread->track, cpu_ns);
        context->accounted_cpu_ns += cpu_ns;
    } else {
        thread->unshown_cpu_ns += cpu_ns;
    }
}

static void show_if_due(wk_sampled_thread *thread, wk_process_context *context) {
    if (g_str_has_prefix(thread->name, "wick-agent (") ||
        wk_delivery_hides(context->delivery, thread->inner_tid, thread->name) ||
        (context->thread_glob && fnmatch(context->thread_glob, thread->name, 0) != 0)) {
        context->accounted_cpu_ns += thread->unshown_cpu_ns;
        thread->unshown_cpu_ns = 0;
        if (context->native)
            g_array_set_size(wk_native_samples(context->native, thread->tid), 0);
        return;
    }
    if (thread->outcome == WK_STACK_ABSENT && thread->tid != context->pid &&
        (wk_delivery_is_starting(context->delivery) ||
         (!context->thread_glob && thread->unshown_cpu_ns < FOREIGN_THREAD_CPU_NS)))
        return;
    wk_thread row = {.process = context->process,
                     .tid = thread->tid,
                     .name = thread->name,
                     .start_ns = thread->read_ns,
                     .end_ns = WK_NOT_ENDED};
    /* Its samples reach back to its birth. */
    bool is_charged = wk_native_thread_is_charged(context);
    row.start_ns = MAX(row.start_ns - (is_charged ? thread->unshown_cpu_ns : 0), 0);
    row.start_ns -= row.start_ns % WK_MICROSECOND;
    uint32_t id = wk_delivery_add_thread(context->delivery, context->recording, &row);
    thread->track = wk_track_begin(context->recording, id, row.start_ns);
    thread->track.naming = context->native ? context->sampling->naming : NULL;
    thread->track.held = wk_delivery_hold(context->delivery, thread->inner_tid);
    thread->shown = true;
    add_cpu(thread, context, thread->unshown_cpu_ns);
    thread->unclaimed_cpu_ns = 0;
    if (is_charged)
        wk_native_thread_charge(thread, context, thread->read_ns);
    /* More than the last ticks' worth was used before any of them could see it. */
    else if (thread->from_birth && thread->unshown_cpu_ns > 2 * context->period_ns &&
             thread->outcome != WK_STACK_ABSENT)
        wk_track_skip(&thread->track, row.start_ns, marker(context, "(not sampled)"),
                      WK_STATE_RUNNING);
}

static void take_stack(wk_sampled_thread *thread, const wk_process_context *context,
                       const wk_stack_request *request) {
    if (request->outcome == WK_STACK_WHOLE || request->outcome == WK_STACK_TRUNCATED)
        thread->stack = request->stack;
    else if (request->outcome == WK_STACK_UNREADABLE)
        thread->stack = marker(context, "(unreadable stack)");
    else if (thread->outcome != WK_STACK_ABSENT)
        thread->stack = native_marker(context);
    thread->outcome = request->outcome;
    thread->sleeps = request->sleeps;
}

static void count_gap(const wk_sampled_thread *thread, const wk_process_context *context,
                      int64_t now_ns) {
    if (thread->outcome != WK_STACK_UNREADABLE && thread->outcome != WK_STACK_TRUNCATED)
        return;
    wk_gap gap = {.thread = thread->track.open.thread, .time_ns = now_ns, .count = 1};
    gap.cause = thread->outcome == WK_STACK_TRUNCATED ? WK_GAP_TRUNCATED : WK_GAP_DROPPED;
    wk_recording_add_gap(context->recording, &gap);
}

/* Polling cannot see that a woken thread has no core yet, but its stack shows that it has not
 * moved. The GIL is different: a thread waits for it in the middle of its work. */
static wk_state discount_wake_up(wk_sampled_thread *thread, wk_state state) {
    thread->cpu_since_wait_ns += thread->reading->cpu_ns;
    if (state > WK_STATE_RUNNABLE) {
        thread->waiting_stack = state == WK_STATE_GIL ? WK_ROOT_STACK : thread->stack;
        thread->cpu_since_wait_ns = 0;
    } else if (thread->reading->maybe_just_woken && thread->stack == thread->waiting_stack &&
               thread->cpu_since_wait_ns < LONGEST_WAKE_UP_NS) {
        return WK_STATE_RUNNABLE;
    }
    return state;
}

static void add_sample(wk_sampled_thread *thread, wk_process_context *context, int64_t now_ns) {
    const wk_thread_reading *reading = thread->reading;
    const wk_attachment *attachment = &context->attachment;
    wk_track *track = &thread->track;
    wk_state state = reading->state;
    if (reading->futex_address && attachment->runtime->sampler->futex_state)
        state =
            attachment->runtime->sampler->futex_state(attachment->session, reading->futex_address);
    if (state == WK_STATE_LOCK && thread->sleeps)
        state = WK_STATE_SLEEP;

    state = is_debugged(thread, context) ? WK_STATE_STOPPED : discount_wake_up(thread, state);

    /* The tick that saw the wait stands for the half period before it as well. */
    if (reading->core_wait_ns > 0)
        wk_track_was_runnable(track, reading->core_wait_ns + context->period_ns / 2);
    int64_t interval_ns = now_ns - wk_track_end_ns(track);
    track->is_charged = wk_native_thread_is_charged(context);
    bool paused = reading->ran && interval_ns > MAX(LONGEST_INTERVAL_NS, 4 * context->period_ns);
    if (track->is_charged)
        wk_native_thread_charge(thread, context, state == WK_STATE_RUNNING && !paused ? now_ns : 0);
    if (paused)
        wk_track_skip(track, now_ns - context->period_ns, marker(context, "(not sampled)"),
                      2 * reading->cpu_ns > interval_ns ? WK_STATE_RUNNING : WK_STATE_OTHER);
    wk_track_tick(track, now_ns, thread->stack, state);
    count_gap(thread, context, now_ns);
}

void wk_sampled_thread_record(wk_sampled_thread *thread, wk_process_context *context,
                              const wk_stack_request *request, int64_t now_ns) {
    add_cpu(thread, context, thread->reading->cpu_ns);
    if (thread->reading->ended)
        return;
    if (context->native)
        wk_native_thread_look(thread, context, request);
    else if (request)
        take_stack(thread, context, request);
    if (!thread->named_by_runtime && now_ns >= thread->name_due_ns)
        refresh_name(thread, context, now_ns);
    if (!thread->shown)
        show_if_due(thread, context);
    if (thread->shown)
        add_sample(thread, context, now_ns);
    thread->read_ns = now_ns;
}

void wk_sampled_thread_correct(wk_sampled_thread *thread, wk_process_context *context) {
    if (thread->uncorrected)
        add_cpu(thread, context, wk_thread_watch_audit(thread->watch, wk_now_ns()));
    thread->uncorrected = false;
}

void wk_sampled_thread_audit(wk_sampled_thread *thread, wk_process_context *context,
                             int64_t now_ns) {
    /* Another thread can rename one that sleeps, but that is rare. */
    int64_t due_ns = thread->name_due_ns + (thread->active ? 0 : IDLE_NAME_REFRESH_NS);
    if (thread->name && now_ns >= due_ns && context->name_lookups_left-- > 0)
        refresh_name(thread, context, now_ns);
    thread->active = thread->may_have_forked = false;
}

void wk_sampled_thread_finish(wk_sampled_thread *thread, wk_process_context *context,
                              int64_t end_ns) {
    if (thread->shown) {
        wk_track *track = &thread->track;
        if (track->is_charged)
            wk_native_thread_finish(thread, context);
        wk_track_flush(track, true);
        if (end_ns != WK_NOT_ENDED) {
            wk_thread row = *wk_recording_thread(context->recording, track->open.thread);
            row.end_ns = MAX(end_ns, track->open.start_ns);
            wk_recording_update_thread(context->recording, &row);
        }
    }
    const wk_attachment *attachment = &context->attachment;
    if (attachment->runtime->sampler->forget_thread)
        attachment->runtime->sampler->forget_thread(attachment->session, thread->inner_tid);
    if (context->native && thread->reading && thread->reading->ended)
        wk_native_forget_thread(context->native, thread->tid, !thread->name);
    wk_thread_watch_free(thread->watch);
    g_free(thread->name);
    g_free(thread);
}
