/* Which processes are covered, and who has charge of their samples. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "model.h"
#include "wick/clock.h"
#include "wick/thread_stop.h"

static void free_thread(void *data) {
    native_thread *thread = data;
    g_array_unref(thread->samples);
    g_array_unref(thread->last_frames);
    g_free(thread->events);
    g_free(thread);
}

native_thread *native_thread_of(wk_native_process *process, pid_t tid) {
    native_thread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
    if (thread)
        return thread;
    thread = g_new(native_thread, 1);
    *thread = (native_thread){.samples = g_array_new(false, false, sizeof(wk_native_sample)),
                              .last_frames = g_array_new(false, false, sizeof(wk_native_frame)),
                              .on_core_ns = NATIVE_OFF_CORE};
    g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
    process->live_threads++;
    return thread;
}

void native_end_thread(wk_native_process *process, pid_t tid) {
    native_thread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
    if (!thread || thread->ended)
        return;
    thread->ended = true;
    process->live_threads--;
    if (!thread->asked_about && !thread->samples->len)
        g_hash_table_remove(process->threads, GINT_TO_POINTER(tid));
}

static void free_process(wk_native_process *process) {
    native_leave_family(process);
    wk_address_space_free(process->space);
    g_hash_table_unref(process->threads);
    g_clear_error(&process->refusal);
    g_free(process);
}

static void report_brief(wk_native_process *process) {
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(wk_native_sample));
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (native_thread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);)
        g_array_append_vals(samples, thread->samples->data, thread->samples->len);
    wk_brief_process brief = {process->pid, process->name, process->status.cpu_ns, samples};
    const wk_native_options *options = &process->native->options;
    /* Without switch records, the samples are all that is known of its time. */
    for (guint i = 0; !process->status.cpu_ns && i < samples->len; i++)
        brief.cpu_ns += g_array_index(samples, wk_native_sample, i).cpu_ns;
    options->on_brief(&brief, options->data);
}

void native_unlist(wk_native_process *process) {
    g_hash_table_remove(process->native->by_pid, GINT_TO_POINTER(process->pid));
    process->listed = false;
    if (process->claimed)
        return;
    if (!process->ignored)
        report_brief(process);
    free_process(process);
}

wk_native_process *native_find(const wk_native *native, pid_t pid) {
    return g_hash_table_lookup(native->by_pid, GINT_TO_POINTER(pid));
}

wk_native_process *native_add_process(wk_native *native, pid_t pid, wk_address_space *space) {
    wk_native_process *process = native_find(native, pid);
    if (process)
        native_unlist(process);
    process = g_new(wk_native_process, 1);
    *process = (wk_native_process){
        .native = native,
        .pid = pid,
        .listed = true,
        .space = space,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
        .status.lost_ns = INT64_MIN,
    };
    g_hash_table_insert(native->by_pid, GINT_TO_POINTER(pid), process);
    return process;
}

wk_native *wk_native_new(wk_naming *naming, const wk_native_options *options) {
    wk_native *native = g_new(wk_native, 1);
    *native = (wk_native){
        .naming = naming,
        .options = *options,
        .by_pid = g_hash_table_new(NULL, NULL),
        .late_stops = g_array_new(false, false, sizeof(wk_thread_stop)),
        .frames = g_new(wk_native_frame, NATIVE_DEEPEST_STACK),
        .period_ns = options->period_ns,
        .lost_ns = INT64_MIN,
    };
    return native;
}

void wk_native_free(wk_native *native) {
    g_autoptr(GList) all = g_hash_table_get_values(native->by_pid);
    for (GList *each = all; each; each = each->next)
        native_unlist(each->data);
    wk_thread_stop_release_late(native->late_stops);
    g_clear_pointer(&native->stream, wk_perf_stream_free);
    g_clear_error(&native->refusal);
    g_hash_table_unref(native->by_pid);
    g_queue_clear(&native->newborns);
    g_array_unref(native->late_stops);
    g_free(native->frames);
    g_free(native);
}

void wk_native_audit(wk_native *native, int64_t now_ns) {
    g_autoptr(GList) all =
        native->may_have_missed_exits ? g_hash_table_get_values(native->by_pid) : NULL;
    for (GList *each = all; each; each = each->next) {
        wk_native_process *process = each->data;
        if (kill(process->pid, 0) != 0 && errno == ESRCH)
            native_unlist(process);
    }
    native->may_have_missed_exits = false;
    native_regroup(native, now_ns);
}

static wk_native_process *follow(wk_native *native, pid_t pid) {
    wk_native_catch_up(native);
    wk_native_process *process = native_find(native, pid);
    if (!process) {
        wk_procfs_stat stat;
        wk_address_space *space =
            wk_procfs_read_stat(wk_procfs_live_thread(pid), &stat, NULL) && !stat.exiting
                ? wk_address_space_new(pid, NULL)
                : NULL;
        if (!space)
            return NULL;
        process = native_add_process(native, pid, space);
        g_strlcpy(process->name, stat.comm, sizeof process->name);
        process->runs_wick = stat.only_forked && stat.parent == getpid();
    }
    process->followed = true;
    process->ignored = false;
    if (!process->family && !process->refusal)
        native_cover(process, !native->options.no_children);
    return process;
}

bool wk_native_follow(wk_native *native, pid_t pid) {
    return follow(native, pid) != NULL;
}

void wk_native_ignore(wk_native *native, pid_t pid) {
    wk_native_catch_up(native);
    wk_native_process *process = native_find(native, pid);
    if (!process || process->claimed)
        return;
    process->followed = process->ignored = true;
    if (g_hash_table_size(native->by_pid) == 1)
        native_unlist(process);
}

void wk_native_forget(wk_native *native, pid_t pid, bool descendants) {
    wk_native_catch_up(native);
    wk_native_process *process = native_find(native, pid);
    if (process)
        native_unlist(process);
    g_autoptr(GList) all = descendants ? g_hash_table_get_values(native->by_pid) : NULL;
    for (GList *each = all; each; each = each->next) {
        process = each->data;
        if (!process->followed && process->ancestor == pid)
            native_unlist(process);
    }
}

bool wk_native_is_newborn(const wk_native *native, pid_t pid) {
    const wk_native_process *process = native_find(native, pid);
    return process && !process->followed;
}

int64_t wk_native_oldest_newborn_ns(wk_native *native) {
    for (; native->newborns.length; g_queue_pop_head(&native->newborns)) {
        pid_t pid = GPOINTER_TO_INT(g_queue_peek_head(&native->newborns));
        if (wk_native_is_newborn(native, pid))
            return native_find(native, pid)->born_ns;
    }
    return INT64_MAX;
}

pid_t wk_native_take_newborn(wk_native *native, pid_t *ancestor) {
    wk_native_process *process =
        native_find(native, GPOINTER_TO_INT(g_queue_pop_head(&native->newborns)));
    process->followed = true;
    *ancestor = process->ancestor;
    return process->pid;
}

static void drop_samples(wk_native_process *process) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (native_thread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);)
        g_array_set_size(thread->samples, 0);
}

wk_native_process *wk_native_claim(wk_native *native, pid_t pid, wk_stack_mixer *mixer,
                                   void *data) {
    wk_native_process *process = follow(native, pid);
    if (!process)
        return NULL;
    process->claimed = true;
    process->runs_wick = false;
    process->mixer = mixer;
    process->mixer_data = data;
    if (mixer) /* they lack the runtime's frames */
        drop_samples(process);
    process->status.covered_from_birth &= !mixer;
    return process;
}

void wk_native_release(wk_native_process *process) {
    process->claimed = false;
    process->ignored = true;
    process->mixer = NULL;
    process->status.cpu_ns = 0;
    drop_samples(process);
    if (!process->listed)
        free_process(process);
}

wk_native_status wk_native_status_of(const wk_native_process *process) {
    const wk_native *native = process->native;
    wk_native_status status = process->status;
    status.refusal = process->refusal;
    status.sees_kernel = native->stream && wk_perf_stream_sees_kernel(native->stream);
    status.drained_ns = native->drained_ns;
    status.lost_ns = MAX(status.lost_ns, native->lost_ns);
    status.period_ns = MAX(native->period_ns, native->options.period_ns) * 11 / 10;
    return status;
}

GArray *wk_native_samples(wk_native_process *process, pid_t tid) {
    native_thread *thread = native_thread_of(process, tid);
    thread->asked_about = true;
    return thread->samples;
}

void wk_native_forget_thread(wk_native_process *process, pid_t tid, bool unseen) {
    native_end_thread(process, tid);
    if (!unseen)
        g_hash_table_remove(process->threads, GINT_TO_POINTER(tid));
}

void wk_native_take_unseen(wk_native_process *process, GArray *samples) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (native_thread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);) {
        if (!thread->ended || thread->asked_about)
            continue;
        g_array_append_vals(samples, thread->samples->data, thread->samples->len);
        g_hash_table_iter_remove(&each);
    }
}
