/* Joins what ticks saw of one thread, which is states and CPU time, with the stacks that an agent
 * delivers later.
 *
 * A stack stands for the time since the one before it. CPU time is shared among the busy stacks of
 * a batch, since their number follows it more closely than any one tick does. An agent's signals
 * wake a thread that waits; the CPU time which that takes goes under "(sampling overhead)". */
#pragma once

#include "wick/delivery.h"

typedef struct wk_held_thread {
    wk_recording *recording;
    int64_t period_ns;
    char *name;      /* NULL unless the agent samples it; until then nothing is held */
    GArray *spans;   /* wk_sample, from ticks */
    GArray *samples; /* wk_delivered_sample */
    wk_delivered_sample last;
    int64_t owed_cpu_ns;
    bool has_all_spans, has_all_samples;
} wk_held_thread;

wk_held_thread *wk_held_thread_new(wk_recording *recording, int64_t period_ns);
void wk_held_thread_free(wk_held_thread *thread);

/* In place of wk_recording_add_sample. */
void wk_held_thread_add_span(wk_held_thread *thread, const wk_sample *span);

/* Hands the recording all that has a stack. Time before `give_up_ns` goes without one. */
void wk_held_thread_release(wk_held_thread *thread, int64_t give_up_ns);

/* The start of what is held; INT64_MAX if nothing is. */
int64_t wk_held_thread_oldest_ns(const wk_held_thread *thread);
