/* Judges each function's growth against the threshold and against sampling noise.
 *
 * A share is a proportion of weighted samples. Its noise is taken as the larger of two estimates:
 * one from the function's own samples, which sees a few heavy ones, and a binomial one at the mean
 * of both shares, which still works when a function has all of a short run's samples, or none.
 * Both treat ticks as independent, which overstates the noise of long phases and so errs to
 * passing.
 */
#include <math.h>

#include "diff_steps.h"

/* Standard errors. Chance passes this once in 30,000 times, which leaves room for the hundreds of
 * functions that each get a chance under a low threshold. */
static const double NOISE_LIMIT = 4;

typedef struct {
    wk_amount *by_stack, *self, *total;
    wk_amount sum;
    double unseen_ns; /* under markers that stand for no known stack */
    wk_amount whole;  /* what its shares are of */
} measured;

typedef struct {
    wk_call_tree tree;
    measured measures[WK_MEASURE_COUNT];
    wk_amount all;
} side;

typedef struct {
    wk_diff_options options;
    bool has_whole_jobs; /* both run from a job's start to its end, so their lengths compare */
    uint32_t function_count;
    const wk_frame **frames; /* by function */
    side sides[WK_SIDES];
} comparison;

const char *wk_measure_name(wk_measure measure) {
    return measure == WK_MEASURE_CPU ? "cpu" : "waiting";
}

const char *wk_verdict_name(wk_verdict verdict) {
    static const char *const names[] = {"passed", "unclear", "failed"};
    return names[verdict];
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static void measure_side(side *into, const wk_profile *profile, const double *working) {
    for (int measure = 0; measure < WK_MEASURE_COUNT; measure++) {
        measured *times = &into->measures[measure];
        times->by_stack = wk_weigh_stacks(profile, working, measure);
        times->self = wk_sum_self(&into->tree, times->by_stack);
        times->total = wk_sum_total(&into->tree, times->by_stack);
        for (uint32_t id = 0; id < into->tree.function_count; id++)
            wk_amount_add(&times->sum, times->self[id]);
        wk_amount_add(&into->all, times->sum);
    }
    /* Waiting would dilute CPU shares, and would move them whenever the machine's speed drifts. */
    into->measures[WK_MEASURE_CPU].whole = into->measures[WK_MEASURE_CPU].sum;
    into->measures[WK_MEASURE_WAITING].whole = into->all;
}

/* Such time says how well sampling went, not what the job did. */
static bool is_unseen(const wk_frame *frame) {
    static const char *const markers[] = {"(not sampled)", "(unreadable stack)",
                                          "(sampling overhead)", NULL};
    return !*frame->file && g_strv_contains(markers, frame->name);
}

static void sum_unseen(const comparison *both, side *into) {
    for (uint32_t id = 0; id < both->function_count; id++)
        for (int measure = 0; measure < WK_MEASURE_COUNT && is_unseen(both->frames[id]); measure++)
            into->measures[measure].unseen_ns += into->measures[measure].self[id].ns;
}

static void clear_side(side *cleared) {
    wk_call_tree_clear(&cleared->tree);
    for (int measure = 0; measure < WK_MEASURE_COUNT; measure++) {
        g_free(cleared->measures[measure].by_stack);
        g_free(cleared->measures[measure].self);
        g_free(cleared->measures[measure].total);
    }
}

/* Of the part's time, given that the whole is known. */
static double variance_of(wk_amount part, wk_amount whole, double mean_share) {
    double share = ratio(part.ns, whole.ns);
    double own = (1 - share) * (1 - share) * part.variance +
                 share * share * MAX(whole.variance - part.variance, 0);
    return MAX(own, mean_share * (1 - mean_share) * whole.variance);
}

static wk_verdict judge(const comparison *both, double growth, double noise) {
    /* Keeps the rounding of doubles from failing equal shares at a threshold of 0. */
    static const double slack = 1e-9;
    if (growth <= both->options.threshold + slack)
        return WK_VERDICT_PASSED;
    return growth > noise ? WK_VERDICT_FAILED : WK_VERDICT_UNCLEAR;
}

static wk_change compare(const comparison *both, wk_measure measure, wk_amount old, wk_amount new) {
    wk_amount old_whole = both->sides[WK_OLD].measures[measure].whole;
    wk_amount new_whole = both->sides[WK_NEW].measures[measure].whole;
    double old_share = ratio(old.ns, old_whole.ns), new_share = ratio(new.ns, new_whole.ns);
    double mean_share = (old_share + new_share) / 2;
    double old_scale =
        ratio(100, both->options.absolute ? both->sides[WK_OLD].all.ns : old_whole.ns);
    double new_scale = both->options.absolute ? old_scale : ratio(100, new_whole.ns);
    wk_change change = {.old_ns = llround(old.ns),
                        .new_ns = llround(new.ns),
                        .old_share = 100 * old_share,
                        .new_share = 100 * new_share,
                        .growth = new.ns *new_scale - old.ns *old_scale};
    change.noise =
        NOISE_LIMIT * sqrt(old_scale * old_scale * variance_of(old, old_whole, mean_share) +
                           new_scale * new_scale * variance_of(new, new_whole, mean_share));
    /* Growth may also be time that only the old run failed to see, or a busier machine. */
    change.noise += fmax(0, both->sides[WK_OLD].measures[measure].unseen_ns * old_scale -
                                both->sides[WK_NEW].measures[measure].unseen_ns * new_scale);
    change.noise += fmax(0, new.stretch_ns - old.stretch_ns) * new_scale;
    /* A sleep takes as long on any machine, so its share grows when the rest only got faster. */
    if (measure == WK_MEASURE_WAITING && both->has_whole_jobs && change.growth > 0)
        change.growth = CLAMP((new.ns - old.ns) * new_scale, 0, change.growth);
    change.verdict = judge(both, change.growth, change.noise);
    return change;
}

/* A total is no estimate: a sampler knows how long it ran, to within a sample at each end. */
static wk_change compare_overall(const comparison *both) {
    wk_amount old = both->sides[WK_OLD].all, new = both->sides[WK_NEW].all;
    double sample_ns = hypot(ratio(old.variance, old.ns), ratio(new.variance, new.ns));
    wk_change change = {
        .old_ns = llround(old.ns),
        .new_ns = llround(new.ns),
        .old_share = 100,
        .new_share = 100,
        .growth = 100 * ratio(new.ns - old.ns, old.ns),
        .noise = 100 *
                 ratio(NOISE_LIMIT * sample_ns + fmax(0, new.stretch_ns - old.stretch_ns), old.ns)};
    if (both->options.absolute)
        change.verdict = judge(both, change.growth, change.noise);
    return change;
}

/* By function, the old time of the work that it now has beneath it. Each function's old self time
 * is spread over its new stacks, and the time of those that are gone is spread over all of them. A
 * new wrapper or a renamed caller thus starts from all that it has, and a new feature from little.
 */
static wk_amount *inherit_totals(const comparison *both, wk_measure measure) {
    const wk_call_tree *tree = &both->sides[WK_NEW].tree;
    const measured *old = &both->sides[WK_OLD].measures[measure];
    const measured *new = &both->sides[WK_NEW].measures[measure];
    wk_amount gone = {0};
    for (uint32_t id = 0; id < both->function_count; id++)
        if (new->self[id].ns <= 0)
            wk_amount_add(&gone, old->self[id]);
    g_autofree wk_amount *inherited = g_new0(wk_amount, tree->stack_count);
    for (uint32_t id = 0; id < tree->stack_count; id++) {
        uint32_t function = tree->functions[id];
        double of_function = ratio(new->by_stack[id].ns, new->self[function].ns);
        double of_all = ratio(new->by_stack[id].ns, new->sum.ns);
        const wk_amount *self = &old->self[function];
        inherited[id] = (wk_amount){of_function * self->ns + of_all * gone.ns,
                                    of_function * self->variance + of_all * gone.variance,
                                    of_function * self->stretch_ns + of_all * gone.stretch_ns};
    }
    return wk_sum_total(tree, inherited);
}

static wk_function_change *compare_functions(const comparison *both, wk_measure measure) {
    const measured *old = &both->sides[WK_OLD].measures[measure];
    const measured *new = &both->sides[WK_NEW].measures[measure];
    g_autofree wk_amount *inherited = inherit_totals(both, measure);
    wk_function_change *rows = g_new0(wk_function_change, both->function_count);
    for (uint32_t id = 0; id < both->function_count; id++) {
        rows[id] = (wk_function_change){both->frames[id], measure,
                                        compare(both, measure, old->self[id], new->self[id]),
                                        compare(both, measure, old->total[id], new->total[id])};
        /* Work that only moved beneath a function is not its fault. */
        wk_change unmoved = compare(both, measure, inherited[id], new->total[id]);
        rows[id].total.verdict = MIN(rows[id].total.verdict, unmoved.verdict);
        if (is_unseen(both->frames[id]))
            rows[id].self.verdict = rows[id].total.verdict = WK_VERDICT_PASSED;
    }
    return rows;
}

static wk_verdict verdict_of(const wk_function_change *row) {
    return wk_telling_change(row)->verdict;
}

/* Clears a caller's total if one of its callees is as much at fault. Functions that call each other
 * would clear each other, so then none is cleared. */
static void blame_innermost(const comparison *both, wk_measure measure, wk_function_change *rows) {
    const wk_call_tree *tree = &both->sides[WK_NEW].tree;
    const wk_amount *by_stack = both->sides[WK_NEW].measures[measure].by_stack;
    g_autofree bool *has_time = g_new0(bool, tree->stack_count);
    g_autofree wk_verdict *below_stack = g_new0(wk_verdict, tree->stack_count);
    g_autofree wk_verdict *below_function = g_new0(wk_verdict, both->function_count);
    for (uint32_t id = tree->stack_count; id-- > 1;) {
        if (!has_time[id] && by_stack[id].ns <= 0)
            continue;
        uint32_t function = tree->functions[id], parent = tree->parents[id];
        wk_verdict own = tree->outermost[id] ? verdict_of(&rows[function]) : WK_VERDICT_PASSED;
        has_time[parent] = true;
        below_function[function] = MAX(below_function[function], below_stack[id]);
        below_stack[parent] = MAX(below_stack[parent], MAX(below_stack[id], own));
    }
    wk_verdict worst_left = WK_VERDICT_PASSED;
    for (uint32_t id = 0; id < both->function_count; id++) {
        bool is_cleared = rows[id].total.verdict <= below_function[id];
        worst_left = MAX(worst_left, is_cleared ? rows[id].self.verdict : verdict_of(&rows[id]));
    }
    for (uint32_t id = 0; id < both->function_count; id++)
        if (rows[id].total.verdict <= MIN(below_function[id], worst_left))
            rows[id].total.verdict = WK_VERDICT_PASSED;
}

static void add_rows(wk_diff *diff, const comparison *both, wk_measure measure) {
    diff->old_ns[measure] = llround(both->sides[WK_OLD].measures[measure].sum.ns);
    diff->new_ns[measure] = llround(both->sides[WK_NEW].measures[measure].sum.ns);
    g_autofree wk_function_change *rows = compare_functions(both, measure);
    blame_innermost(both, measure, rows);
    for (uint32_t id = 0; id < both->function_count; id++) {
        if (!rows[id].total.old_ns && !rows[id].total.new_ns)
            continue;
        g_array_append_val(diff->functions, rows[id]);
        diff->verdict = MAX(diff->verdict, verdict_of(&rows[id]));
    }
}

static int compare_rows(const void *left_row, const void *right_row) {
    const wk_change *left = wk_telling_change(left_row), *right = wk_telling_change(right_row);
    if (left->verdict != right->verdict)
        return left->verdict > right->verdict ? -1 : 1;
    return (fabs(left->growth) < fabs(right->growth)) - (fabs(left->growth) > fabs(right->growth));
}

/* Of the frames that make up a function, the one with the most time names it. */
static void name_functions(comparison *both, const wk_profile *profile, const side *times,
                           const uint32_t *function_of_frame) {
    g_autofree double *frame_ns = g_new0(double, profile->frame_count);
    for (uint32_t id = 0; id < profile->stack_count; id++)
        for (int measure = 0; measure < WK_MEASURE_COUNT; measure++)
            frame_ns[wk_stack_at(profile->table, id)->frame] +=
                times->measures[measure].by_stack[id].ns;
    g_autofree double *most_ns = g_new0(double, both->function_count);
    for (uint32_t id = 0; id < profile->frame_count; id++) {
        uint32_t function = function_of_frame[id];
        if (frame_ns[id] < most_ns[function])
            continue;
        most_ns[function] = frame_ns[id];
        both->frames[function] = wk_frame_at(profile->table, id);
    }
}

/* V8's files do not say, but `node --cpu-prof` covers a whole job. */
static bool is_whole_job(const wk_profile *profile) {
    for (guint id = 0; id < profile->processes->len; id++)
        if (wk_profile_process(profile, id)->exit_status != WK_STATUS_UNKNOWN)
            return true;
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);)
        if (wk_is_v8_idle(profile, &each.weight))
            return true;
    return false;
}

wk_diff *wk_diff_new(const wk_profile *before, const wk_profile *after,
                     const wk_diff_options *options) {
    const wk_profile *const profiles[WK_SIDES] = {before, after};
    uint32_t *function_of_frame[WK_SIDES];
    uint32_t count = wk_match_functions(profiles, function_of_frame);
    g_autofree const wk_frame **frames = g_new0(const wk_frame *, count);
    double *working[WK_SIDES];
    wk_rate_threads(profiles, working);
    comparison both = {.options = *options,
                       .has_whole_jobs = is_whole_job(before) && is_whole_job(after),
                       .function_count = count,
                       .frames = frames};
    for (int i = 0; i < WK_SIDES; i++) {
        wk_call_tree_init(&both.sides[i].tree, profiles[i], function_of_frame[i], count);
        measure_side(&both.sides[i], profiles[i], working[i]);
        name_functions(&both, profiles[i], &both.sides[i], function_of_frame[i]);
        g_free(function_of_frame[i]);
        g_free(working[i]);
    }
    for (int i = 0; i < WK_SIDES; i++)
        sum_unseen(&both, &both.sides[i]);

    wk_diff *diff = g_new0(wk_diff, 1);
    diff->options = *options;
    diff->functions = g_array_new(false, false, sizeof(wk_function_change));
    diff->overall = compare_overall(&both);
    diff->verdict = diff->overall.verdict;
    for (int measure = 0; measure < WK_MEASURE_COUNT; measure++)
        add_rows(diff, &both, measure);
    g_array_sort(diff->functions, compare_rows);
    for (int i = 0; i < WK_SIDES; i++)
        clear_side(&both.sides[i]);
    return diff;
}

void wk_diff_free(wk_diff *diff) {
    g_array_unref(diff->functions);
    g_free(diff);
}
