/* SIGKILL to the loader at any moment must leave the job running, correct and open to another. */
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "loader/host.h"
#include "loader/job.h"
#include "loader/restrict.h"

static pid_t fork_loader(pid_t host, bool is_traced) {
    pid_t loader = fork();
    if (loader)
        return loader;
    if (is_traced)
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    /* These are the calls that the host could notice. The loader's others only look. */
    const uint32_t CALLS[] = {SYS_ptrace, SYS_pwrite64, SYS_process_vm_writev, SYS_sendmsg,
                              SYS_pidfd_getfd};
    for (size_t i = 0; is_traced && i < G_N_ELEMENTS(CALLS); i++)
        filter_call(CALLS[i], FILTER_TRACE);
    if (is_traced)
        raise(SIGSTOP);
    wk_agent_request request = echo_request("pass");
    _exit(wk_agent_load(host, &request, NULL) < 0);
}

static bool is_step(const struct __ptrace_syscall_info *call) {
    uint64_t what = call->seccomp.args[0];
    return call->seccomp.nr != SYS_ptrace ||
           (what != PTRACE_GETSIGINFO && what != PTRACE_GETREGSET && what != PTRACE_GETSIGMASK &&
            what != PTRACE_GET_RSEQ_CONFIGURATION);
}

typedef struct {
    bool was_killed;
    bool had_just_interrupted; /* and had yet to set the registers of the thread that it seized */
} ending;

/* Kills the loader as it is about to take step number `fatal`, just after sending the host
 * `last_signal`, which may be 0. */
static ending load_until_step(pid_t host, int fatal, int last_signal) {
    pid_t loader = fork_loader(host, true);
    ending end = {0};
    int status = 0, steps = 0;
    setpgid(loader, loader);
    waitpid(loader, &status, 0);
    ptrace(PTRACE_SETOPTIONS, loader, NULL, PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE);
    bool has_seized = false;
    for (pid_t thread = loader; thread > 0; thread = waitpid(-loader, &status, __WALL)) {
        struct __ptrace_syscall_info call = {0};
        if (!WIFSTOPPED(status) || end.was_killed)
            continue;
        ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call);
        bool counts = call.op == PTRACE_SYSCALL_INFO_SECCOMP && is_step(&call);
        if (counts && steps++ == fatal) {
            kill(host, last_signal);
            end.was_killed = kill(loader, SIGKILL) == 0;
            continue;
        }
        if (counts && call.seccomp.nr == SYS_ptrace) {
            uint64_t what = call.seccomp.args[0];
            end.had_just_interrupted = what == PTRACE_INTERRUPT && has_seized;
            has_seized = what == PTRACE_SEIZE;
        }
        ptrace(PTRACE_CONT, thread, NULL, NULL);
    }
    return end;
}

static void kill_at_every_step(const char *behaviour, bool waits_in_epoll) {
    int step = 0, gaps = 0;
    for (bool was_killed = true; was_killed; step++) {
        job host = start_host(behaviour);
        if (strcmp(behaviour, "spin") != 0)
            await_sleep(host.pid);
        ending end = load_until_step(host.pid, step, 0);
        was_killed = end.was_killed;
        /* The kernel has ended the wait with EINTR by then, as it does for Ctrl-Z. */
        if (waits_in_epoll && end.had_just_interrupted) {
            finish(&host);
            gaps++;
            continue;
        }
        bool reloads = load_and_leave(host.pid);
        if (!finish(&host) || !reloads) {
            fprintf(stderr, "%s: harmed by a kill at step %d\n", behaviour, step);
            CU_FAIL("the host was harmed");
        }
    }
    CU_ASSERT(step > 40);
    CU_ASSERT(gaps < step / 8);
}

static void at_every_step_while_busy(void) {
    kill_at_every_step("spin", false);
}

static void at_every_step_while_asleep(void) {
    kill_at_every_step("sleep", false);
}

static void at_every_step_while_in_epoll(void) {
    kill_at_every_step("endless-epoll", true);
}

/* Stops early once the host has printed a line, if `until_line`. */
static void kill_at_random(const char *behaviour, int rounds, bool until_line) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    job host = start_host(behaviour);
    for (int round = 0; round < rounds && !(until_line && is_readable(host.output, 0)); round++) {
        pid_t loader = fork_loader(host.pid, false);
        g_usleep(g_rand_int_range(random, 0, 6000));
        kill(loader, SIGKILL);
        waitpid(loader, NULL, 0);
    }
    CU_ASSERT(!until_line || is_readable(host.output, 0));
    CU_ASSERT(load_and_leave(host.pid));
    CU_ASSERT(finish(&host));
}

static void at_random_moments(void) {
    kill_at_random("spin", 100, false);
    kill_at_random("churn", 100, false);
    kill_at_random("mutex", 100, false);
}

/* If a kill restarted the sleep, it would never run out. */
static void without_prolonging_a_sleep(void) {
    kill_at_random("sleep", 1000, true);
}

static void at_every_step_with_a_signal_pending(void) {
    bool was_killed = true, is_answered = true;
    for (int step = 0; was_killed && is_answered; step++) {
        job host = start_host("sigsuspend");
        await_sleep(host.pid);
        was_killed = load_until_step(host.pid, step, COUNTED_SIGNAL).was_killed;
        is_answered = !was_killed || (strcmp(next_line(&host), "signal") == 0 &&
                                      strcmp(next_line(&host), "woken") == 0);
        CU_ASSERT(finish(&host));
    }
    CU_ASSERT(is_answered);
}

CHECK_MAIN(TEST(at_every_step_while_busy), TEST(at_every_step_while_asleep),
           TEST(at_every_step_while_in_epoll), TEST(at_random_moments),
           TEST(without_prolonging_a_sleep), TEST(at_every_step_with_a_signal_pending))
