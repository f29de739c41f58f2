/* A process whose runtime has been found, from then until it exits or calls exec. */
#pragma once

#include "wick/engine.h"
#include "wick/thread_watch.h"

typedef struct wk_sampled_process wk_sampled_process;

/* Attaches and adds the process to the recording. With `from_birth`, the CPU time that it has used
 * so far belongs there too. The options must outlive it. */
wk_sampled_process *wk_sampled_process_new(pid_t pid, wk_recording *recording,
                                           const wk_engine_options *options, bool from_birth,
                                           GError **error);

/* Completes its rows and samples, and frees it. */
void wk_sampled_process_finish(wk_sampled_process *process);

/* These two append the pids of children that they notice to `children`, and return false once the
 * process has exited or called exec. The second is for a few times a second. */
bool wk_sampled_process_tick(wk_sampled_process *process, const wk_tick *tick, int64_t period_ns,
                             GArray *children);
bool wk_sampled_process_audit(wk_sampled_process *process, GArray *children);

/* Hands the recording everything up to the last tick. */
void wk_sampled_process_flush(wk_sampled_process *process);
