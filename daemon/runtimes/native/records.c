/* Takes in what the kernel reports. */
#include "model.h"
#include "wick/clock.h"
#include "wick/thread_stop.h"

/* A process that nobody claims is soon reported, or followed. This is for one that is neither. */
enum {
    MOST_KEPT_SAMPLES = 1 << 16
};

enum {
    SAMPLES_PER_CLOCK_READ = 8
};

#define LONGEST_DRAIN_NS (20 * WK_MILLISECOND)

/* Samples may come faster than they can be unwound. Ticks must go on, or the rate cannot adapt. */
static bool has_time_to_unwind(wk_native *native) {
    if (++native->unwound == SAMPLES_PER_CLOCK_READ)
        native->drain_cpu_ns = wk_thread_cpu_ns();
    else if (native->unwound % SAMPLES_PER_CLOCK_READ == 0)
        native->drain_is_overdue = wk_thread_cpu_ns() - native->drain_cpu_ns > LONGEST_DRAIN_NS;
    return !native->drain_is_overdue;
}

static void take_sample(wk_native_process *process, const wk_perf_record *record) {
    wk_native *native = process->native;
    const wk_perf_sample *sample = &record->sample;
    native_thread *thread = native_thread_of(process, record->tid);
    if (!thread->events)
        thread->events = g_new0(uint64_t, wk_perf_stream_cores(native->stream));
    thread->events[sample->core] = MAX(thread->events[sample->core], sample->event);
    if (thread->events[sample->core] != sample->event || thread->samples->len >= MOST_KEPT_SAMPLES)
        return;
    thread->unsampled_ns += sample->period_ns;
    if (thread->unsampled_ns + sample->period_ns / 2 < native->period_ns)
        return;
    wk_native_sample unwound =
        has_time_to_unwind(native)
            ? native_unwind_sample(process, record->tid, sample, record->time_ns)
            : (wk_native_sample){.outcome = WK_STACK_UNREADABLE};
    unwound.cpu_ns = thread->unsampled_ns;
    thread->unsampled_ns = 0;
    g_array_append_val(thread->samples, unwound);
}

static void take_fork(wk_native *native, const wk_perf_record *record) {
    const wk_native_process *parent = native_find(native, record->parent);
    const wk_native_process *known = native_find(native, record->pid);
    /* Two events may report one fork, and the child may have been found in /proc before. */
    bool is_known = known && known->live_threads;
    if (!parent || !parent->family || is_known || native->options.no_children)
        return;
    wk_native_process *child = native_add_process(
        native, record->pid, wk_address_space_after_fork(parent->space, record->pid));
    child->family = g_rc_box_acquire(parent->family);
    child->ancestor = parent->followed ? parent->pid : parent->ancestor;
    child->born_ns = record->time_ns;
    child->status.covered_from_birth = true;
    g_strlcpy(child->name, parent->name, sizeof child->name);
    native_thread_of(child, record->tid);
    g_queue_push_tail(&native->newborns, GINT_TO_POINTER(record->pid));
}

/* Whoever has claimed the old program keeps it, and the new one starts unclaimed. */
static wk_native_process *succeed(wk_native_process *old, wk_address_space *space,
                                  int64_t time_ns) {
    native_family *family = g_steal_pointer(&old->family);
    old->status.replaced = true;
    wk_native_process *process = native_add_process(old->native, old->pid, space);
    process->family = family;
    process->followed = process->status.covered_from_birth = true;
    native_thread_of(process, process->pid)->on_core_ns =
        family && family->reports_switches ? time_ns : NATIVE_OFF_CORE;
    return process;
}

/* What an unclaimed process did before its exec counts for the program that it becomes. */
static void take_exec(wk_native_process *process, const wk_perf_record *record) {
    wk_address_space *space = wk_address_space_after_exec(process->space, process->pid);
    if (process->claimed || process->ignored) {
        process = succeed(process, space, record->time_ns);
    } else {
        wk_address_space_free(process->space);
        process->space = space;
        process->runs_wick = false;
        process->status.covered_from_birth = true;
    }
    g_strlcpy(process->name, record->name, sizeof process->name);
}

/* Only the time before a claim matters, since a thread watch measures the rest. */
static void take_switch(wk_native_process *process, const wk_perf_record *record) {
    process->switches += record->kind == WK_PERF_SWITCH_IN;
    native_thread *thread =
        process->claimed || process->ignored
            ? NULL
            : g_hash_table_lookup(process->threads, GINT_TO_POINTER(record->tid));
    if (!thread)
        return;
    if (record->kind != WK_PERF_SWITCH_IN && thread->on_core_ns != NATIVE_OFF_CORE)
        process->status.cpu_ns += record->time_ns - thread->on_core_ns;
    thread->on_core_ns = record->kind == WK_PERF_SWITCH_IN ? record->time_ns : NATIVE_OFF_CORE;
}

static void take_record(wk_native *native, const wk_perf_record *record) {
    if (record->kind == WK_PERF_BIRTH && record->pid != record->parent) {
        take_fork(native, record);
        return;
    }
    wk_native_process *process = native_find(native, record->pid);
    if (!process)
        return;
    switch (record->kind) {
    case WK_PERF_SAMPLE:
        if (!process->ignored && !process->runs_wick)
            take_sample(process, record);
        break;
    case WK_PERF_BIRTH:
        native_thread_of(process, record->tid);
        break;
    case WK_PERF_EXEC:
        take_exec(process, record);
        break;
    case WK_PERF_MAPPING:
        wk_address_space_add(process->space, &record->mapping);
        process->status.mappings_seen += record->mapping.inode != 0;
        break;
    case WK_PERF_EXIT:
        take_switch(process, record);
        native_end_thread(process, record->tid);
        if (!process->live_threads && !process->claimed)
            native_unlist(process);
        break;
    case WK_PERF_SWITCH_IN:
    case WK_PERF_SWITCH_OUT:
        take_switch(process, record);
        break;
    }
}

int wk_native_descriptor(const wk_native *native) {
    return native->stream && g_hash_table_size(native->by_pid)
               ? wk_perf_stream_descriptor(native->stream)
               : -1;
}

void wk_native_drain(wk_native *native, int64_t now_ns, int64_t period_ns) {
    native->period_ns = period_ns;
    native->drained_ns = now_ns;
    wk_thread_stop_release_late(native->late_stops);
    if (!native->stream)
        return;
    if (!wk_perf_stream_begin(native->stream, now_ns)) {
        native->lost_ns = now_ns;
        native->may_have_missed_exits = true;
    }
    native->unwound = 0;
    native->drain_is_overdue = false;
    for (wk_perf_record record; wk_perf_stream_next(native->stream, &record);)
        take_record(native, &record);
}

void wk_native_catch_up(wk_native *native) {
    wk_native_drain(native, wk_now_ns(), native->period_ns);
}
