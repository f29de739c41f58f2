/* What a sampled thread does otherwise when its stacks are native or mixed.
 *
 * Its CPU time is still measured, but goes where the kernel's samples say, a period for each. What
 * they leave over was spent in the kernel, where an ordinary user gets none.
 */
#pragma once

#include "sampled_thread.h"

/* Sets the thread's stack for this tick. `request` has the runtime's own, and may be NULL. */
void wk_native_thread_look(wk_sampled_thread *thread, wk_process_context *context,
                           const wk_stack_request *request);

/* False where there are no samples to go by, so that ticks decide as for any other thread. */
bool wk_native_thread_is_charged(const wk_process_context *context);

/* Gives out the CPU time that is owed, and with it the wall time up to `until_ns`. */
void wk_native_thread_charge(wk_sampled_thread *thread, wk_process_context *context,
                             int64_t until_ns);

/* Gives out all the rest. */
void wk_native_thread_finish(wk_sampled_thread *thread, wk_process_context *context);

/* For time that no tick saw: gives `cpu_ns` to the samples, which it removes, and what they do not
 * explain to "(not sampled)". It takes as much wall time before `now_ns` as the track has left. */
void wk_charge_unseen(wk_track *track, GArray *samples, int64_t cpu_ns, int64_t now_ns);
