/* The engine's side of wick/delivery.h. A delivery stands in for its runtime in the attachment, so
 * ticks go on as for any other process, and it stays until the agent's last samples have come. */
#pragma once

#include "held_thread.h"

typedef struct wk_deliveries wk_deliveries;
typedef struct wk_delivery wk_delivery;

wk_deliveries *wk_deliveries_new(wk_recording *recording);

/* Every delivery must have been ended. It waits for their last samples, a second or two at most. */
void wk_deliveries_free(wk_deliveries *all);

/* Hands the recording what has its stacks by now, or has waited for too long. */
void wk_deliveries_release(wk_deliveries *all);

/* Someone waits for all that has been sampled so far. */
void wk_deliveries_hurry(wk_deliveries *all);

/* The start of the oldest time that is held; INT64_MAX if none is. */
int64_t wk_deliveries_oldest_ns(const wk_deliveries *all);

/* Returns false if the process must be sampled as native code. It may set `delivery` even so, if
 * the agent is still to come. It blocks only for one look. */
bool wk_delivery_begin(wk_deliveries *all, pid_t pid, wk_attachment *attachment,
                       const wk_terms *terms, wk_delivery **delivery, GError **error);

/* For each tick. False means that the process should now be sampled the other way; ending the
 * delivery then keeps its link for the next wk_delivery_begin. */
bool wk_delivery_tick(wk_delivery *delivery);

void wk_delivery_end(wk_delivery *delivery);

/* In place of wk_recording_add_process and wk_recording_add_thread, so that a process keeps its
 * rows whichever way it is sampled. `delivery` may be NULL. A thread's start becomes the earliest
 * time for its further samples. */
uint32_t wk_delivery_add_process(wk_delivery *delivery, wk_recording *recording,
                                 const wk_process *process);
uint32_t wk_delivery_add_thread(wk_delivery *delivery, wk_recording *recording, wk_thread *thread);

/* Whether a thread is the agent's own, and whether that cannot be told yet. `name` is as shown. */
bool wk_delivery_hides(const wk_delivery *delivery, pid_t inner_tid, const char *name);
bool wk_delivery_is_starting(const wk_delivery *delivery);

/* Where a thread's track must put its samples, or NULL. It lasts until the thread is forgotten. */
wk_held_thread *wk_delivery_hold(wk_delivery *delivery, pid_t inner_tid);
