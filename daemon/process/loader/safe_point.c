/* pthread_create takes locks of the allocator, the C library and the dynamic linker. A thread may
 * call it if it is in the middle of none of them. */
#include <linux/futex.h>
#include <linux/rseq.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hold.h"
#include "wick/memory.h"

enum {
    NEAR_WORDS = 32,
    STACK_WORDS = 8192,
    MOST_LINKER_BYTES = 64 * 1024,
    CONTENDED_LOCK = 2,
    HIGHEST_TID = 4 * 1024 * 1024
};

static bool is_in_c_library(const wk_host *host, uint64_t address) {
    return wk_library_has(&host->libc, address) || wk_library_has(&host->threads, address) ||
           wk_library_has(&host->linker, address);
}

static bool is_delicate(const wk_host *host, uint64_t pc) {
    return is_in_c_library(host, pc) || wk_library_has(&host->allocator, pc) ||
           wk_library_has(&host->vdso, pc) || pc - host->stub < wk_cpu_stub().size;
}

/* Reads as much as is mapped, and returns the number of words. */
static size_t read_stack(const wk_hold *hold, uint64_t *words, size_t count) {
    ssize_t size = pread(hold->host->memory, words, count * sizeof *words,
                         (off_t)(wk_cpu_sp(&hold->registers) & ~UINT64_C(7)));
    return size < 0 ? 0 : (size_t)size / sizeof *words;
}

/* A replacement such as jemalloc waits on ordinary mutexes. */
static bool was_called_by_allocator(const wk_hold *hold) {
    const wk_host *host = hold->host;
    const wk_library *program = &g_array_index(host->libraries, wk_library, 0);
    if (host->allocator.start == host->libc.start || host->allocator.start == program->start)
        return false;
    uint64_t words[NEAR_WORDS];
    for (size_t i = read_stack(hold, words, NEAR_WORDS); i-- > 0;)
        if (wk_library_has(&host->allocator, words[i]) && words[i] < host->allocator.data_start)
            return true;
    return false;
}

static bool is_programs_futex(const wk_hold *hold, const wk_syscall *call) {
    const wk_host *host = hold->host;
    uint64_t address = call->arguments[0];
    if (is_in_c_library(host, address))
        return false;
    if (!host->is_glibc || (call->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT ||
        (uint32_t)call->arguments[2] != CONTENDED_LOCK)
        return true;
    /* glibc's own locks wait just as a pthread mutex does, but record no owner. */
    pthread_mutex_t mutex[1];
    return wk_memory_read(hold->tid, address, mutex, sizeof mutex) && mutex->__data.__owner > 0 &&
           mutex->__data.__owner <= HIGHEST_TID && mutex->__data.__nusers > 0 &&
           mutex->__data.__nusers <= HIGHEST_TID && !was_called_by_allocator(hold);
}

static bool will_restart(const wk_syscall *call) {
    return call->number >= 0 && call->result >= WK_RESTART_WITH_TIME_LEFT &&
           call->result <= WK_RESTART_IF_ALLOWED;
}

static bool is_in_programs_syscall(const wk_hold *hold) {
    wk_syscall call = wk_cpu_syscall(&hold->registers);
    bool is_blocked = will_restart(&call);
    if (call.number < 0)
        return false;
    if (call.number == SYS_futex)
        return is_blocked && is_programs_futex(hold, &call);
    if (call.number == SYS_write || call.number == SYS_sendto || call.number == SYS_recvfrom)
        return true;
    /* clone is "restarted" when a signal is pending, in the middle of fork or pthread_create. */
    return wk_is_programs_wait(&call) || (is_blocked && call.result != WK_RESTART_ALWAYS);
}

/* Every field counts: with fewer, other data of the linker's passes for a mutex of thread 2. */
static bool is_recursive_mutex_of(const pthread_mutex_t *mutex, int tid) {
    return mutex->__data.__owner == tid && mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
           mutex->__data.__count && mutex->__data.__nusers == 1 && mutex->__data.__lock > 0 &&
           mutex->__data.__lock <= CONTENDED_LOCK;
}

/* As in a constructor under dlopen, or a callback of dl_iterate_phdr. These locks are recursive
 * mutexes in the linker's data, and so name their owner. */
static bool holds_linkers_lock(const wk_hold *hold, const char *status) {
    const wk_library *linker = &hold->host->linker;
    uint64_t start = linker->data_start & ~UINT64_C(7);
    size_t size = MIN(linker->end - start, MOST_LINKER_BYTES);
    g_autofree char *data = g_malloc0(size);
    int own_tid = (int)wk_task_number(status, "NSpid:", 10);
    if (!hold->host->is_glibc)
        return false;
    if (!wk_memory_read(hold->tid, start, data, size))
        return true;
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= size; at += 8)
        if (is_recursive_mutex_of((const void *)(data + at), own_tid))
            return true;
    return false;
}

/* A handler blocks its own signal, which tells its frame from those that earlier ones left. */
static bool handler_interrupted_delicate_code(const wk_hold *hold, const char *status) {
    uint64_t handling =
        wk_task_number(status, "SigBlk:", 16) & wk_task_number(status, "SigCgt:", 16);
    if (!handling)
        return false;
    g_autofree uint64_t *words = g_new(uint64_t, STACK_WORDS);
    size_t count = read_stack(hold, words, STACK_WORDS);
    for (size_t i = 0; i + WK_SIGNAL_FRAME_WORDS <= count; i++) {
        uint64_t pc, mask, address = wk_cpu_sp(&hold->registers) + i * sizeof *words;
        if (wk_cpu_signal_frame(words + i, address, &pc, &mask) && (handling & ~mask) &&
            is_delicate(hold->host, pc))
            return true;
    }
    return false;
}

/* The kernel must abort a restartable sequence that is interrupted, and would not see this one. */
static bool is_in_restartable_sequence(const wk_hold *hold) {
    struct __ptrace_rseq_configuration area = {0};
    struct rseq_cs sequence;
    uint64_t current = 0;
    return ptrace(PTRACE_GET_RSEQ_CONFIGURATION, hold->tid, (void *)sizeof area, &area) > 0 &&
           wk_memory_read(hold->tid, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs),
                          &current, sizeof current) &&
           wk_memory_read(hold->tid, current, &sequence, sizeof sequence) &&
           wk_cpu_pc(&hold->registers) - sequence.start_ip < sequence.post_commit_offset;
}

bool wk_hold_is_passing_through(const wk_hold *hold) {
    wk_syscall call = wk_cpu_syscall(&hold->registers);
    return !will_restart(&call) && is_delicate(hold->host, wk_cpu_pc(&hold->registers)) &&
           !is_in_programs_syscall(hold);
}

bool wk_hold_is_at_safe_point(const wk_hold *hold, const char *status) {
    uint64_t pc = wk_cpu_pc(&hold->registers);
    if (pc - hold->host->stub < wk_cpu_stub().size)
        return false;
    return (!is_delicate(hold->host, pc) || is_in_programs_syscall(hold)) &&
           !holds_linkers_lock(hold, status) && !handler_interrupted_delicate_code(hold, status) &&
           !is_in_restartable_sequence(hold);
}
