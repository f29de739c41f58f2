#include "native_thread.h"

#include "wick/clock.h"

/* Each core's clock is part of the way to its next sample, so this much is left owing. */
enum {
    PENDING_PERIODS = 2,
    MOST_LATE_PERIODS = 3 /* by which an interrupt can be held up */
};

/* A polled thread's CPU time is an estimate, which may be a kernel tick ahead. */
#define POLLING_ERROR_NS (4 * WK_MILLISECOND)

#define LATEST_CORRECTION_NS WK_SECOND

/* Less unsampled time than this, as a launcher's, is not worth a notice. */
#define NOTABLE_CPU_NS (50 * WK_MILLISECOND)

static uint32_t marker(const wk_process_context *context, uint32_t parent, const char *name) {
    return wk_naming_push_marker(context->sampling->naming, parent, name);
}

static void take(wk_sampled_thread *thread, const wk_process_context *context,
                 wk_native_sample sample) {
    thread->outcome = sample.outcome;
    thread->stack = sample.outcome == WK_STACK_UNREADABLE
                        ? marker(context, WK_ROOT_STACK, "(unreadable stack)")
                        : sample.stack;
}

static void take_unknown(wk_sampled_thread *thread, const wk_process_context *context,
                         const char *name) {
    take(thread, context,
         (wk_native_sample){marker(context, WK_ROOT_STACK, name), .outcome = WK_STACK_WHOLE});
}

static void look_at_blocked(wk_sampled_thread *thread, const wk_process_context *context) {
    const wk_thread_reading *reading = thread->reading;
    if (!reading->ran && thread->outcome != WK_STACK_UNREADABLE)
        return;
    wk_native_sample sample =
        wk_native_read_blocked(context->native, thread->tid, reading->sp, reading->pc);
    /* If it woke meanwhile, only a stack that it has waited at before can be trusted. */
    if (sample.stack != thread->native.waiting_stack && !wk_thread_watch_held_still(thread->watch))
        sample.outcome = WK_STACK_UNREADABLE;
    else if (sample.outcome != WK_STACK_UNREADABLE)
        thread->native.waiting_stack = sample.stack;
    take(thread, context, sample);
}

static void tell_refusal(wk_process_context *context, const GError *refusal) {
    wk_sampling *sampling = context->sampling;
    if (sampling->told_of_refusal)
        return;
    sampling->told_of_refusal = true;
    g_autofree char *notice = g_strconcat(
        "running native code gets no stacks: ", refusal->message,
        sampling->options.ptrace
            ? NULL
            : "; or use --ptrace, which stops a thread for each sample and may interrupt its calls",
        NULL);
    wk_recording_add_notice(context->recording, notice);
}

static void look_by_stopping(wk_sampled_thread *thread, wk_process_context *context) {
    if (thread->reading->state == WK_STATE_RUNNABLE && thread->native.running_stack) {
        take(thread, context,
             (wk_native_sample){thread->native.running_stack, .outcome = WK_STACK_WHOLE});
        return;
    }
    g_autoptr(GError) error = NULL;
    take(thread, context, wk_native_read_stopped(context->native, thread->tid, &error));
    if (thread->outcome != WK_STACK_UNREADABLE)
        thread->native.running_stack = thread->stack;
    if (g_error_matches(error, WK_ERROR, WK_ERROR_PERMISSION))
        tell_refusal(context, error);
}

static void look_without_samples(wk_sampled_thread *thread, wk_process_context *context,
                                 const wk_stack_request *request, const GError *refusal) {
    context->unsampled_cpu_ns += thread->reading->cpu_ns;
    if (context->unsampled_cpu_ns >= NOTABLE_CPU_NS || context->sampling->one_look)
        tell_refusal(context, refusal);
    if (request && request->outcome != WK_STACK_ABSENT)
        take(thread, context, (wk_native_sample){request->stack, .outcome = request->outcome});
    else
        take_unknown(thread, context, "(not sampled)");
}

static void look_once(wk_sampled_thread *thread, const wk_process_context *context,
                      const wk_native_status *status) {
    const GArray *samples = wk_native_samples(context->native, thread->tid);
    if (samples->len) {
        take(thread, context, g_array_index(samples, wk_native_sample, samples->len - 1));
        return;
    }
    bool in_kernel = !status->sees_kernel && thread->reading->cpu_ns > 2 * POLLING_ERROR_NS;
    thread->outcome = WK_STACK_WHOLE;
    thread->stack =
        marker(context, thread->native.runtime_stack, in_kernel ? "(kernel)" : "(not sampled)");
}

static uint32_t common_callers(const wk_stack_table *table, uint32_t first, uint32_t second) {
    while (first != second) {
        uint32_t *deeper = first > second ? &first : &second;
        *deeper = wk_stack_at(table, *deeper)->parent;
    }
    return first;
}

/* Time in the kernel lies between two ticks, so it is sure only of the callers that both saw. */
static void note_runtime_stack(wk_sampled_thread *thread, const wk_process_context *context,
                               const wk_stack_request *request) {
    const wk_stack_table *table = wk_recording_table(context->recording);
    uint32_t stack = request && request->outcome == WK_STACK_WHOLE
                         ? wk_plain_stack(table, request->stack)
                         : WK_ROOT_STACK;
    thread->native.kernel_caller = common_callers(table, stack, thread->native.runtime_stack);
    thread->native.runtime_stack = stack;
}

void wk_native_thread_look(wk_sampled_thread *thread, wk_process_context *context,
                           const wk_stack_request *request) {
    wk_native_status status = wk_native_status_of(context->native);
    if (request)
        note_runtime_stack(thread, context, request);
    if (thread->reading->state > WK_STATE_RUNNABLE)
        look_at_blocked(thread, context);
    else if (context->sampling->options.ptrace)
        look_by_stopping(thread, context);
    else if (status.refusal)
        look_without_samples(thread, context, request, status.refusal);
    else if (context->sampling->one_look)
        look_once(thread, context, &status);
    else if (thread->native.running_stack)
        take(thread, context,
             (wk_native_sample){thread->native.running_stack, .outcome = WK_STACK_WHOLE});
    else
        take_unknown(thread, context, "(not sampled)");
}

bool wk_native_thread_is_charged(const wk_process_context *context) {
    return context->native && !context->sampling->one_look &&
           !wk_native_status_of(context->native).refusal;
}

static void count_gap(const wk_track *track, wk_stack_outcome outcome, int64_t count) {
    wk_gap gap = {.thread = track->open.thread, .time_ns = wk_track_end_ns(track), .count = count};
    gap.cause = outcome == WK_STACK_TRUNCATED ? WK_GAP_TRUNCATED : WK_GAP_DROPPED;
    if (outcome != WK_STACK_WHOLE)
        wk_recording_add_gap(track->recording, &gap);
}

static int64_t sum_of(const GArray *samples) {
    int64_t cpu_ns = 0;
    for (guint i = 0; i < samples->len; i++)
        cpu_ns += g_array_index(samples, wk_native_sample, i).cpu_ns;
    return cpu_ns;
}

/* Returns the last stack, or 0 if there are no samples. */
static uint32_t charge_samples(wk_track *track, GArray *samples, int64_t until_ns,
                               uint32_t ticks_each) {
    int64_t start_ns = wk_track_end_ns(track), total_ns = sum_of(samples), done_ns = 0;
    double stretch = (double)MAX(until_ns - start_ns, 0) / (double)MAX(total_ns, 1);
    uint32_t stack = 0;
    for (guint i = 0; i < samples->len; i++) {
        const wk_native_sample *sample = &g_array_index(samples, wk_native_sample, i);
        stack = sample->outcome == WK_STACK_UNREADABLE
                    ? wk_naming_push_marker(track->naming, WK_ROOT_STACK, "(unreadable stack)")
                    : sample->stack;
        done_ns += sample->cpu_ns;
        wk_track_charge(track, stack, sample->cpu_ns,
                        start_ns + (int64_t)((double)done_ns * stretch), ticks_each);
        count_gap(track, sample->outcome, 1);
    }
    g_array_set_size(samples, 0);
    return stack;
}

/* What to make of CPU time that no sample stands for. */
static wk_native_sample explain(const wk_sampled_thread *thread, const wk_process_context *context,
                                const wk_native_status *status, int64_t cpu_ns) {
    wk_native_sample rest = {.outcome = WK_STACK_WHOLE, .cpu_ns = cpu_ns};
    bool before_events = !thread->native.was_charged && !status->covered_from_birth;
    bool is_late = thread->native.running_stack &&
                   thread->native.unexplained_ns <= MOST_LATE_PERIODS * status->period_ns;
    /* After a stall of Wick's own, the measure of a thread's time may be put right only later. */
    int64_t since_ns = thread->native.settled_ns;
    bool is_correction =
        thread->native.was_charged && cpu_ns > wk_now_ns() - since_ns + 2 * POLLING_ERROR_NS;
    if (status->lost_ns >= since_ns - (is_correction ? LATEST_CORRECTION_NS : 0))
        rest.outcome = WK_STACK_UNREADABLE;
    else if (before_events || is_correction || (status->sees_kernel && !is_late))
        rest.stack = marker(context, WK_ROOT_STACK, "(not sampled)");
    else if (status->sees_kernel)
        rest.stack = thread->native.running_stack;
    else
        rest.stack = marker(context, thread->native.kernel_caller, "(kernel)");
    return rest;
}

static void charge(wk_sampled_thread *thread, wk_process_context *context, int64_t until_ns,
                   bool is_last) {
    wk_native_status status = wk_native_status_of(context->native);
    wk_track *track = &thread->track;
    GArray *samples = wk_native_samples(context->native, thread->tid);
    int64_t rest_ns = track->owed_cpu_ns - sum_of(samples) - PENDING_PERIODS * status.period_ns -
                      (thread->reading->polled ? POLLING_ERROR_NS : 0);
    if (samples->len)
        thread->native.unexplained_ns = 0;
    /* If Wick was held up within this tick, the samples for that time have yet to be read. */
    bool is_stale = wk_now_ns() - status.drained_ns > 2 * (POLLING_ERROR_NS + status.period_ns);
    if (rest_ns >= status.period_ns && (!is_stale || is_last)) {
        thread->native.unexplained_ns += rest_ns;
        wk_native_sample rest = explain(thread, context, &status, rest_ns);
        if (rest.outcome == WK_STACK_UNREADABLE && rest_ns >= 2 * status.period_ns)
            count_gap(track, rest.outcome, rest_ns / status.period_ns - 1);
        g_array_prepend_val(samples, rest);
    }
    uint32_t stack = charge_samples(track, samples, until_ns, 0);
    if (stack)
        thread->native.running_stack = stack;
    if (stack && thread->reading->state <= WK_STATE_RUNNABLE)
        thread->stack = stack;
    thread->native.was_charged |= !is_stale;
    if (!is_stale)
        thread->native.settled_ns = thread->read_ns;
}

void wk_native_thread_charge(wk_sampled_thread *thread, wk_process_context *context,
                             int64_t until_ns) {
    charge(thread, context, until_ns, false);
}

void wk_native_thread_finish(wk_sampled_thread *thread, wk_process_context *context) {
    /* Polling cannot measure what a thread did after the last tick of its life. */
    int64_t unmeasured_ns =
        sum_of(wk_native_samples(context->native, thread->tid)) - thread->track.owed_cpu_ns;
    if (thread->reading->polled && thread->reading->ended && unmeasured_ns > 0) {
        wk_track_add_cpu(&thread->track, unmeasured_ns);
        context->accounted_cpu_ns += unmeasured_ns;
    }
    charge(thread, context, 0, true);
    uint32_t stack = thread->native.running_stack;
    wk_track_charge(&thread->track, stack ? stack : marker(context, WK_ROOT_STACK, "(not sampled)"),
                    INT64_MAX, 0, 0);
}

void wk_charge_unseen(wk_track *track, GArray *samples, int64_t cpu_ns, int64_t now_ns) {
    int64_t rest_ns = cpu_ns - sum_of(samples);
    wk_track_add_cpu(track, cpu_ns);
    wk_track_resume(track, now_ns - cpu_ns);
    charge_samples(track, samples, now_ns - MAX(rest_ns, 0), 1);
    wk_track_charge(track, wk_naming_push_marker(track->naming, WK_ROOT_STACK, "(not sampled)"),
                    INT64_MAX, rest_ns > 0 ? now_ns : 0, 0);
}
