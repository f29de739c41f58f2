/* Makes the processes of a job that Wick starts wait at a chosen point of their start-up, without
 * changing their environment or arguments.
 *
 * The job's first thread is traced from one system call to the next, through exec and fork, for
 * five seconds of its own running and sleeping at most. A process that reaches the chosen point is
 * sent to sleep, and neither it nor its children are traced any longer, so an agent can be loaded.
 * The sleep ends by itself after 30 seconds, should Wick die. Any thread may use a gate. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "wick/launch.h"

/* The fifth argument of the system call in which a process sleeps before its first instruction. */
#define WK_GATE_SLEEP_MARK 0x5769636b

typedef enum {
    WK_GATE_HOLD,
    WK_GATE_HOLD_AT_ENTRY, /* the only verdict that counts just after an exec */
    WK_GATE_NOT_YET,
    WK_GATE_NOT_THIS_CODE, /* ask again only once it has loaded another program or library */
    WK_GATE_NEVER,
} wk_gate_verdict;

typedef struct wk_start_gate wk_start_gate;

/* For a child that has yet to call exec. `judge` is asked on another thread, while a process is
 * stopped just after an exec or a look at a file. A job that cannot be traced simply does not wait.
 */
wk_start_gate *wk_start_gate_new(pid_t pid, bool follow_forks, wk_gate_verdict (*judge)(pid_t pid));

/* Dropping the last reference lets every process go on, which may block for a moment. */
wk_start_gate *wk_start_gate_ref(wk_start_gate *gate);
void wk_start_gate_unref(wk_start_gate *gate);

/* Blocks until the process is asleep at the gate, or never will be. */
void wk_start_gate_wait(wk_start_gate *gate, pid_t pid);
bool wk_start_gate_is_undecided(const wk_start_gate *gate, pid_t pid);

/* Lets it go on, if it is asleep there. */
void wk_start_gate_open(wk_start_gate *gate, pid_t pid);

bool wk_start_gate_holds(wk_start_gate *gate, pid_t pid);

/* wk_launch, with a new gate. There may be one even if the launch fails. */
pid_t wk_launch_at_gate(const wk_launch_options *options, bool follow_forks,
                        wk_gate_verdict (*judge)(pid_t pid), wk_start_gate **gate, GError **error);
