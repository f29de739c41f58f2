/* The steps of a diff: diff_match.c pairs up functions, diff_weights.c decides which time counts,
 * diff_sums.c adds it up by function, and diff.c judges it. */
#pragma once

#include "wick/diff.h"

enum {
    WK_OLD,
    WK_NEW,
    WK_SIDES
};

/* A time, and how far it is in doubt. */
typedef struct {
    double ns;
    double variance; /* the sum of the squares of its samples; 0 if it was measured call by call */
    double stretch_ns; /* of I/O, what may only be the job's other processes waiting for a core */
} wk_amount;

static inline void wk_amount_add(wk_amount *sum, wk_amount part) {
    sum->ns += part.ns;
    sum->variance += part.variance;
    sum->stretch_ns += part.stretch_ns;
}

/* Numbers the functions of both profiles from 0, which is WK_ROOT_FRAME's, and returns how many
 * there are. Each of `function_of_frame` is for the caller to free. */
uint32_t wk_match_functions(const wk_profile *const profiles[WK_SIDES],
                            uint32_t *function_of_frame[WK_SIDES]);

/* Whether this is an event loop's waiting, in a profile of V8's that has it as running time. */
bool wk_is_v8_idle(const wk_profile *profile, const wk_total *weight);

/* By thread, how far it counts as doing work, from 0 to 1. The caller frees each of `working`. */
void wk_rate_threads(const wk_profile *const profiles[WK_SIDES], double *working[WK_SIDES]);

/* The self time of each stack, for the caller to free. */
wk_amount *wk_weigh_stacks(const wk_profile *profile, const double *working, wk_measure measure);

/* A profile's stacks in terms of matched functions. */
typedef struct {
    uint32_t stack_count, function_count;
    uint32_t *parents, *functions; /* by stack */
    bool *outermost;               /* by stack: its function is not among its callers */
} wk_call_tree;

void wk_call_tree_init(wk_call_tree *tree, const wk_profile *profile,
                       const uint32_t *function_of_frame, uint32_t function_count);
void wk_call_tree_clear(wk_call_tree *tree);

/* Both turn amounts by stack into amounts by function, for the caller to free. A recursive
 * function's total counts each stack once. */
wk_amount *wk_sum_self(const wk_call_tree *tree, const wk_amount *by_stack);
wk_amount *wk_sum_total(const wk_call_tree *tree, const wk_amount *by_stack);
