/* One tick of a sampled process, and the audit that comes a few times a second. */
#include "process_parts.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* When polling, so many threads that have long been asleep are looked at in each tick. */
enum {
    SLEEPERS_PER_TICK = 4
};

/* Looking for new names in turns keeps an audit of many threads from delaying a tick. */
enum {
    NAME_LOOKUPS_PER_AUDIT = 32
};

/* Decides which threads this tick reads; the others just get one more tick of what they had. */
static void read_threads(wk_sampled_process *process, const wk_tick *tick) {
    const wk_attachment *attachment = &process->context.attachment;
    const wk_sampler_operations *sampler = attachment->runtime->sampler;
    pid_t likely = process->polls && sampler->likely_running
                       ? sampler->likely_running(attachment->session)
                       : 0;
    uint32_t count = process->threads->len, turn = process->ticks++ * SLEEPERS_PER_TICK;
    process->polls = false;
    for (uint32_t i = 0; i < count; i++) {
        wk_sampled_thread *thread = process->threads->pdata[i];
        bool skip = wk_thread_watch_is_unchanged(thread->watch, tick->now_ns);
        if (!skip && !process->reads_all && wk_thread_watch_can_wait(thread->watch, tick->now_ns)) {
            process->polls = true;
            skip = (i + count - turn % count) % count >= SLEEPERS_PER_TICK &&
                   thread->inner_tid != likely;
        }
        if (skip && !process->pause_has_changed &&
            (thread->outcome == WK_STACK_WHOLE || thread->outcome == WK_STACK_ABSENT)) {
            if (thread->shown)
                wk_track_repeat(&thread->track, tick->now_ns, 1);
            thread->read_ns = tick->now_ns;
            continue;
        }
        g_ptr_array_add(process->read_now, thread);
        if (wk_sampled_thread_read(thread, tick) && sampler->read_stacks) {
            wk_stack_request request = {.inner_tid = thread->inner_tid,
                                        .at_rest = thread->reading->at_rest,
                                        .state = thread->reading->state};
            g_array_append_val(process->requests, request);
        }
    }
    process->pause_has_changed = false;
}

/* Returns false if the memory that was read is no longer the runtime's. */
static bool read_stacks(wk_sampled_process *process) {
    const wk_attachment *attachment = &process->context.attachment;
    wk_stack_request *requests = (wk_stack_request *)process->requests->data;
    bool doubtful = false;
    if (process->context.native && wk_native_status_of(process->context.native).replaced)
        return false;
    if (process->requests->len && !attachment->runtime->sampler->read_stacks(
                                      attachment->session, requests, process->requests->len))
        return false;
    for (guint i = 0; i < process->requests->len; i++)
        doubtful |= requests[i].outcome != WK_STACK_WHOLE;
    for (guint i = 0; i < process->read_now->len; i++)
        doubtful |= ((wk_sampled_thread *)process->read_now->pdata[i])->reading->executed;
    return !doubtful || wk_has_same_address_space(process);
}

static void record_threads(wk_sampled_process *process, int64_t now_ns) {
    const wk_stack_request *requests = (const wk_stack_request *)process->requests->data;
    for (guint i = 0, next = 0; i < process->read_now->len; i++) {
        wk_sampled_thread *thread = process->read_now->pdata[i];
        bool has_stack =
            next < process->requests->len && requests[next].inner_tid == thread->inner_tid;
        wk_sampled_thread_record(thread, &process->context, has_stack ? &requests[next++] : NULL,
                                 now_ns);
        wk_task_rows_note_thread(process->tasks, thread, has_stack);
        if (thread->reading->ended) {
            g_hash_table_remove(process->by_tid, GINT_TO_POINTER(thread->tid));
            g_ptr_array_remove(process->threads, thread);
            wk_sampled_thread_finish(thread, &process->context, thread->reading->end_ns);
        }
    }
}

static bool any_read_by_polling(const wk_sampled_process *process) {
    for (guint i = 0; i < process->read_now->len; i++) {
        const wk_sampled_thread *thread = process->read_now->pdata[i];
        if (thread->reading->polled)
            return true;
    }
    return false;
}

bool wk_sampled_process_tick(wk_sampled_process *process, const wk_tick *tick, int64_t period_ns,
                             GArray *children) {
    if (process->context.delivery && !wk_delivery_tick(process->context.delivery))
        return false;
    wk_tick own_tick = *tick;
    own_tick.births = process->births;
    process->context.period_ns = period_ns;
    g_ptr_array_set_size(process->read_now, 0);
    g_array_set_size(process->requests, 0);
    /* Read before the threads are, so that it is never ahead of them. */
    int64_t process_cpu_ns = 0;
    bool compares = process->reads_all && !process->context.thread_glob &&
                    wk_read_process_cpu(process, &process_cpu_ns);
    read_threads(process, &own_tick);
    if (!read_stacks(process))
        return false;
    bool births_unknown = any_read_by_polling(process);
    record_threads(process, tick->now_ns);
    wk_task_rows_tick(process->tasks, tick->now_ns);
    for (guint i = 0; process->reads_all && i < process->threads->len; i++)
        wk_sampled_thread_correct(process->threads->pdata[i], &process->context);
    process->reads_all = false;
    if (compares)
        wk_roster_account_for_unseen(process, process_cpu_ns);
    wk_roster_welcome_births(process, children);
    if (!process->threads->len || (births_unknown && wk_roster_count_differs(process)))
        wk_roster_scan(process, true);
    return process->threads->len > 0;
}

bool wk_sampled_process_audit(wk_sampled_process *process, GArray *children) {
    if (!wk_has_same_address_space(process))
        return false;
    pid_t pid = process->context.pid;
    process->context.name_lookups_left = NAME_LOOKUPS_PER_AUDIT;
    guint count = process->threads->len, first = process->audits++ * NAME_LOOKUPS_PER_AUDIT;
    for (guint turn = 0; turn < count; turn++) {
        guint i = (first + turn) % count;
        wk_sampled_thread *thread = process->threads->pdata[i];
        /* The first thread inherits the children of those that end. */
        if (i == 0 || thread->may_have_forked)
            wk_procfs_add_children(pid, thread->tid, children);
        wk_sampled_thread_audit(thread, &process->context, wk_now_ns());
    }
    if (wk_roster_count_differs(process))
        wk_roster_scan(process, true);
    if (process->context.native && process->context.thread_glob) { /* they have no name to match */
        g_autoptr(GArray) samples = g_array_new(false, false, sizeof(wk_native_sample));
        wk_native_take_unseen(process->context.native, samples);
    }
    process->reads_all = true;
    return true;
}
