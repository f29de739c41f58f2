/* The processes that Wick follows. Each was named by a user, which makes it a root, or descends
 * from one. A process is sampled once it is clear what it runs. Until then it is looked at now and
 * then, and its native samples are kept; if it ends first, they join those of its program.
 */
#pragma once

#include "deliveries.h"
#include "pause.h"
#include "wick/engine.h"
#include "wick/naming.h"
#include "wick/runtime.h"
#include "wick/thread_watch.h"

typedef struct wk_targets wk_targets;

/* `on_sampled` is called for each process as its sampling starts, when its row is the
 * recording's last. It may be NULL. */
wk_targets *wk_targets_new(wk_recording *recording, const wk_engine_options *options,
                           void (*on_sampled)(pid_t pid, void *data), void *data);

/* For one tick only. With `names_none`, adding a process does not count as a user naming it. */
wk_targets *wk_targets_new_for_dump(wk_recording *recording, const wk_engine_options *options,
                                    bool names_none);

/* Completes the samples of all that are left. */
void wk_targets_free(wk_targets *targets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_targets, wk_targets_free)

/* For a job that has been forked and is yet to be added: covers it from its first instruction. */
void wk_targets_expect(wk_targets *targets, pid_t pid);

/* Follows a process and its descendants, and looks at them at once. `launched` says that Wick
 * started it, so all its time belongs in the recording. */
bool wk_targets_add(wk_targets *targets, pid_t pid, bool launched, GError **error);

/* Stops following a process and its descendants. */
bool wk_targets_remove(wk_targets *targets, pid_t pid, GError **error);

/* True if the process or a descendant is being sampled; otherwise says why not. WK_ERROR_NOT_READY
 * means that this may soon change. */
bool wk_targets_check(const wk_targets *targets, pid_t pid, GError **error);

/* NULL unless the process is being sampled. */
const wk_attachment *wk_targets_attachment(const wk_targets *targets, pid_t pid);

void wk_targets_note_pause(wk_targets *targets, pid_t pid, wk_pause pause);

/* See wk_engine_begin_phase. */
void wk_targets_forget_samples(wk_targets *targets);

bool wk_targets_any_followed(const wk_targets *targets);
bool wk_targets_any_sampled(const wk_targets *targets);

wk_naming *wk_targets_naming(wk_targets *targets);
wk_deliveries *wk_targets_deliveries(wk_targets *targets);

/* When this is readable, native samples should be taken in before the next tick. It may be -1. */
int wk_targets_descriptor(const wk_targets *targets);
void wk_targets_drain(wk_targets *targets, int64_t now_ns, int64_t period_ns);

/* True if waiting would get some running thread its first native stack. */
bool wk_targets_await_samples(const wk_targets *targets);

/* Samples every process that is ready for it. */
void wk_targets_tick(wk_targets *targets, const wk_tick *tick, int64_t period_ns);

/* Does what is due besides sampling, and returns when something is due next. */
int64_t wk_targets_tend(wk_targets *targets, int64_t now_ns);

/* Hands the recording everything up to the last tick, except samples that wait for names. */
void wk_targets_flush(wk_targets *targets);
