#include "wick/thread_stop.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tracee.h"
#include "wick/clock.h"
#include "wick/procfs.h"

#define PATIENCE_NS (20 * WK_MILLISECOND)

/* Polls, because collecting a stop with wait makes the kernel drop its signal if Wick then dies. */
static bool has_stopped(wk_thread_stop *stop) {
    siginfo_t cause;
    if (ptrace(PTRACE_GETSIGINFO, stop->tid, NULL, &cause) != 0)
        return false;
    stop->signal = cause.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : cause.si_signo;
    return true;
}

/* The status of Wick's own job is not for here. */
static bool has_ended(const wk_thread_stop *stop) {
    if (!wk_tracee_has_ended(stop->tid))
        return false;
    if (stop->tid != stop->pid || wk_procfs_status_number(stop->pid, "PPid") != getpid())
        wk_tracee_collect(stop->tid);
    return true;
}

static bool fail_seize(const wk_thread_stop *stop, int number, GError **error) {
    wk_procfs_stat stat;
    if (number == ESRCH || !wk_procfs_read_stat(stop->tid, &stat, NULL) || stat.exiting)
        return wk_fail_process(error, stop->pid, ESRCH);
    int64_t tracer = wk_procfs_status_number(stop->tid, "TracerPid");
    if (tracer > 0 && wk_procfs_status_number((pid_t)tracer, "Tgid") == getpid())
        return wk_fail(error, WK_ERROR_NOT_READY, "thread %d is slow to stop", stop->tid);
    if (tracer > 0)
        return wk_fail(error, WK_ERROR_PERMISSION,
                       "process %d is traced by process %d; detach that first", stop->pid,
                       (int)tracer);
    return wk_fail_process(error, stop->pid, number);
}

bool wk_thread_stop_begin(wk_thread_stop *stop, GArray *late, struct user_regs_struct *registers,
                          GError **error) {
    if (ptrace(PTRACE_SEIZE, stop->tid, NULL, NULL) != 0)
        return fail_seize(stop, errno, error);
    ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
    struct iovec vector = {registers, sizeof *registers};
    for (int64_t start_ns = wk_now_ns(), waited_ns = 0; waited_ns < PATIENCE_NS;
         waited_ns = wk_now_ns() - start_ns) {
        if (has_stopped(stop) &&
            ptrace(PTRACE_GETREGSET, stop->tid, (void *)NT_PRSTATUS, &vector) == 0)
            return true;
        if (has_ended(stop))
            return wk_fail_process(error, stop->pid, ESRCH);
        g_usleep(MAX(waited_ns / 8 / WK_MICROSECOND, 10));
    }
    g_array_append_vals(late, stop, 1);
    return wk_fail(error, WK_ERROR_NOT_READY, "thread %d is slow to stop", stop->tid);
}

void wk_thread_stop_end(const wk_thread_stop *stop) {
    ptrace(PTRACE_DETACH, stop->tid, NULL, (void *)(uintptr_t)stop->signal);
}

void wk_thread_stop_release_late(GArray *late) {
    for (guint i = late->len; i-- > 0;) {
        wk_thread_stop *stop = &g_array_index(late, wk_thread_stop, i);
        if (has_stopped(stop))
            wk_thread_stop_end(stop);
        else if (!has_ended(stop))
            continue;
        g_array_remove_index_fast(late, i);
    }
}
