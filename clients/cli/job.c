#include "job.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "wick/launch.h"

static struct rlimit given_open_files;

void cli_raise_open_file_limit(void) {
    getrlimit(RLIMIT_NOFILE, &given_open_files);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){given_open_files.rlim_max, given_open_files.rlim_max});
}

int cli_job_start(cli_job *job, wk_engine *engine, char *const *arguments, bool stdout_to_stderr,
                  GError **error) {
    /* Were it ignored, the kernel would throw the job's status away. */
    (void)signal(SIGCHLD, SIG_DFL);
    wk_launch_options options = {.arguments = arguments,
                                 .open_files = &given_open_files,
                                 .stdout_to_stderr = stdout_to_stderr};
    pid_t pid = engine ? wk_engine_launch(engine, &options, error) : wk_launch(&options, error);
    if (pid > 0) {
        *job = (cli_job){.pid = pid, .program = arguments[0]};
        return 0;
    }
    if ((*error)->code != WK_ERROR_NOT_FOUND)
        return (*error)->code == WK_ERROR_INVALID ? CLI_EXIT_CANNOT_RUN : CLI_EXIT_ERROR;
    if (g_ascii_string_to_unsigned(arguments[0], 10, 1, INT_MAX, NULL, NULL)) {
        g_clear_error(error);
        wk_fail(error, WK_ERROR_NOT_FOUND,
                "cannot run %s: no such command; for a running process use `wick record -p %s` or "
                "`wick attach %s`",
                arguments[0], arguments[0], arguments[0]);
    }
    return CLI_EXIT_NOT_FOUND;
}

/* A terminal signals its whole foreground group, except that a hang-up goes only to the leader of
 * its session. */
static bool has_reached_job(const cli_job *job, const struct signalfd_siginfo *received) {
    if (received->ssi_code != SI_KERNEL)
        return (pid_t)received->ssi_pid == job->pid;
    if (received->ssi_signo == SIGHUP && getsid(0) == getpid())
        return false;
    return getpgid(job->pid) == getpgrp();
}

void cli_job_take_signal(cli_job *job, const struct signalfd_siginfo *received) {
    if (!cli_job_is_running(job))
        return;
    if (received->ssi_signo == SIGCHLD)
        job->ended = waitpid(job->pid, &job->wait_status, WNOHANG) == job->pid &&
                     !WIFSTOPPED(job->wait_status);
    else if (!has_reached_job(job, received))
        kill(job->pid, (int)received->ssi_signo);
}

int cli_job_exit_status(const cli_job *job) {
    return WIFSIGNALED(job->wait_status) ? CLI_EXIT_BY_SIGNAL + WTERMSIG(job->wait_status)
                                         : WEXITSTATUS(job->wait_status);
}
