#include "live.h"

#include <inttypes.h>

#include "terminal.h"
#include "types.h"
#include "wick/clock.h"
#include "wick/launch.h"

enum {
    PROGRESS_PERIOD_MS = 250
};

static void take_batch(const wk_batch *batch, void *data) {
    cli_live *live = data;
    cli_tally_add(live->tally, batch);
    live->dropped += wk_batch_gap_count(batch, WK_GAP_DROPPED);
    live->has_types |= batch->types->len > 0;
    live->stats.ticks += batch->stats.ticks;
    live->stats.sampled_ns += batch->stats.sampled_ns;
    for (guint i = 0; i < batch->processes->len; i++)
        if (g_array_index(batch->processes, wk_process, i).end_ns == WK_NOT_ENDED)
            live->idle = false;
    for (guint i = 0; i < batch->processes->len; i++)
        live->saw_process |= *g_array_index(batch->processes, wk_process, i).runtime != '\0';
    for (guint i = 0; i < batch->notices->len; i++)
        cli_say("%s", (const char *)batch->notices->pdata[i]);
}

static void note_idle(void *data) {
    cli_live *live = data;
    wk_recording_flush(live->recording);
    live->idle = true;
    uv_stop(&live->loop->uv);
}

cli_live *cli_live_new(cli_loop *loop, const cli_options *options, size_t window) {
    cli_live *live = g_new0(cli_live, 1);
    live->loop = loop;
    live->tally = cli_tally_new();
    live->recording = wk_recording_new(wk_origin_unix_us(), window);
    wk_recording_listen(live->recording, take_batch, live);
    wk_engine_options engine_options = cli_engine_options(options);
    engine_options.may_debug = window == WK_WINDOW_LIVE;
    engine_options.on_idle = note_idle;
    engine_options.data = live;
    live->engine = wk_engine_new(&loop->uv, live->recording, &engine_options);
    live->progress_timer = cli_timer_new(loop, live);
    return live;
}

void cli_live_free(cli_live *live) {
    cli_live_stop(live);
    cli_timer_free(live->progress_timer);
    wk_recording_free(live->recording);
    cli_tally_free(live->tally);
    g_clear_error(&live->first_failure);
    g_free(live);
}

static void take_answer(const GError *error, void *data) {
    cli_live *live = data;
    live->pending_requests--;
    if (error && !live->first_failure)
        live->first_failure = g_error_copy(error);
    uv_stop(&live->loop->uv);
}

static void wait_for_answers(cli_live *live) {
    while (live->pending_requests)
        cli_loop_step(live->loop);
}

bool cli_live_attach(cli_live *live, const GArray *pids, GError **error) {
    for (guint i = 0; i < pids->len; i++) {
        live->pending_requests++;
        wk_engine_attach(live->engine, g_array_index(pids, pid_t, i), take_answer, live);
    }
    while (live->pending_requests && !live->first_failure && !live->loop->interrupted)
        cli_loop_step(live->loop);
    if (live->first_failure) {
        g_propagate_error(error, g_steal_pointer(&live->first_failure));
        return false;
    }
    return !live->pending_requests ||
           wk_fail(error, WK_ERROR_FAILED, "interrupted while attaching; nothing was recorded");
}

void cli_live_start_types(cli_live *live, const cli_options *options) {
    if (!(options->given & CLI_TYPES))
        return;
    wk_types_options wanted = cli_types_options(options);
    live->pending_requests++;
    wk_engine_start_types(live->engine, &wanted, take_answer, live);
    while (live->pending_requests && !live->loop->interrupted)
        cli_loop_step(live->loop);
    g_autoptr(GError) failure = g_steal_pointer(&live->first_failure);
    if (!failure)
        return;
    live->types_refused = true;
    g_autofree char *notice = g_strconcat(CLI_TYPES_REFUSED, failure->message, NULL);
    wk_recording_add_notice(live->recording, notice);
    wk_recording_flush(live->recording);
}

int cli_live_launch(cli_live *live, char *const *arguments, bool stdout_to_stderr, GError **error) {
    cli_job *job = &live->loop->job;
    int status = cli_job_start(job, live->engine, arguments, stdout_to_stderr, error);
    if (status)
        return status;
    live->pending_requests++;
    wk_engine_follow(live->engine, job->pid, take_answer, live);
    wait_for_answers(live);
    /* The job runs whatever became of this, and may even have ended by now. */
    g_autoptr(GError) failure = g_steal_pointer(&live->first_failure);
    if (failure && failure->code != WK_ERROR_NOT_FOUND)
        cli_say("%s", failure->message);
    return 0;
}

/* Only a parent learns the status, so the engine's own updates of the row lack it. */
static void store_exit_status(cli_live *live) {
    const cli_job *job = &live->loop->job;
    if (!job->ended)
        return;
    g_autofree char *name = g_path_get_basename(job->program);
    wk_process last = {
        .pid = job->pid, .host = g_get_host_name(), .name = name, .end_ns = wk_now_ns()};
    bool has_row = false;
    for (uint32_t id = 0; id < wk_recording_process_count(live->recording); id++) {
        if (wk_recording_process(live->recording, id)->pid == job->pid) {
            last = *wk_recording_process(live->recording, id);
            has_row = true;
        }
    }
    int status = wk_shell_status(job->wait_status);
    /* While the engine is busy, it may yet deliver a row. */
    if (has_row ? last.exit_status == status : live->engine && !live->idle)
        return;
    last.exit_status = status;
    if (has_row)
        wk_recording_update_process(live->recording, &last);
    else
        wk_recording_add_process(live->recording, &last);
    wk_recording_flush(live->recording);
}

static void update_progress(uv_timer_t *timer) {
    cli_live *live = timer->data;
    store_exit_status(live);
    if (live->idle || !live->stats.sampled_ns) {
        cli_clear_progress();
        return;
    }
    double seconds = (double)live->stats.sampled_ns / WK_SECOND;
    g_autofree char *held = cli_tally_text(live->tally);
    g_autofree char *text =
        g_strdup_printf("%.1f s, %s, %.0f Hz, %" PRId64 " dropped", seconds, held,
                        (double)live->stats.ticks / seconds, live->dropped);
    cli_show_progress(text, live->loop->job.pid ? CLI_PROGRESS_IN_TITLE : CLI_PROGRESS_IN_LINE);
}

void cli_live_show_progress(cli_live *live) {
    uv_timer_start(live->progress_timer, update_progress, PROGRESS_PERIOD_MS, PROGRESS_PERIOD_MS);
}

void cli_live_sync(cli_live *live) {
    live->pending_requests++;
    wk_engine_sync(live->engine, take_answer, live);
    wait_for_answers(live);
}

void cli_live_stop(cli_live *live) {
    if (!live->engine)
        return;
    uv_timer_stop(live->progress_timer);
    cli_clear_progress();
    live->pending_requests++;
    wk_engine_close(g_steal_pointer(&live->engine), take_answer, live);
    wait_for_answers(live);
    store_exit_status(live);
    wk_recording_flush(live->recording);
}

void cli_live_explain_if_empty(const cli_live *live, const cli_options *options) {
    bool has_samples = cli_tally_samples(live->tally) > 0;
    if (has_samples && options->given & CLI_TYPES && !live->has_types && !live->types_refused) {
        wk_recording_add_notice(
            live->recording,
            options->given & CLI_INTERNAL ? CLI_NO_TYPES_SEEN
                                          : CLI_NO_TYPES_SEEN
                " in the job's own code; if that is an installed Python or Node package, or in a "
                "JDK package such as com.sun, add --include PACKAGE");
        wk_recording_flush(live->recording);
    }
    if (has_samples)
        return;
    if (live->loop->job.pid && !live->saw_process)
        cli_say("nothing was sampled: %s was refused, or ended too soon to be seen%s",
                live->loop->job.program,
                options->given & CLI_NO_CHILDREN ? "; try without --no-children" : "");
    else if (options->thread_glob)
        cli_say("nothing was sampled: no thread's name matched '%s'; `wick dump PID` lists them",
                options->thread_glob);
    else
        cli_say("nothing was sampled: the recording ended too soon; record for longer");
}
