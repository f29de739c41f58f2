/* SIGKILL to the loader at any moment must leave the job running, correct and open to another. */
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "loader/host.h"
#include "loader/job.h"

static pid_t fork_loader(pid_t host, bool is_traced) {
    pid_t loader = fork();
    if (loader)
        return loader;
    if (is_traced && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
        raise(SIGSTOP);
    wk_agent_request request = echo_request("pass");
    _exit(wk_agent_load(host, &request, NULL) < 0);
}

/* What the host could notice: the loader's other calls only look. */
static bool is_step(const struct __ptrace_syscall_info *call) {
    uint64_t number = call->entry.nr;
    if (number == SYS_ptrace)
        return call->entry.args[0] != PTRACE_GETSIGINFO &&
               call->entry.args[0] != PTRACE_GETSIGMASK &&
               call->entry.args[0] != PTRACE_GET_RSEQ_CONFIGURATION;
    return number == SYS_pwrite64 || number == SYS_process_vm_writev || number == SYS_sendmsg ||
           number == SYS_pidfd_getfd;
}

typedef struct {
    bool was_killed;
    bool had_just_interrupted; /* and had yet to set the registers of the thread that it seized */
} ending;

/* Kills the loader as it is about to take step number `fatal`. */
static ending load_until_step(pid_t host, int fatal) {
    pid_t loader = fork_loader(host, true);
    ending end = {0};
    int status = 0, steps = 0;
    setpgid(loader, loader);
    waitpid(loader, &status, 0);
    ptrace(PTRACE_SETOPTIONS, loader, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE);
    bool has_seized = false;
    for (pid_t thread = loader; thread > 0; thread = waitpid(-loader, &status, __WALL)) {
        struct __ptrace_syscall_info call = {0};
        if (!WIFSTOPPED(status) || end.was_killed)
            continue;
        ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call);
        bool counts = call.op == PTRACE_SYSCALL_INFO_ENTRY && is_step(&call);
        if (counts && steps++ == fatal) {
            end.was_killed = kill(loader, SIGKILL) == 0;
            continue;
        }
        if (counts && call.entry.nr == SYS_ptrace) {
            uint64_t what = call.entry.args[0];
            end.had_just_interrupted = (what == PTRACE_INTERRUPT && has_seized) ||
                                       (what == PTRACE_GETREGSET && end.had_just_interrupted);
            has_seized = what == PTRACE_SEIZE;
        }
        ptrace(PTRACE_SYSCALL, thread, NULL, NULL);
    }
    return end;
}

static void kill_at_every_step(const char *behaviour, bool waits_in_epoll) {
    int step = 0, gaps = 0;
    for (bool was_killed = true; was_killed; step++) {
        job host = start_host(behaviour);
        if (strcmp(behaviour, "spin") != 0)
            await_sleep(host.pid);
        ending end = load_until_step(host.pid, step);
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
    CU_ASSERT(step > 60);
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

static void without_losing_a_signal(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    job host = start_host("sigsuspend");
    await_sleep(host.pid);
    bool is_answered = true;
    for (int round = 0; round < 150 && is_answered; round++) {
        pid_t loader = fork_loader(host.pid, false);
        g_usleep(g_rand_int_range(random, 0, 4000));
        kill(host.pid, COUNTED_SIGNAL);
        g_usleep(g_rand_int_range(random, 0, 200));
        kill(loader, SIGKILL);
        waitpid(loader, NULL, 0);
        is_answered =
            strcmp(next_line(&host), "signal") == 0 && strcmp(next_line(&host), "woken") == 0;
    }
    CU_ASSERT(is_answered);
    CU_ASSERT(finish(&host));
}

CHECK_MAIN(TEST(at_every_step_while_busy), TEST(at_every_step_while_asleep),
           TEST(at_every_step_while_in_epoll), TEST(at_random_moments),
           TEST(without_prolonging_a_sleep), TEST(without_losing_a_signal))
