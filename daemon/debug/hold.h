/* Keeps a job that Wick starts from its first line until a debugger is in it. Of its processes,
 * the first that can be debugged is the one that stops. A hold suits any thread. */
#pragma once

#include "wick/launch.h"
#include "wick/runtime.h"

typedef struct debug_hold debug_hold;

/* wk_launch. There is a hold only if that succeeds. */
pid_t debug_hold_launch(const wk_launch_options *options, bool follow_forks, debug_hold **hold,
                        GError **error);

/* With the last reference, every process goes on. */
debug_hold *debug_hold_ref(debug_hold *hold);
void debug_hold_unref(debug_hold *hold);

/* Whether the job's first process is still being followed through its start-up. */
bool debug_hold_is_following(const debug_hold *hold);

/* Blocks until it is clear whether the process waits. True for the first that does. */
bool debug_hold_claim(debug_hold *hold, pid_t pid, wk_stack_table *table,
                      wk_attachment *attachment);

/* Lets the process go on, and drops a reference. */
void debug_hold_release(debug_hold *hold, pid_t pid);

/* Lets no process claim it any more. False if one has. */
bool debug_hold_give_up(debug_hold *hold);
