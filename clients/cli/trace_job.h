/* A job that runs under the debugger, for a trace to be checked against it or recorded from it. */
#pragma once

#include "live.h"
#include "wick/debug_trace.h"

typedef struct {
    cli_loop *loop;
    cli_live *live;
    wk_trace_run *run;
    char *source;
} cli_trace_job;

/* `stdout_to_stderr` is for when Wick's own standard output carries a file. */
cli_trace_job *cli_trace_job_start(const cli_options *options, bool stdout_to_stderr,
                                   GError **error);

/* Kills the job if it has not ended. */
void cli_trace_job_free(cli_trace_job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_trace_job, cli_trace_job_free)
