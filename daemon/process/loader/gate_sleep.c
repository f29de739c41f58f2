#include "gate_sleep.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "hold.h"
#include "wick/clock.h"

enum {
    SLEEP_MS = 30000, /* enough to load an agent on a busy machine */
    FRAME_BYTES = 512 /* the C library's poll goes no deeper into the stack */
};

struct wk_gate_sleep {
    wk_host host;
    uint64_t stack; /* where its frames begin */
    int64_t ends_ns;
};

static bool set_registers(pid_t pid, wk_registers *registers) {
    struct iovec vector = {registers, sizeof *registers};
    return ptrace(PTRACE_SETREGSET, pid, (uintptr_t)NT_PRSTATUS, &vector) == 0;
}

/* The stub that makes the call restores the registers by itself. It blocks no signal here. */
static bool divert(wk_gate_sleep *sleep, pid_t pid, wk_registers registers) {
    wk_host *host = &sleep->host;
    if (!wk_host_open(host, pid, NULL) || !wk_host_survey(host, NULL) ||
        !wk_host_place_stub(host, NULL))
        return false;
    uint64_t function = wk_image_export(&host->libc.image, "poll"), result = 0;
    const uint64_t arguments[7] = {0, 0, SLEEP_MS};
    if (!function ||
        !wk_cpu_divert_to_call(pid, &registers, host->stub, function, arguments, 0, &result))
        return false;
    sleep->stack = wk_cpu_sp(&registers);
    sleep->ends_ns = wk_now_ns() + SLEEP_MS * WK_MILLISECOND;
    return set_registers(pid, &registers);
}

static void free_sleep(wk_gate_sleep *sleep) {
    wk_host_close(&sleep->host);
    g_free(sleep);
}

wk_gate_sleep *wk_gate_sleep_begin(pid_t pid, const wk_registers *registers) {
    wk_gate_sleep *sleep = g_new0(wk_gate_sleep, 1);
    if (divert(sleep, pid, *registers))
        return sleep;
    free_sleep(sleep);
    return NULL;
}

static bool is_our_poll(const wk_syscall *call) {
    return !call->arguments[0] && !call->arguments[1] && call->arguments[2] == SLEEP_MS;
}

/* Makes the sleep return as though its time were up. False if it is worth trying again: a thread
 * that runs may be on its way back into the sleep, after the loader has borrowed it. */
static bool wake(const wk_gate_sleep *sleep) {
    wk_candidate candidate = wk_candidate_observe(&sleep->host, sleep->host.pid);
    if (candidate.fitness == WK_THREAD_RUNNING)
        return false;
    g_auto(wk_hold) hold = {0};
    if (!is_our_poll(&candidate.call) || !wk_hold_begin(&hold, &sleep->host, &candidate, NULL))
        return true;
    wk_syscall call = wk_cpu_syscall(&hold.registers);
    if (sleep->stack - wk_cpu_sp(&hold.registers) > FRAME_BYTES || !is_our_poll(&call))
        return true;
    if (call.result != WK_RESTART_WITH_TIME_LEFT)
        return false;
    call.result = 0;
    wk_cpu_set_syscall(&hold.registers, &call);
    return set_registers(sleep->host.pid, &hold.registers);
}

static void *wake_in_time(void *data) {
    const wk_gate_sleep *sleep = data;
    for (gulong pause_us = 100; wk_now_ns() < sleep->ends_ns && !wake(sleep);
         pause_us += pause_us / 8)
        g_usleep(pause_us);
    return NULL;
}

void wk_gate_sleep_end(wk_gate_sleep *sleep) {
    /* Only the end of the tracing thread releases a thread that never stopped. */
    GThread *waker = g_thread_try_new("wick-gate", wake_in_time, sleep, NULL);
    if (waker)
        g_thread_join(waker);
    free_sleep(sleep);
}
