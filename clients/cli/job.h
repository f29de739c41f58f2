/* A job that Wick started, and stands in for: signals go to it, and its status comes back. */
#pragma once

#include <sys/signalfd.h>

#include "wick/engine.h"

typedef struct {
    pid_t pid; /* 0 until it is started */
    const char *program;
    bool ended;
    int wait_status;
} cli_job;

/* The engine holds descriptors for each thread. Jobs still get the limit that Wick was given. */
void cli_raise_open_file_limit(void);

/* Returns 0, or the status with which Wick should exit. Without an engine, nothing is loaded into
 * the job. */
int cli_job_start(cli_job *job, wk_engine *engine, char *const *arguments, bool stdout_to_stderr,
                  GError **error);

static inline bool cli_job_is_running(const cli_job *job) {
    return job->pid && !job->ended;
}

/* Notes the job's end on SIGCHLD. Passes any other signal on, unless the job has had it too. */
void cli_job_take_signal(cli_job *job, const struct signalfd_siginfo *received);

/* For a command to return once the job has ended; 0 if there was no job. */
int cli_job_exit_status(const cli_job *job);
