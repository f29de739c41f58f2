#include "trace_job.h"

#include <errno.h>
#include <signal.h>
#include <sys/personality.h>

#include "terminal.h"
#include "wick/procfs.h"

enum {
    RATE_HZ = 100 /* enough to find new processes; nobody looks at the samples */
};

static bool step(void *data) {
    cli_loop *loop = data;
    if (loop->job.ended || loop->interrupted)
        return false;
    cli_loop_step(loop);
    return true;
}

static void say(const char *text, void *data) {
    (void)data;
    cli_say("%s", text);
}

static bool launch(cli_trace_job *job, const cli_options *options, bool stdout_to_stderr,
                   GError **error) {
    cli_options quiet = *options;
    quiet.rate_hz = RATE_HZ;
    job->live = cli_live_new(job->loop, &quiet, WK_WINDOW_LIVE);
    wk_trace_host host = {.loop = &job->loop->uv,
                          .step = step,
                          .notice = say,
                          .data = job->loop,
                          .source = job->source};
    job->run = wk_trace_run_new(wk_engine_debugger(job->live->engine), &host);
    /* Then addresses, and the rubbish in a variable that has no value yet, repeat from run to run.
     */
    personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
    return cli_live_launch(job->live, options->operands, stdout_to_stderr, error) == 0;
}

cli_trace_job *cli_trace_job_start(const cli_options *options, bool stdout_to_stderr,
                                   GError **error) {
    g_autoptr(cli_trace_job) job = g_new0(cli_trace_job, 1);
    if (options->source && !(job->source = realpath(options->source, NULL))) {
        wk_fail_errno(error, errno, "cannot find the source file %s", options->source);
        return NULL;
    }
    job->loop = cli_loop_new(error);
    return job->loop && launch(job, options, stdout_to_stderr, error) ? g_steal_pointer(&job)
                                                                      : NULL;
}

/* The program may be the child of a script. */
static void kill_family(pid_t root) {
    g_autoptr(GArray) family = g_array_new(false, false, sizeof(pid_t));
    g_array_append_val(family, root);
    for (guint i = 0; i < family->len; i++) {
        g_autoptr(GArray) children = wk_procfs_children(g_array_index(family, pid_t, i));
        g_array_append_vals(family, children->data, children->len);
    }
    for (guint i = 0; i < family->len; i++)
        kill(g_array_index(family, pid_t, i), SIGKILL);
}

void cli_trace_job_free(cli_trace_job *job) {
    if (job->loop && cli_job_is_running(&job->loop->job))
        kill_family(job->loop->job.pid);
    g_clear_pointer(&job->run, wk_trace_run_free);
    if (job->loop)
        cli_loop_wait_for_job(job->loop);
    g_clear_pointer(&job->live, cli_live_free);
    g_clear_pointer(&job->loop, cli_loop_free);
    free(job->source);
    g_free(job);
}
