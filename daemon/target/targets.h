/* The processes that Wick follows. Each was named by a user, which makes it a root, or descends
 * from one. Those that hold a runtime are sampled. The others, such as shells, are looked at now
 * and then, since they may yet start or become one that does.
 */
#pragma once

#include "wick/engine.h"
#include "wick/thread_watch.h"

typedef struct wk_targets wk_targets;

/* `on_sampled` is called for each process as its sampling starts, and may be NULL. */
wk_targets *wk_targets_new(wk_recording *recording, const wk_engine_options *options,
                           void (*on_sampled)(pid_t pid, void *data), void *data);

/* Completes the samples of all that are left. */
void wk_targets_free(wk_targets *targets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_targets, wk_targets_free)

/* Follows a process and its descendants, and looks at them at once. `launched` says that Wick
 * started it, so all its time belongs in the recording. */
bool wk_targets_add(wk_targets *targets, pid_t pid, bool launched, GError **error);

/* Stops following a process and its descendants. */
bool wk_targets_remove(wk_targets *targets, pid_t pid, GError **error);

/* True if the process or a descendant is being sampled; otherwise says why not. WK_ERROR_NOT_READY
 * means that this may soon change. */
bool wk_targets_check(const wk_targets *targets, pid_t pid, GError **error);

bool wk_targets_any_followed(const wk_targets *targets);
bool wk_targets_any_sampled(const wk_targets *targets);

/* Samples every process that holds a runtime. */
void wk_targets_tick(wk_targets *targets, const wk_tick *tick, int64_t period_ns);

/* Does what is due besides sampling, and returns when something is due next. */
int64_t wk_targets_tend(wk_targets *targets, int64_t now_ns);

/* Hands the recording everything up to the last tick. */
void wk_targets_flush(wk_targets *targets);
