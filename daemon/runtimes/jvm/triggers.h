/* Makes running threads hand in samples. The triggers are Wick's own perf events where it can have
 * them, so that they end with Wick, and otherwise the agent's timers. */
#pragma once

#include "threads.h"

typedef struct {
    int64_t period_ns;
    bool uses_timers, leaves_out_kernel;
    bool is_taken[JVM_SLOTS];
} jvm_triggers;

void jvm_triggers_init(jvm_triggers *triggers, int64_t period_ns, bool no_perf_events);

/* Gives the thread a slot, unless all are taken. */
void jvm_triggers_arm(jvm_triggers *triggers, const jvm_link *link, jvm_thread *thread, pid_t tid);
void jvm_triggers_disarm(jvm_triggers *triggers, const jvm_link *link, jvm_thread *thread);

/* With no agent: waits for the kernel to sample a running thread, for half a second at most. Fills
 * in the registers and the stack of a moment that jvm_thread_read has begun. */
bool jvm_sample_once(pid_t tid, jvm_moment *moment, GByteArray *stack);
