/* Works out what a thread's seccomp filters would do to the calls that loading makes. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hold.h"
#include "wick/procfs.h"

typedef struct {
    const char *name;
    int number;
    bool may_fail;
    uint64_t arguments[6];
} needed_call;

// clang-format off
#define NEEDS(name, ...) {#name, SYS_##name, false, {__VA_ARGS__}}
#define TRIES(name, ...) {#name, SYS_##name, true, {__VA_ARGS__}}
// clang-format on

enum {
    FD = 1000,
    SIZE = 4096,
    POINTER = 0x7f000000,
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
    THREAD = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
             CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID
};

/* The stub's, the runtime's, and those of starting and ending a POSIX thread. */
static const needed_call CALLS[] = {
    NEEDS(restart_syscall, 0),
    NEEDS(rt_sigprocmask, SIG_BLOCK, POINTER, POINTER, 8),
    NEEDS(rt_sigprocmask, SIG_SETMASK, POINTER, 0, 8),
    NEEDS(mmap, 0, SIZE, PROT_READ | PROT_EXEC, ANONYMOUS, -1),
    NEEDS(mmap, 0, SIZE, PROT_READ | PROT_WRITE, ANONYMOUS, -1),
    NEEDS(mmap, 0, SIZE, PROT_NONE, ANONYMOUS | MAP_STACK, -1),
    NEEDS(mprotect, POINTER, SIZE, PROT_READ | PROT_WRITE),
    NEEDS(munmap, POINTER, SIZE),
    NEEDS(clone, THREAD, POINTER, POINTER, POINTER, POINTER),
    NEEDS(futex, POINTER, FUTEX_WAIT_PRIVATE),
    NEEDS(futex, POINTER, FUTEX_WAKE_PRIVATE),
    NEEDS(exit, 0),
    NEEDS(fstat, FD, POINTER),
    NEEDS(close, FD),
    NEEDS(ppoll, POINTER, 1, POINTER, 0, 8),
    NEEDS(sendto, FD, POINTER, SIZE, MSG_DONTWAIT | MSG_NOSIGNAL),
    NEEDS(recvfrom, FD, POINTER, SIZE, MSG_DONTWAIT | MSG_NOSIGNAL),
    TRIES(clone3, POINTER, 88),
    TRIES(brk, POINTER),
    TRIES(madvise, POINTER, SIZE, MADV_DONTNEED),
    TRIES(rseq, POINTER, 32),
    TRIES(set_robust_list, POINTER, 24),
    TRIES(rt_sigaction, 33, POINTER, 0, 8),
    TRIES(prctl, PR_SET_NAME, POINTER),
    TRIES(prlimit64, 0, RLIMIT_NOFILE, 0, POINTER),
    TRIES(dup3, -1, FD, O_CLOEXEC),
    TRIES(fcntl, 3, F_DUPFD_CLOEXEC, FD),
    TRIES(shutdown, FD, SHUT_RDWR),
    TRIES(sched_yield, 0),
    TRIES(sched_getaffinity, 0, SIZE, POINTER),
    TRIES(gettid, 0),
    TRIES(clock_gettime, CLOCK_MONOTONIC, POINTER),
    TRIES(newfstatat, AT_FDCWD, POINTER, POINTER),
    TRIES(readlinkat, AT_FDCWD, POINTER, POINTER, 1),
    /* The Python agent's. */
    TRIES(memfd_create, POINTER, MFD_CLOEXEC | MFD_ALLOW_SEALING),
    TRIES(ftruncate, FD, SIZE),
    TRIES(fcntl, FD, F_ADD_SEALS, F_SEAL_SHRINK),
    TRIES(mmap, 0, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, FD),
    TRIES(clock_gettime, CLOCK_PROCESS_CPUTIME_ID, POINTER),
    /* The channel's. */
    NEEDS(socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, POINTER),
    NEEDS(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK),
    NEEDS(connect, 3, POINTER, 110),
    NEEDS(openat, AT_FDCWD, POINTER, O_RDONLY | O_CLOEXEC),
    NEEDS(set_tid_address, POINTER),
};

/* The channel is made in one of two ways, and libpthread is loaded only where it is missing. */
static bool is_made(const wk_host *host, const needed_call *call) {
    if (call->number == SYS_openat || call->number == SYS_set_tid_address)
        return !host->threads.end;
    if (call->number == SYS_socket || call->number == SYS_connect)
        return host->handle < 0;
    return call->number != SYS_socketpair || host->handle >= 0;
}

static uint32_t calculate(uint16_t operation, uint32_t a, uint32_t b) {
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return b ? a / b : 0;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << (b & 31);
    case BPF_RSH:
        return a >> (b & 31);
    default:
        return -a;
    }
}

static uint32_t jump(const struct sock_filter *step, uint32_t a, uint32_t b) {
    uint16_t test = BPF_OP(step->code);
    bool holds = test == BPF_JEQ   ? a == b
                 : test == BPF_JGT ? a > b
                 : test == BPF_JGE ? a >= b
                                   : (a & b) != 0;
    return test == BPF_JA ? step->k : holds ? step->jt : step->jf;
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *data,
                     const uint32_t *scratch) {
    uint32_t value = step->k;
    if (BPF_MODE(step->code) == BPF_ABS && step->k <= sizeof *data - sizeof value)
        memcpy(&value, (const char *)data + step->k, sizeof value);
    if (BPF_MODE(step->code) == BPF_MEM)
        return scratch[step->k % BPF_MEMWORDS];
    return BPF_MODE(step->code) == BPF_LEN ? sizeof *data : value;
}

/* The kernel has checked the program, and every jump goes forward. */
static uint32_t run_filter(const struct sock_filter *steps, size_t count,
                           const struct seccomp_data *data) {
    uint32_t a = 0, x = 0, scratch[BPF_MEMWORDS] = {0};
    for (size_t at = 0; at < count; at++) {
        const struct sock_filter *step = &steps[at];
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
        uint16_t class = BPF_CLASS(step->code);
        if (class == BPF_RET)
            return BPF_RVAL(step->code) == BPF_A ? a : step->k;
        if (class == BPF_LD || class == BPF_LDX)
            *(class == BPF_LD ? &a : &x) = load(step, data, scratch);
        else if (class == BPF_ST || class == BPF_STX)
            scratch[step->k % BPF_MEMWORDS] = class == BPF_ST ? a : x;
        else if (class == BPF_ALU)
            a = calculate(BPF_OP(step->code), a, operand);
        else if (class == BPF_JMP)
            at += jump(step, a, operand);
        else if (BPF_MISCOP(step->code) == BPF_TAX)
            x = a;
        else
            a = x;
    }
    return SECCOMP_RET_KILL_PROCESS;
}

static bool judge(const wk_host *host, const needed_call *call, uint32_t verdict, GError **error) {
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    bool fails = action == SECCOMP_RET_ERRNO || action == SECCOMP_RET_TRACE;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
        action == SECCOMP_RET_USER_NOTIF || (fails && call->may_fail))
        return true;
    return wk_host_refuse(host, error, WK_ERROR_UNSUPPORTED,
                          "its seccomp filter %s %s; allow that call and restart it",
                          fails ? "forbids" : "would kill it for calling", call->name);
}

static bool check_filter(wk_hold *hold, const struct sock_filter *steps, size_t count,
                         GError **error) {
    for (const needed_call *call = CALLS; call < CALLS + G_N_ELEMENTS(CALLS); call++) {
        struct seccomp_data data = {call->number, wk_cpu_audit_arch, hold->host->stub, {0}};
        memcpy(data.args, call->arguments, sizeof data.args);
        if (!is_made(hold->host, call) ||
            judge(hold->host, call, run_filter(steps, count, &data), error))
            continue;
        if (call->number == SYS_restart_syscall)
            wk_hold_repeat_sleep(hold);
        return false;
    }
    return true;
}

static bool is_filtered(const char *status) {
    return wk_task_number(status, "Seccomp:", 10) != SECCOMP_MODE_DISABLED;
}

static bool refuse_unread(const wk_host *host, GError **error) {
    return wk_host_refuse(host, error, WK_ERROR_PERMISSION,
                          "it has a seccomp filter that might kill it, and only root can read "
                          "that; run wick with sudo, outside any container");
}

static bool can_read_filters(const char *own_status) {
    return !is_filtered(own_status) &&
           (wk_task_number(own_status, "CapEff:", 16) >> CAP_SYS_ADMIN & 1);
}

bool wk_seccomp_check(wk_hold *hold, const char *status, GError **error) {
    g_autofree char *own = is_filtered(status) ? wk_procfs_read(gettid(), "status", 0, 0) : NULL;
    if (!own || !can_read_filters(own))
        return true;
    g_autofree struct sock_filter *steps = g_new0(struct sock_filter, BPF_MAXINSNS);
    bool is_allowed = true;
    /* Goes on after a refusal, since any of the filters may forbid restart_syscall. */
    for (uintptr_t index = 0;; index++) {
        long count = ptrace(PTRACE_SECCOMP_GET_FILTER, hold->tid, (void *)index, steps);
        if (count < 0)
            return is_allowed && (errno == ENOENT || refuse_unread(hold->host, error));
        is_allowed &= check_filter(hold, steps, (size_t)count, is_allowed ? error : NULL);
    }
}

/* Runs in a child. One more filter turns every call that would be allowed into ENOSYS, so none is
 * carried out. Exits with 0, or with 1 + the index of a needed call that fails. */
static _Noreturn void rehearse(const wk_host *host) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE)};
    struct sock_fprog program = {G_N_ELEMENTS(steps), steps};
    bool is_inert = prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
    size_t status = is_inert ? 0 : UINT8_MAX;
    for (size_t i = 0; !status && i < G_N_ELEMENTS(CALLS); i++) {
        const uint64_t *a = CALLS[i].arguments;
        if (is_made(host, &CALLS[i]) &&
            syscall(CALLS[i].number, a[0], a[1], a[2], a[3], a[4], a[5]) < 0 && errno != ENOSYS &&
            !CALLS[i].may_fail)
            status = i + 1;
    }
    for (;;)
        syscall(SYS_exit_group, status);
}

static bool check_own_filters(const wk_host *host, GError **error) {
    /* With no exit signal, nothing else in Wick hears of this child. */
    pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0)
        rehearse(host);
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) != child ||
        (WIFEXITED(status) && WEXITSTATUS(status) > G_N_ELEMENTS(CALLS)))
        return refuse_unread(host, error);
    if (WIFSIGNALED(status))
        return wk_host_refuse(host, error, WK_ERROR_UNSUPPORTED,
                              "its seccomp filter would kill it; restart it without the filter");
    return !status || judge(host, &CALLS[WEXITSTATUS(status) - 1], SECCOMP_RET_ERRNO, error);
}

/* Filters are only ever added, so as many as Wick has, in Wick's own container, are the same. */
static bool shares_our_filters(const wk_host *host, const char *status, const char *own_status) {
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/mnt", wk_procfs_live_thread(host->pid));
    struct stat theirs, ours;
    uint64_t count = wk_task_number(status, "Seccomp_filters:", 10);
    return count && count == wk_task_number(own_status, "Seccomp_filters:", 10) &&
           stat(path, &theirs) == 0 && stat("/proc/self/ns/mnt", &ours) == 0 &&
           theirs.st_ino == ours.st_ino;
}

bool wk_seccomp_check_early(const wk_host *host, const char *status, GError **error) {
    if (!is_filtered(status))
        return true;
    if (wk_task_number(status, "Seccomp:", 10) == SECCOMP_MODE_STRICT)
        return wk_host_refuse(host, error, WK_ERROR_UNSUPPORTED,
                              "strict seccomp would kill it; restart it without that");
    g_autofree char *own = wk_procfs_read(gettid(), "status", NULL, error);
    if (!own || can_read_filters(own))
        return own;
    return shares_our_filters(host, status, own) ? check_own_filters(host, error)
                                                 : refuse_unread(host, error);
}
