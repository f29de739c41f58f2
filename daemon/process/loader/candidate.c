#include "candidate.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/procfs.h"

enum {
    MEMORY_DEVICES = 1, /* the major number of /dev/zero and /dev/urandom */
    CORE_FIELD = 37     /* of /proc/PID/stat, counted from the end of the name */
};

char *wk_task_read(const wk_host *host, pid_t tid, const char *name) {
    g_autofree char *path = g_strdup_printf("task/%d/%s", tid, name);
    return wk_procfs_read(host->pid, path, NULL, NULL) ?: g_strdup("");
}

/* The last word on the line. */
static const char *value_of(const char *text, const char *key) {
    g_autofree char *label = g_strconcat("\n", key, NULL);
    const char *line = strstr(text, label);
    if (!line)
        return "";
    const char *word = strchrnul(line + 1, '\n');
    while (!g_ascii_isspace(word[-1]))
        word--;
    return word;
}

uint64_t wk_task_number(const char *text, const char *key, unsigned base) {
    return g_ascii_strtoull(value_of(text, key), NULL, base);
}

static bool stat_descriptor(const wk_host *host, uint64_t descriptor, struct stat *file) {
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fd/%d", wk_procfs_live_thread(host->pid), (int)descriptor);
    return stat(path, file) == 0;
}

/* A socket with a timeout fails with EINTR, and does not say how much of it was left. */
static bool waits_for_ever(const wk_host *host, uint64_t descriptor) {
    struct stat file;
    if (!stat_descriptor(host, descriptor, &file))
        return false;
    if (!S_ISSOCK(file.st_mode))
        return true;
    wk_autoclose int copy = wk_host_take_descriptor(host, (int)descriptor);
    struct timeval timeout;
    socklen_t size = sizeof timeout;
    return copy >= 0 && getsockopt(copy, SOL_SOCKET, SO_RCVTIMEO, &timeout, &size) == 0 &&
           !timeout.tv_sec && !timeout.tv_usec;
}

bool wk_is_programs_wait(const wk_syscall *call) {
    switch (wk_cpu_generic_syscall(call->number)) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return true;
    default:
        return false;
    }
}

static int32_t epoll_timeout_ms(const wk_syscall *call) {
    bool has_one = wk_cpu_generic_syscall(call->number) == SYS_epoll_pwait;
    return has_one ? (int32_t)call->arguments[3] : -1;
}

static wk_thread_fitness fitness_of_wait(const wk_host *host, const wk_syscall *call, uint64_t pc) {
    const uint64_t *arguments = call->arguments;
    bool restarts = wk_is_programs_wait(call);
    switch (wk_cpu_generic_syscall(call->number)) {
    case SYS_epoll_pwait:
        /* The timeout's register will be changed, which only a function's caller is sure to bear.
         */
        return epoll_timeout_ms(call) < 0 || wk_library_has(&host->libc, pc) ? WK_THREAD_IN_EPOLL
                                                                             : WK_THREAD_UNFIT;
    case SYS_epoll_pwait2:
        return arguments[3] ? WK_THREAD_UNFIT : WK_THREAD_IN_EPOLL;
    case SYS_futex:
    case SYS_fcntl:
    case SYS_openat:
        restarts = true;
        break;
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        restarts = waits_for_ever(host, arguments[0]);
        break;
    case SYS_recvfrom:
    case SYS_recvmsg:
        restarts = !(arguments[call->number == SYS_recvmsg ? 2 : 3] & MSG_WAITALL) &&
                   waits_for_ever(host, arguments[0]);
        break;
    default:
        break;
    }
    return restarts ? WK_THREAD_RESTARTS : WK_THREAD_UNFIT;
}

wk_candidate wk_candidate_observe(const wk_host *host, pid_t tid) {
    wk_candidate candidate = {.tid = tid, .fitness = WK_THREAD_UNFIT, .call.number = -1};
    g_autofree char *text = wk_task_read(host, tid, "syscall");
    uint64_t *arguments = candidate.call.arguments;
    if (g_str_has_prefix(text, "running"))
        candidate.fitness = WK_THREAD_RUNNING;
    else if (sscanf(text,
                    "%ld %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64
                    " %" SCNx64 " %" SCNx64,
                    &candidate.call.number, &arguments[0], &arguments[1], &arguments[2],
                    &arguments[3], &arguments[4], &arguments[5], &candidate.sp, &candidate.pc) == 9)
        candidate.fitness = fitness_of_wait(host, &candidate.call, candidate.pc);
    return candidate;
}

static bool move_to_core_of(const wk_host *host, pid_t tid) {
    g_autofree char *text = wk_task_read(host, tid, "stat");
    g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') ?: "", " ", -1);
    if (g_strv_length(fields) <= CORE_FIELD)
        return false;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(g_ascii_strtoull(fields[CORE_FIELD], NULL, 10), &cores);
    return sched_setaffinity(0, sizeof cores, &cores) == 0;
}

/* 0 once the scheduler has moved it to another core, which it may do to a thread that has just
 * blocked. It stays 0 until the thread wakes. */
static int64_t last_ran_ns(pid_t tid) {
    g_autofree char *text = wk_procfs_read(tid, "sched", NULL, NULL);
    return (int64_t)(g_ascii_strtod(value_of(text ?: "", "se.exec_start"), NULL) * WK_MILLISECOND);
}

static int64_t count_sleeps(pid_t tid) {
    return wk_procfs_status_number(tid, "voluntary_ctxt_switches");
}

/* The kernel does not say how much of an epoll timeout is left. The scheduler does say when a
 * thread last ran, on a clock of its core's that this thread can read by running there. */
static bool find_when_it_slept(const wk_host *host, wk_candidate *candidate) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || !move_to_core_of(host, candidate->tid))
        return false;
    /* After the core, so that a move in between gives 0 rather than another core's time. */
    int64_t theirs_ns = last_ran_ns(candidate->tid);
    wk_thread_cpu_ns(); /* brings this thread's figure up to date */
    int64_t slept_ns = last_ran_ns(gettid()) - theirs_ns;
    candidate->asleep_from_ns = wk_now_ns() - slept_ns;
    sched_setaffinity(0, sizeof cores, &cores);
    return theirs_ns && slept_ns >= 0;
}

static bool can_keep_timeout(const wk_host *host, wk_candidate *candidate,
                             wk_epoll_judge *retries) {
    candidate->sleeps = count_sleeps(candidate->tid);
    if (find_when_it_slept(host, candidate))
        return true;
    candidate->keeps_own_time = retries && retries(host->pid, candidate->sp, candidate->pc);
    return candidate->keeps_own_time;
}

bool wk_candidate_prepare(const wk_host *host, wk_candidate *candidate, wk_epoll_judge *retries) {
    if (epoll_timeout_ms(&candidate->call) > 0 && !can_keep_timeout(host, candidate, retries))
        return false;
    wk_candidate now = wk_candidate_observe(host, candidate->tid);
    return now.fitness == candidate->fitness && now.call.number == candidate->call.number &&
           now.sp == candidate->sp;
}

static void shorten_timeout(const wk_candidate *candidate, wk_syscall *call) {
    /* The stop is one more. After any other, this is a new wait, which has only just begun. */
    if (epoll_timeout_ms(call) != epoll_timeout_ms(&candidate->call) ||
        count_sleeps(candidate->tid) > candidate->sleeps + 1)
        return;
    int64_t slept_ms = (wk_now_ns() - candidate->asleep_from_ns) / WK_MILLISECOND;
    call->arguments[3] = (uint64_t)MAX(epoll_timeout_ms(call) - slept_ms, 0);
}

/* True for a call that moves all that it was asked to, unless it is interrupted or fails. */
static bool find_rest(const wk_host *host, wk_syscall *call) {
    int buffer = call->number == SYS_getrandom ? 0 : 1;
    if (call->result <= 0 || (uint64_t)call->result >= call->arguments[buffer + 1])
        return false;
    struct stat file;
    bool is_whole = call->number == SYS_getrandom || call->number == SYS_sendto;
    if (call->number == SYS_recvfrom)
        is_whole = (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    else if (call->number == SYS_write)
        is_whole = stat_descriptor(host, call->arguments[0], &file) && !S_ISREG(file.st_mode);
    else if (call->number == SYS_read)
        is_whole = stat_descriptor(host, call->arguments[0], &file) && S_ISCHR(file.st_mode) &&
                   major(file.st_rdev) == MEMORY_DEVICES && minor(file.st_rdev) < 10;
    if (is_whole && call->number == SYS_recvfrom) { /* a datagram is short by nature */
        wk_autoclose int copy = wk_host_take_descriptor(host, (int)call->arguments[0]);
        int type = 0;
        is_whole = copy >= 0 &&
                   getsockopt(copy, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
                   type == SOCK_STREAM;
    }
    call->arguments[buffer] += call->result;
    call->arguments[buffer + 1] -= call->result;
    return is_whole;
}

/* A thread that was seen running may have entered any call by the time that it stops. */
bool wk_candidate_conceal(const wk_host *host, const wk_candidate *candidate,
                          wk_registers *registers) {
    wk_syscall call = wk_cpu_syscall(registers);
    if (call.number < 0)
        return false;
    if (call.result != -EINTR)
        return find_rest(host, &call) &&
               wk_cpu_divert_to_finish(candidate->tid, registers, host->stub, &call);
    if (call.number == SYS_close) /* the descriptor is gone all the same */
        return false;
    if (candidate->sleeps && epoll_timeout_ms(&call) > 0 && wk_cpu_pc(registers) == candidate->pc &&
        wk_cpu_sp(registers) == candidate->sp) {
        if (candidate->keeps_own_time)
            return false;
        shorten_timeout(candidate, &call);
    }
    call.result = WK_RESTART_UNLESS_HANDLED; /* a real signal still gives its EINTR */
    wk_cpu_set_syscall(registers, &call);
    return true;
}
