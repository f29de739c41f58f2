/* The event loop of a command that runs until something ends it. A command reads from top to
 * bottom, and waits like this:
 *
 *     while (!loop->interrupted && !loop->expired) cli_loop_step(loop);
 *
 * Signals are blocked and read from a descriptor, so none can end Wick halfway through a file.
 */
#pragma once

#include <uv.h>

#include "job.h"

typedef struct {
    uv_loop_t uv;
    cli_job job;
    bool interrupted; /* by SIGINT, SIGTERM, SIGHUP or SIGQUIT */
    int interrupting_signal;
    int64_t interrupted_ns;
    bool expired; /* the time limit has passed */

    int signals;
    uv_poll_t signal_watch;
    uv_timer_t time_limit;
} cli_loop;

/* Must come before any thread is started, as threads inherit which signals are blocked. */
cli_loop *cli_loop_new(GError **error);
void cli_loop_free(cli_loop *loop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_loop, cli_loop_free)

/* Counts from now; 0 sets no limit. */
void cli_loop_limit_time(cli_loop *loop, uint64_t duration_ms);

/* A timer that is not yet started, and whose owner need not outlive its closing. */
uv_timer_t *cli_timer_new(cli_loop *loop, void *data);
void cli_timer_free(uv_timer_t *timer);

/* Waits for something to happen, and handles it. */
void cli_loop_step(cli_loop *loop);

/* For code that keeps the loop from running: whether the next step would be interrupted. */
bool cli_interruption_is_pending(void);

/* Waits for the job, if there is one, and returns cli_job_exit_status. */
int cli_loop_wait_for_job(cli_loop *loop);
