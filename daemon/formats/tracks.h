/* A profile taken apart by thread, which is how the writers of other tools' formats need it. */
#pragma once

#include "wick/clock.h"
#include "wick/flame_tree.h"
#include "wick/json_writer.h"

typedef struct {
    const wk_thread *thread;
    char *label;        /* the thread's name, and its process if the profile has several */
    GPtrArray *samples; /* const wk_sample, in time order */
    GPtrArray *totals;  /* const wk_total */
} wk_track;

/* A wk_track for each thread that has samples or totals, by id. They point into the profile.
 * A format that adds all threads up goes without tasks, and gets wk_totalled_threads. */
GPtrArray *wk_tracks(const wk_profile *profile, bool with_tasks);

/* The first process's name after any exec, as a launcher's says little. "" if there is none. */
const char *wk_program_name(const wk_profile *profile);

/* A stretch of time in one node of a flame builder. */
typedef struct {
    int64_t start_ns, length_ns;
    uint32_t node;
    uint32_t line; /* in the node's function, or in its parent's if it is a waiting leaf */
} wk_span;

/* Both add a track's weight to `builder`, and append it to `spans` as wk_span. Samples keep their
 * starts. Totals have none, and come in the order of the tree, so that end to end they look like
 * a flame graph. */
void wk_add_sample_spans(const wk_profile *profile, const wk_track *track, wk_clock clock,
                         wk_flame_builder *builder, GArray *spans);
void wk_add_total_spans(const wk_profile *profile, const wk_track *track, wk_clock clock,
                        wk_flame_builder *builder, GArray *spans);

/* Writers round points in time and running sums, never lengths, so errors do not add up. */
static inline int64_t wk_round_us(int64_t time_ns) {
    return (time_ns + WK_MICROSECOND / 2) / WK_MICROSECOND;
}
