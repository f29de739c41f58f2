/* Turns what each tick saw of one thread into samples.
 *
 * Wall time is sampled: the time since the last tick goes to the stack and state seen now. CPU
 * time is measured, and is owed until a tick finds the thread running. So a thread that works in
 * bursts shorter than a tick has its CPU time charged to where it works, not to where it sleeps.
 */
#pragma once

#include "held_thread.h"
#include "wick/naming.h"

typedef struct {
    wk_recording *recording;
    wk_naming *naming;    /* NULL unless its stacks may be provisional */
    wk_held_thread *held; /* NULL unless its stacks are delivered later */
    bool is_charged;      /* its CPU time waits for wk_track_charge instead */
    wk_sample open;       /* not yet in the recording; it ends at the last tick */
    int64_t owed_cpu_ns;
    int64_t owed_since_ns;
    uint32_t awake_stack; /* where it was last seen awake */
    int64_t awake_ns;
} wk_track;

wk_track wk_track_begin(wk_recording *recording, uint32_t thread, int64_t start_ns);

static inline int64_t wk_track_end_ns(const wk_track *track) {
    return track->open.start_ns + track->open.wall_ns;
}

/* Ticks have found nothing new, up to and including one at `now_ns`. */
static inline void wk_track_repeat(wk_track *track, int64_t now_ns, uint32_t ticks) {
    track->open.wall_ns = now_ns / 1000 * 1000 - track->open.start_ns;
    track->open.count += ticks;
}

void wk_track_tick(wk_track *track, int64_t now_ns, uint32_t stack, wk_state state);

/* May be negative, which later CPU time pays off. */
void wk_track_add_cpu(wk_track *track, int64_t cpu_ns);

/* Gives the time up to `now_ns`, and unless it is charged the CPU time owed, to a stack that no
 * tick saw. */
void wk_track_skip(wk_track *track, int64_t now_ns, uint32_t stack, wk_state state);

/* Gives a stack up to `cpu_ns` of the CPU time owed, and any running time up to `until_ns`. */
void wk_track_charge(wk_track *track, uint32_t stack, int64_t cpu_ns, int64_t until_ns,
                     uint32_t ticks);

/* Leaves any time up to `now_ns` without samples. */
void wk_track_resume(wk_track *track, int64_t now_ns);

/* The last `duration_ns` of the current wait turned out to be a wait for a core. */
void wk_track_was_runnable(wk_track *track, int64_t duration_ns);

/* Hands the recording everything up to the last tick. With `last`, no CPU time stays owed. */
void wk_track_flush(wk_track *track, bool last);
