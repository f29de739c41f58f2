#include "code_views.h"
#include "command.h"
#include "live.h"
#include "recorder.h"
#include "sources.h"
#include "terminal.h"
#include "wick/clock.h"

static bool writes_to_stdout(const GPtrArray *outputs) {
    for (guint i = 0; i < outputs->len; i++)
        if (((const cli_output *)outputs->pdata[i])->destination->is_stdout)
            return true;
    return false;
}

static void record_processes(cli_live *live, const cli_recorder *recorder) {
    cli_loop *loop = live->loop;
    while (!loop->interrupted && !loop->expired && !live->idle &&
           !cli_recorder_is_hopeless(recorder))
        cli_loop_step(loop);
    if (live->idle)
        cli_say("the target has ended");
}

/* Only the engine can open a target's files, so this comes before it stops. */
static void take_sources(cli_live *live, cli_recorder *recorder,
                         const wk_source_collector *sources) {
    if (!sources)
        return;
    cli_live_sync(live);
    cli_recorder_set_sources(recorder, cli_read_sources(sources));
}

/* A signal is the job's to act on, and how it shuts down is recorded too. But whoever sent it may
 * lose patience and kill everything, so if the job lingers the files are written meanwhile. */
static void record_job(cli_live *live, cli_recorder *recorder, const wk_source_collector *sources) {
    cli_loop *loop = live->loop;
    while (!loop->job.ended && !loop->expired && !cli_recorder_is_hopeless(recorder)) {
        if (loop->interrupted && wk_now_ns() - loop->interrupted_ns > WK_SECOND) {
            loop->interrupted = false;
            take_sources(live, recorder, sources);
            cli_recorder_checkpoint(recorder);
        }
        cli_loop_step(loop);
    }
}

static int record_to(GPtrArray *outputs, cli_loop *loop, const cli_options *options,
                     GError **error) {
    g_autoptr(cli_live) live = cli_live_new(loop, options, cli_recorder_window(outputs));
    g_autoptr(cli_recorder) recorder = cli_recorder_new(live->recording, outputs, options->clock);
    g_autoptr(wk_source_collector) sources =
        options->given & CLI_SOURCES ? wk_source_collector_new(live->recording, live->engine, NULL)
                                     : NULL;
    g_autoptr(cli_code_views) views =
        options->code ? cli_code_views_new(live, options, error) : NULL;
    if ((options->code && !views) || !cli_live_attach(live, options->pids, error))
        return CLI_EXIT_ERROR;
    cli_live_start_types(live, options);
    if (options->operand_count) {
        char *const *command = cli_code_views_command(views, options->operands);
        int status = cli_live_launch(live, command, writes_to_stdout(outputs), error);
        if (status)
            return status;
        if (!options->pids->len)
            cli_outputs_set_pid(outputs, loop->job.pid);
    }
    cli_loop_limit_time(loop, options->duration_ms);
    cli_recorder_start(recorder);
    cli_live_show_progress(live);
    if (options->operand_count)
        record_job(live, recorder, sources);
    else
        record_processes(live, recorder);

    take_sources(live, recorder, sources);
    g_clear_pointer(&sources, wk_source_collector_free);
    cli_code_views_take_live(views);
    cli_live_stop(live);
    cli_code_views_finish(views);
    g_clear_pointer(&views, cli_code_views_free);
    cli_live_explain_if_empty(live, options);
    cli_recorder_finish(recorder);
    bool all_written = cli_outputs_tell(outputs, live->tally, live->dropped);
    return all_written && !live->types_refused ? 0 : CLI_EXIT_ERROR;
}

static int record(const cli_options *options, GError **error) {
    if (!options->pids->len && !options->operand_count) {
        wk_fail(error, WK_ERROR_INVALID, "nothing to record; give -p PID, or a command after --");
        return CLI_EXIT_ERROR;
    }
    g_autofree char *default_name =
        g_strconcat("wick", options->format ? options->format->extension : ".html", NULL);
    g_autoptr(GPtrArray) outputs = cli_outputs_new(options, default_name, error);
    g_autoptr(cli_loop) loop = outputs ? cli_loop_new(error) : NULL;
    if (!loop)
        return CLI_EXIT_ERROR;
    int status = record_to(outputs, loop, options, error);
    int job_status = cli_loop_wait_for_job(loop);
    if (status == CLI_EXIT_ERROR && options->operand_count)
        return CLI_EXIT_ERROR_WITH_JOB;
    return status ? status : job_status;
}

const cli_command cli_record_command = {
    .name = "record",
    .usage = "[OPTIONS] [-p PID]... [-o FILE]... [-- COMMAND [ARGUMENT]...]",
    .summary = "profile running processes or a new job into a file",
    .details = "Records until the target ends, --duration passes or Ctrl-C, and writes wick.html\n"
               "unless -o is given. A command's input, output, signals and exit status pass\n"
               "through; Wick's own failure is then status 125.",
    .syntax = {CLI_SAMPLING_OPTIONS | CLI_PID | CLI_OUTPUT | CLI_FORMAT | CLI_SOURCES | CLI_CODE,
               CLI_OPERANDS_JOB, 0, CLI_ANY_NUMBER},
    .error_status_with_job = CLI_EXIT_ERROR_WITH_JOB,
    .run = record,
};
