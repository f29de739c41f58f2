#include <unistd.h>

#include "command.h"
#include "serving.h"
#include "terminal.h"
#include "wick/debug.h"
#include "wick/launch.h"

/* A person wants to look at a job that has finished; a script wants its exit status. */
static bool serves_after_job(const cli_loop *loop, const cli_options *options) {
    return !loop->interrupted && (options->duration_ms || isatty(STDERR_FILENO));
}

static int serve_job(cli_loop *loop, const cli_options *options, GError **error) {
    g_autoptr(cli_live) live = cli_live_new(loop, options, WK_WINDOW_LIVE);
    g_autoptr(cli_server) server =
        cli_server_new(loop, options, live->recording, live->engine, NULL, error);
    if (!server)
        return CLI_EXIT_ERROR;
    if (options->given & CLI_BREAK)
        wk_debug_hold_next_launch(wk_engine_debugger(live->engine), false);
    cli_live_start_types(live, options);
    int status = cli_live_launch(live, options->operands, false, error);
    if (status)
        return status;
    cli_server_announce(server);
    if (options->given & CLI_BREAK)
        cli_say("holding the job before its first line; resume it from a debugger");
    cli_live_show_progress(live);
    while (!loop->job.ended && !loop->expired)
        cli_loop_step(loop);
    if (!loop->job.ended) {
        cli_say("no longer sampling or serving; %s runs on", loop->job.program);
        return 0;
    }
    cli_live_sync(live);
    cli_live_explain_if_empty(live, options);
    if (cli_tally_samples(live->tally) && serves_after_job(loop, options)) {
        cli_say("%s has ended with status %d; serving what was recorded until Ctrl-C",
                loop->job.program, wk_shell_status(loop->job.wait_status));
        cli_server_run(server);
    }
    return 0;
}

static int run(const cli_options *options, GError **error) {
    if (options->given & CLI_BREAK && options->given & CLI_NO_INJECT) {
        wk_fail(error, WK_ERROR_INVALID,
                "--break changes the job, which --no-inject forbids; leave one of them out");
        return CLI_EXIT_ERROR;
    }
    g_autoptr(cli_loop) loop = cli_loop_new(error);
    int status = loop ? serve_job(loop, options, error) : CLI_EXIT_ERROR;
    return status ? status : cli_loop_wait_for_job(loop);
}

const cli_command cli_run_command = {
    .name = "run",
    .usage = "[OPTIONS] -- COMMAND [ARGUMENT]...",
    .summary = "start a job and serve it live",
    .details = "Starts a job and serves it live. Input, output, signals and the exit status pass\n"
               "through. On a terminal it serves on after the job has ended, until Ctrl-C.",
    .syntax = {CLI_SAMPLING_OPTIONS | CLI_SERVER_OPTIONS | CLI_BREAK | CLI_PAUSE_LIMIT,
               CLI_OPERANDS_JOB, 1, CLI_ANY_NUMBER},
    .run = run,
};
