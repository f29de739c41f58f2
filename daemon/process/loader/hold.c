#include "hold.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "../tracee.h"
#include "wick/clock.h"
#include "wick/memory.h"
#include "wick/procfs.h"

#define PATIENCE_NS (5 * WK_SECOND)

typedef enum {
    STOP_NONE, /* it is gone, or took too long */
    STOP_OURS,
    STOP_SYSCALL,
    STOP_SIGNAL,
    STOP_GROUP
} stop_kind;

static bool request(const wk_hold *hold, int what, uintptr_t data) {
    return ptrace(what, hold->tid, NULL, (void *)data) == 0;
}

static bool move_registers(const wk_hold *hold, int what, wk_registers *registers) {
    struct iovec vector = {registers, sizeof *registers};
    return ptrace(what, hold->tid, (void *)NT_PRSTATUS, &vector) == 0;
}

/* Polls, because collecting a stop with wait makes the kernel drop its signal if Wick then dies,
 * and could take the exit status of a job that is Wick's own child. */
static stop_kind await_stop(wk_hold *hold) {
    siginfo_t stop;
    for (int64_t start = wk_now_ns(); !request(hold, PTRACE_GETSIGINFO, (uintptr_t)&stop);) {
        int64_t waited = wk_now_ns() - start;
        if (wk_tracee_has_ended(hold->tid) || waited > PATIENCE_NS)
            return STOP_NONE;
        g_usleep(CLAMP(waited / 8 / WK_MICROSECOND, 10, 1000));
    }
    if (stop.si_code >> 8 == PTRACE_EVENT_STOP)
        return stop.si_signo == SIGTRAP ? STOP_OURS : STOP_GROUP;
    if (stop.si_signo == SIGTRAP && stop.si_code == (SIGTRAP | 0x80))
        return STOP_SYSCALL;
    hold->signal = stop.si_signo;
    return STOP_SIGNAL;
}

static bool fail_stop(const wk_hold *hold, stop_kind stop, GError **error) {
    if (stop == STOP_NONE && !wk_tracee_has_ended(hold->tid))
        return wk_host_refuse(hold->host, error, WK_ERROR_FAILED,
                              "thread %d does not respond; try again when it does", hold->tid);
    return wk_host_refuse(hold->host, error, WK_ERROR_NOT_READY,
                          "its threads kept ending or receiving signals; try again");
}

static bool fail_seize(const wk_hold *hold, int number, GError **error) {
    wk_procfs_stat stat;
    if (number == ESRCH || !wk_procfs_read_stat(hold->tid, &stat, NULL) || stat.exiting ||
        wk_procfs_status_number(hold->tid, "TracerPid") > 0)
        return wk_host_refuse(hold->host, error, WK_ERROR_NOT_READY,
                              "its threads kept ending, or are being traced; try again");
    return wk_fail_process(error, hold->host->pid, number);
}

bool wk_hold_begin(wk_hold *hold, const wk_host *host, const wk_candidate *candidate,
                   GError **error) {
    *hold = (wk_hold){.host = host, .tid = candidate->tid};
    /* Without the option, a tracer that dies at a system call stop leaves a SIGTRAP behind. */
    if (!request(hold, PTRACE_SEIZE, PTRACE_O_TRACESYSGOOD))
        return fail_seize(hold, errno, error);
    hold->is_traced = true;
    request(hold, PTRACE_INTERRUPT, 0);
    stop_kind stop = await_stop(hold);
    if (stop == STOP_NONE || !move_registers(hold, PTRACE_GETREGSET, &hold->registers))
        return fail_stop(hold, STOP_NONE, error);
    if (!wk_host_is_unchanged(host))
        return wk_host_refuse(host, error, WK_ERROR_NOT_READY, "it has ended or called exec");
    if (wk_candidate_conceal(host, candidate, &hold->registers))
        move_registers(hold, PTRACE_SETREGSET, &hold->registers);
    hold->is_own = stop == STOP_OURS;
    return hold->is_own || fail_stop(hold, stop, error);
}

void wk_hold_end(wk_hold *hold) {
    if (hold->is_traced)
        request(hold, PTRACE_DETACH, hold->signal);
    hold->is_traced = false;
}

void wk_hold_repeat_sleep(wk_hold *hold) {
    wk_syscall call = wk_cpu_syscall(&hold->registers);
    if (call.number < 0 || call.result != WK_RESTART_WITH_TIME_LEFT)
        return;
    call.result = WK_RESTART_UNLESS_HANDLED;
    wk_cpu_set_syscall(&hold->registers, &call);
    move_registers(hold, PTRACE_SETREGSET, &hold->registers);
}

/* All but the C library's own signals. Its setuid waits for every thread to handle one of those,
 * with a lock that pthread_create needs. */
static uint64_t signals_to_block(const wk_host *host) {
    uint64_t from_32 = host->is_glibc ? 3 : 7;
    return ~(from_32 << 31);
}

/* Resumes the thread until it is about to make the stub's last system call. */
static stop_kind run_stub(wk_hold *hold, const wk_remote_call *call) {
    uint64_t last = hold->host->stub + wk_cpu_stub().called;
    for (;;) {
        request(hold, PTRACE_SYSCALL, hold->signal);
        hold->signal = 0;
        stop_kind stop = await_stop(hold);
        wk_registers now;
        if (stop == STOP_NONE || !move_registers(hold, PTRACE_GETREGSET, &now))
            return STOP_NONE;
        if (stop == STOP_GROUP)
            return stop;
        if (stop == STOP_SYSCALL && wk_cpu_pc(&now) == last)
            return stop;
        if (stop == STOP_SYSCALL && call->at_syscall)
            call->at_syscall(call->context);
    }
}

bool wk_hold_call(wk_hold *hold, const wk_remote_call *call, long *result, GError **error) {
    wk_registers diverted = hold->registers;
    uint64_t result_address = 0, blocked = signals_to_block(hold->host);
    if (!hold->is_own ||
        !wk_cpu_divert_to_call(hold->tid, &diverted, hold->host->stub, call->function,
                               call->arguments, blocked, &result_address) ||
        !move_registers(hold, PTRACE_SETREGSET, &diverted))
        return wk_host_refuse(hold->host, error, WK_ERROR_NOT_READY,
                              "no thread could be borrowed; try again");
    hold->is_own = false;
    /* The stub blocks them too, but a signal that is already waiting would come first. */
    ptrace(PTRACE_SETSIGMASK, hold->tid, (void *)sizeof blocked, &blocked);
    stop_kind stop = run_stub(hold, call);
    if (stop != STOP_SYSCALL || !wk_memory_read(hold->tid, result_address, result, sizeof *result))
        return fail_stop(hold, stop, error);
    /* The stub would finish by itself. Going back to the very stop that it started from lets the
     * kernel decide whether a signal that came meanwhile interrupts the job's system call. */
    request(hold, PTRACE_INTERRUPT, 0);
    request(hold, PTRACE_CONT, 0);
    stop = await_stop(hold);
    if (stop == STOP_NONE || !move_registers(hold, PTRACE_SETREGSET, &hold->registers))
        return fail_stop(hold, STOP_NONE, error);
    hold->is_own = stop == STOP_OURS;
    return true;
}
