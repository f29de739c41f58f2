/* Which threads a sampled process has, and the time of those that came and went unseen. */
#include <sys/stat.h>

#include "native_thread.h"
#include "process_parts.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* Less than this, unaccounted for, may just be the kernel's clocks being read at different times.
 */
#define LEAST_UNSEEN_CPU_NS (20 * WK_MILLISECOND)

bool wk_roster_add(wk_sampled_process *process, pid_t tid, bool from_birth, GError **error) {
    if (g_hash_table_contains(process->by_tid, GINT_TO_POINTER(tid)))
        return true;
    wk_sampled_thread *thread = wk_sampled_thread_new(&process->context, tid, from_birth, error);
    if (!thread)
        return false;
    g_ptr_array_add(process->threads, thread);
    g_hash_table_insert(process->by_tid, GINT_TO_POINTER(tid), thread);
    return true;
}

static void add_thread_or_warn(wk_sampled_process *process, pid_t tid, bool from_birth) {
    g_autoptr(GError) error = NULL;
    if (wk_roster_add(process, tid, from_birth, &error) || error->code == WK_ERROR_NOT_FOUND ||
        process->warned_of_unwatched_threads)
        return;
    g_autofree char *notice = g_strconcat("some threads are not sampled: ", error->message, NULL);
    wk_recording_add_notice(process->context.recording, notice);
    process->warned_of_unwatched_threads = true;
}

/* A thread that has reported its exit is still listed for a moment, or for good if it led. */
static bool is_exiting(pid_t tid) {
    wk_procfs_stat stat;
    return !wk_procfs_read_stat(tid, &stat, NULL) || stat.exiting;
}

void wk_roster_scan(wk_sampled_process *process, bool from_birth) {
    g_autoptr(GArray) tids = wk_procfs_threads(process->context.pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (!g_hash_table_contains(process->by_tid, GINT_TO_POINTER(tid)) && !is_exiting(tid))
            add_thread_or_warn(process, tid, from_birth);
    }
}

bool wk_roster_count_differs(const wk_sampled_process *process) {
    struct stat directory;
    return fstat(process->task_directory, &directory) == 0 &&
           directory.st_nlink != process->threads->len + 2;
}

void wk_roster_welcome_births(wk_sampled_process *process, GArray *children) {
    for (guint i = 0; i < process->births->len; i++) {
        wk_birth birth = g_array_index(process->births, wk_birth, i);
        if (birth.pid == process->context.pid)
            add_thread_or_warn(process, birth.tid, true);
        else
            g_array_append_val(children, birth.pid);
    }
    g_array_set_size(process->births, 0);
}

void wk_roster_account_for_unseen(wk_sampled_process *process, int64_t process_cpu_ns) {
    wk_process_context *context = &process->context;
    int64_t unseen_ns = process_cpu_ns - context->accounted_cpu_ns;
    for (guint i = 0; i < process->threads->len; i++) {
        const wk_sampled_thread *thread = process->threads->pdata[i];
        unseen_ns -= thread->shown ? 0 : thread->unshown_cpu_ns;
    }
    if (unseen_ns < LEAST_UNSEEN_CPU_NS)
        return;
    int64_t now_ns = wk_now_ns();
    if (!process->unseen.recording) {
        int64_t start_ns = MAX(now_ns - unseen_ns, 0);
        wk_thread row = {.process = context->process,
                         .name = "(short-lived threads)",
                         .start_ns = start_ns - start_ns % WK_MICROSECOND,
                         .end_ns = WK_NOT_ENDED};
        process->unseen = wk_track_begin(
            context->recording, wk_recording_add_thread(context->recording, &row), start_ns);
        process->unseen.naming = context->sampling->naming;
    }
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(wk_native_sample));
    if (context->native)
        wk_native_take_unseen(context->native, samples);
    wk_charge_unseen(&process->unseen, samples, unseen_ns, now_ns);
    wk_track_flush(&process->unseen, true);
    context->accounted_cpu_ns += unseen_ns;
}
