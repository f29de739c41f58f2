/* A process whose runtime has been found, from then until it exits or calls exec. */
#pragma once

#include "sampled_thread.h"

typedef struct wk_sampled_process wk_sampled_process;

/* What to make of a process in which no runtime is running. */
typedef enum {
    WK_NATIVE_NOT_YET,      /* it is young, and may be about to end or to start one */
    WK_NATIVE_IF_NO_OTHER,  /* but wait for a runtime that is loaded and has not started */
    WK_NATIVE_UNLESS_READY, /* that one has had its time */
} wk_native_policy;

/* Attaches and adds the process to the recording. With `from_birth`, the CPU time that it has used
 * so far belongs there too. */
wk_sampled_process *wk_sampled_process_new(pid_t pid, wk_sampling *sampling,
                                           wk_native_policy policy, wk_terms terms, bool from_birth,
                                           GError **error);

const wk_attachment *wk_sampled_process_attachment(const wk_sampled_process *process);

void wk_sampled_process_note_pause(wk_sampled_process *process, wk_pause pause);

/* For a process that was taken as native code: whether it may have gained a runtime since the last
 * call. It takes no system call. */
bool wk_sampled_process_has_new_code(wk_sampled_process *process);

/* True if a thread is running, and waiting would get it its first native stack. */
bool wk_sampled_process_awaits_samples(const wk_sampled_process *process);

/* Completes its rows and samples, and frees it. */
void wk_sampled_process_finish(wk_sampled_process *process);

/* These two append the pids of children that they notice to `children`, and return false once the
 * process has exited or called exec. The second is for a few times a second. */
bool wk_sampled_process_tick(wk_sampled_process *process, const wk_tick *tick, int64_t period_ns,
                             GArray *children);
bool wk_sampled_process_audit(wk_sampled_process *process, GArray *children);

/* Hands the recording everything up to the last tick. */
void wk_sampled_process_flush(wk_sampled_process *process);

/* Whether it is sampled as native code because its runtime refused the terms. */
bool wk_sampled_process_was_declined(const wk_sampled_process *process);
