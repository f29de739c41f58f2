/* The debugging model as the engine sees it. Everything is for the loop's thread. */
#pragma once

#include "wick/debug.h"
#include "wick/engine.h"

/* A process has stopped or goes on again. `inner_tid` is its one stopped thread, or 0 for all. */
typedef void wk_pause_observer(pid_t pid, pid_t inner_tid, bool paused, void *data);

wk_debugger *wk_debugger_new(uv_loop_t *loop, wk_recording *recording,
                             const wk_engine_options *options, wk_pause_observer *observe,
                             void *data);

/* Lets go of every process, calls `done`, and is freed. */
void wk_debugger_close(wk_debugger *debugger, void (*done)(void *data), void *data);

/* Learns from the sampler's batches which processes there are. */
void wk_debugger_observe(wk_debugger *debugger, const wk_batch *batch);

/* Whether the next job is to be held. Then it is launched with the second function. */
bool wk_debugger_holds_launch(const wk_debugger *debugger);
pid_t wk_debugger_launch(wk_debugger *debugger, const wk_launch_options *options, GError **error);

/* Of every job that is launched, held or not. */
void wk_debugger_note_job(wk_debugger *debugger, pid_t pid);

/* Whether that job has yet to get its debugger. */
bool wk_debugger_is_holding(const wk_debugger *debugger);
