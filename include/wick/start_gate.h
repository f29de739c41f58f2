/* Makes a job that Wick starts wait at a chosen point of its start-up, without changing its
 * environment or arguments.
 *
 * The job's first thread is traced from one system call to the next, through exec but not through
 * fork, for five seconds at most. At the chosen point it is sent to sleep and is traced no longer,
 * so an agent can be loaded. The sleep ends by itself after a few seconds, should Wick die. */
#pragma once

#include <sys/types.h>

typedef enum {
    WK_GATE_HOLD,
    WK_GATE_NOT_YET,
    WK_GATE_NOT_THIS_CODE, /* ask again only once it has loaded another program or library */
    WK_GATE_NEVER,
} wk_gate_verdict;

typedef struct wk_start_gate wk_start_gate;

/* For a child that has yet to call exec. `judge` is asked on another thread, while the job is
 * stopped just after it has looked up a file. A job that cannot be traced simply does not wait. */
wk_start_gate *wk_start_gate_new(pid_t pid, wk_gate_verdict (*judge)(pid_t pid));

/* Blocks until the job is asleep at the gate, or never will be. */
void wk_start_gate_wait(wk_start_gate *gate);

/* Lets the job go on, and frees the gate. It may block for a moment. */
void wk_start_gate_open(wk_start_gate *gate);
