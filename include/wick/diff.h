/* What changed between two profiles, and whether it is a regression. docs/ci.md gives the rules. */
#pragma once

#include "wick/profile.h"

typedef enum {
    WK_MEASURE_CPU,
    WK_MEASURE_WAITING, /* of threads that do work */
    WK_MEASURE_COUNT,
} wk_measure;

/* "cpu" or "waiting". */
const char *wk_measure_name(wk_measure measure);

typedef struct {
    bool absolute;    /* compare times, not shares; both profiles must have the same unit */
    double threshold; /* in points; INFINITY for no gate */
} wk_diff_options;

typedef enum {
    WK_VERDICT_PASSED,
    WK_VERDICT_UNCLEAR, /* past the threshold, but noise could explain it */
    WK_VERDICT_FAILED,
} wk_verdict;

/* "passed", "unclear" or "failed". */
const char *wk_verdict_name(wk_verdict verdict);

typedef struct {
    int64_t old_ns, new_ns;
    double old_share, new_share; /* in percent: of CPU time, or for waiting, of both measures */
    double growth; /* in points: of share, or if absolute, of the old profile's time */
    double noise;  /* the most growth that sampling explains */
    wk_verdict verdict;
} wk_change;

typedef struct {
    const wk_frame *frame; /* the new profile's, if it has the function */
    wk_measure measure;
    wk_change self;
    wk_change total; /* with its callees; it passes if one of them takes the blame */
} wk_function_change;

typedef struct {
    wk_diff_options options;
    int64_t old_ns[WK_MEASURE_COUNT], new_ns[WK_MEASURE_COUNT];
    wk_change overall; /* of both measures; it is judged only if absolute */
    GArray *functions; /* wk_function_change: the worst verdicts, then the largest changes, first */
    wk_verdict verdict;
} wk_diff;

/* The result points into both profiles. */
wk_diff *wk_diff_new(const wk_profile *before, const wk_profile *after,
                     const wk_diff_options *options);
void wk_diff_free(wk_diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_diff, wk_diff_free)

/* The change that speaks for a row: its own time, unless only its total is at fault. */
static inline const wk_change *wk_telling_change(const wk_function_change *row) {
    return row->total.verdict > row->self.verdict ? &row->total : &row->self;
}
