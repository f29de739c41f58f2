#include "wick/start_gate.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "hold.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/procfs.h"

#define TRACING_NS (5 * WK_SECOND)

enum {
    MOST_STOPS = 20000,
    SLEEP_MS = 5000,
    SLEEP_FRAME_BYTES = 512 /* the C library's poll goes no deeper into the stack */
};

struct wk_start_gate {
    pid_t pid;
    wk_gate_verdict (*judge)(pid_t pid);
    GThread *tracer;
    GAsyncQueue *seized;
    bool may_have_new_code;
    wk_host host;
    uint64_t sleep_stack; /* where the sleep's frames begin; 0 if it is not asleep */
    int64_t sleep_ends_ns;
};

static bool request(const wk_start_gate *gate, int what, uintptr_t data) {
    return ptrace(what, gate->pid, NULL, data) == 0;
}

static bool move_registers(const wk_start_gate *gate, int what, wk_registers *registers) {
    struct iovec vector = {registers, sizeof *registers};
    return ptrace(what, gate->pid, (uintptr_t)NT_PRSTATUS, &vector) == 0;
}

static bool has_ended(const wk_start_gate *gate) {
    wk_procfs_stat stat;
    return !wk_procfs_read_stat(gate->pid, &stat, NULL) || stat.exiting;
}

/* Polls, since the job's parent is waiting for it too and may take the report of a stop. */
static bool await_stop(const wk_start_gate *gate, int64_t until_ns, siginfo_t *stop) {
    for (int64_t start_ns = wk_now_ns(); !request(gate, PTRACE_GETSIGINFO, (uintptr_t)stop);) {
        int64_t waited_us = (wk_now_ns() - start_ns) / WK_MICROSECOND;
        if (wk_now_ns() > until_ns || (waited_us > 1000 && has_ended(gate)))
            return false;
        g_usleep((gulong)CLAMP(waited_us / 8, 10, 1000));
    }
    return true;
}

/* A program that is traced does not get the rights that its file carries. */
static bool gains_rights(const wk_start_gate *gate, uint64_t path_address) {
    g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", gate->pid);
    wk_autoclose int memory = open(memory_path, O_RDONLY | O_CLOEXEC);
    char name[PATH_MAX + 1] = {0};
    if (memory < 0 || pread(memory, name, PATH_MAX, (off_t)path_address) <= 0)
        return true;
    g_autofree char *path =
        g_strdup_printf("/proc/%d/%s/%s", gate->pid, name[0] == '/' ? "root" : "cwd", name);
    struct stat file;
    return stat(path, &file) == 0 && (file.st_mode & (S_ISUID | S_ISGID) ||
                                      getxattr(path, "security.capability", NULL, 0) > 0);
}

/* The stub that makes the call restores the registers by itself. */
static void send_to_sleep(wk_start_gate *gate, wk_registers *registers) {
    wk_host *host = &gate->host;
    if (!wk_host_open(host, gate->pid, NULL) || !wk_host_survey(host, NULL) ||
        !wk_host_place_stub(host, NULL))
        return;
    uint64_t function = wk_image_export(&host->libc.image, "poll"), result = 0;
    const uint64_t arguments[7] = {0, 0, SLEEP_MS};
    /* A signal is as good a reason to go on as any. */
    if (function &&
        wk_cpu_divert_to_call(gate->pid, registers, host->stub, function, arguments, 0, &result) &&
        move_registers(gate, PTRACE_SETREGSET, registers)) {
        gate->sleep_stack = wk_cpu_sp(registers);
        gate->sleep_ends_ns = wk_now_ns() + SLEEP_MS * WK_MILLISECOND;
    }
}

/* Returns false when the tracing is over. */
static bool pass_syscall(wk_start_gate *gate) {
    wk_registers registers;
    if (!move_registers(gate, PTRACE_GETREGSET, &registers))
        return false;
    wk_syscall call = wk_cpu_syscall(&registers);
    long number = wk_cpu_generic_syscall(call.number);
    if (call.result == -ENOSYS) /* it has yet to be made */
        return number != SYS_execveat && number != SYS_ptrace &&
               (number != SYS_execve || !gains_rights(gate, call.arguments[0]));
    gate->may_have_new_code |= number == SYS_execve || number == SYS_mprotect;
    /* The C library holds none of its locks in these. */
    if (!gate->may_have_new_code ||
        (number != SYS_openat && number != SYS_newfstatat && number != SYS_statx))
        return true;
    wk_gate_verdict verdict = gate->judge(gate->pid);
    gate->may_have_new_code = verdict == WK_GATE_NOT_YET;
    if (verdict == WK_GATE_HOLD)
        send_to_sleep(gate, &registers);
    return verdict != WK_GATE_HOLD && verdict != WK_GATE_NEVER;
}

/* If the job is running when this gives up, the end of the thread lets it go. */
static void *trace(void *data) {
    wk_start_gate *gate = data;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_TIMERSLACK, 1);
    int64_t until_ns = wk_now_ns() + TRACING_NS;
    siginfo_t stop;
    bool goes_on =
        request(gate, PTRACE_SEIZE, PTRACE_O_TRACESYSGOOD) && request(gate, PTRACE_INTERRUPT, 0);
    g_async_queue_push(gate->seized, gate);
    for (int stops = 1; goes_on && await_stop(gate, until_ns, &stop); stops++) {
        bool is_event = stop.si_code >> 8 == PTRACE_EVENT_STOP;
        bool is_syscall = stop.si_signo == SIGTRAP && stop.si_code == (SIGTRAP | 0x80);
        goes_on = is_syscall ? pass_syscall(gate) : !is_event || stop.si_signo == SIGTRAP;
        goes_on = goes_on && stops < MOST_STOPS && wk_now_ns() < until_ns;
        request(gate, goes_on ? PTRACE_SYSCALL : PTRACE_DETACH,
                is_event || is_syscall ? 0 : (uintptr_t)stop.si_signo);
    }
    return NULL;
}

wk_start_gate *wk_start_gate_new(pid_t pid, wk_gate_verdict (*judge)(pid_t pid)) {
    wk_start_gate *gate = g_new(wk_start_gate, 1);
    *gate = (wk_start_gate){.pid = pid, .judge = judge, .seized = g_async_queue_new()};
    gate->tracer = g_thread_try_new("wick-gate", trace, gate, NULL);
    if (gate->tracer)
        g_async_queue_pop(gate->seized);
    return gate;
}

void wk_start_gate_wait(wk_start_gate *gate) {
    g_clear_pointer(&gate->tracer, g_thread_join);
}

/* Makes the sleep return as though its time were up. False if it is worth trying again. */
static bool wake(const wk_start_gate *gate) {
    wk_candidate candidate = wk_candidate_observe(&gate->host, gate->pid);
    if (candidate.fitness != WK_THREAD_RESTARTS)
        return candidate.fitness != WK_THREAD_RUNNING;
    g_auto(wk_hold) hold = {0};
    if (!wk_hold_begin(&hold, &gate->host, &candidate, NULL))
        return true;
    wk_syscall call = wk_cpu_syscall(&hold.registers);
    if (gate->sleep_stack - wk_cpu_sp(&hold.registers) > SLEEP_FRAME_BYTES || call.arguments[0] ||
        call.arguments[1] || call.arguments[2] != SLEEP_MS)
        return true;
    if (call.result != WK_RESTART_WITH_TIME_LEFT)
        return false;
    call.result = 0;
    wk_cpu_set_syscall(&hold.registers, &call);
    return move_registers(gate, PTRACE_SETREGSET, &hold.registers);
}

static void *wake_in_time(void *data) {
    const wk_start_gate *gate = data;
    while (wk_now_ns() < gate->sleep_ends_ns && !wake(gate))
        g_usleep(200);
    return NULL;
}

void wk_start_gate_open(wk_start_gate *gate) {
    wk_start_gate_wait(gate);
    GThread *waker =
        gate->sleep_stack ? g_thread_try_new("wick-gate", wake_in_time, gate, NULL) : NULL;
    if (waker)
        g_thread_join(waker);
    if (gate->host.pid)
        wk_host_close(&gate->host);
    g_async_queue_unref(gate->seized);
    g_free(gate);
}
