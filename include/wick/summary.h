/* A profile's time by function and by state, overall and for each thread.
 *
 * Times are whole microseconds, rounded so that the parts add up to their total exactly.
 */
#pragma once

#include "wick/profile.h"

typedef struct {
    uint32_t frame;   /* WK_ROOT_FRAME holds the time of threads that had no stack */
    int64_t self_us;  /* under the wall clock, with the time that the function itself waited */
    int64_t total_us; /* with its callees; a recursive function counts once */
    int64_t samples;  /* in which it is the innermost */
    int64_t calls;    /* 0 when unknown */
} wk_function_time;

typedef struct {
    int64_t total_us; /* cpu_us or wall_us, by the summary's clock */
    int64_t cpu_us, wall_us;
    int64_t state_us[WK_STATE_COUNT]; /* wall time */
    int64_t samples, calls;
    GArray *functions; /* wk_function_time: all with time or calls, hottest self time first */
} wk_breakdown;

typedef struct {
    wk_clock clock;
    wk_breakdown overall; /* of wk_totalled_threads */
    uint32_t thread_count;
    wk_breakdown threads[]; /* by thread id */
} wk_summary;

/* By thread id, whether a sum of all threads covers it; the caller frees them. A task's time is its
 * OS thread's too, so tasks count only in a process of which a filter has left no OS thread. */
bool *wk_totalled_threads(const wk_profile *profile);

wk_summary *wk_summarize(const wk_profile *profile, wk_clock clock);
void wk_summary_free(wk_summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_summary, wk_summary_free)
