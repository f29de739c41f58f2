/* A recording that an engine fills while the command runs. It prints the recording's notices and
 * the progress line. Each call that waits runs the loop. */
#pragma once

#include "loop.h"
#include "options.h"
#include "tally.h"

typedef struct {
    cli_loop *loop;
    wk_recording *recording;
    wk_engine *engine; /* NULL once stopped */
    bool saw_process;  /* one was sampled */
    bool idle;         /* every target has ended */
    cli_tally *tally;
    int64_t dropped;
    wk_sampler_stats stats;
    bool has_types, types_refused;

    int pending_requests;
    GError *first_failure;
    uv_timer_t *progress_timer;
} cli_live;

/* WK_WINDOW_LIVE is for a command that serves, whose job a client may therefore debug. */
cli_live *cli_live_new(cli_loop *loop, const cli_options *options, size_t window);
void cli_live_free(cli_live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_live, cli_live_free)

/* Waits until every process is being sampled. */
bool cli_live_attach(cli_live *live, const GArray *pids, GError **error);

/* Does what --types asks, for the processes attached so far and all later ones. If that is refused
 * it says why and sets `types_refused`, and sampling goes on. */
void cli_live_start_types(cli_live *live, const cli_options *options);

/* Starts the loop's job and follows it. Returns 0, or the status with which Wick should exit. */
int cli_live_launch(cli_live *live, char *const *arguments, bool stdout_to_stderr, GError **error);

/* From now until it is stopped. */
void cli_live_show_progress(cli_live *live);

/* Waits until all that has been sampled is in the recording. */
void cli_live_sync(cli_live *live);

/* Detaches, and waits for the last samples. Stopping twice is harmless. */
void cli_live_stop(cli_live *live);

/* Says why, if nothing has been sampled, or no type that was asked for has been seen. The
 * latter is kept in the recording, for `wick types`. */
void cli_live_explain_if_empty(const cli_live *live, const cli_options *options);
