#include <math.h>

#include "internal.h"

#define CONFIDENCE 0.95
#define LEAST_FALL 1.05 /* as a ratio */
#define LEAST_TREND 2.0 /* in standard deviations */
#define MOST_CHANCE 0.05

enum {
    MOST_FREEDOM = 20000, /* from there on, the quantile changes only in its fifth digit */
    BISECTIONS = 50,
    FEWEST_FOR_TREND = 5,
    MOST_TREND_POINTS = 60,
};

/* P(|T| < t) at the angle atan(t / sqrt(freedom)). For whole degrees it is a finite series. */
static double central_probability(double angle, size_t freedom) {
    bool is_odd = freedom % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (size_t power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

static double student_quantile(size_t freedom) {
    freedom = MIN(freedom, MOST_FREEDOM);
    double low = 0, high = G_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(central_probability(middle, freedom) < CONFIDENCE ? &low : &high) = middle;
    }
    return sqrt((double)freedom) * tan(low);
}

static int compare(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_of(const double *values, size_t count) {
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

static double sum_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

wk_bench_summary wk_bench_summarise(const GArray *array, wk_bench_aggregate aggregate) {
    wk_bench_summary summary = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    const double *values = (const double *)array->data;
    size_t count = array->len;
    if (!count)
        return summary;
    double total = sum_of(values, count), squares = 0;
    summary.mean = total / (double)count;
    summary.median = median_of(values, count);
    for (size_t i = 0; i < count; i++) {
        summary.minimum = fmin(summary.minimum, values[i]);
        summary.maximum = fmax(summary.maximum, values[i]);
        squares += (values[i] - summary.mean) * (values[i] - summary.mean);
    }
    summary.value = aggregate == WK_BENCH_TOTAL     ? total
                    : aggregate == WK_BENCH_MAXIMUM ? summary.maximum
                                                    : summary.mean;
    if (count > 1)
        summary.deviation = sqrt(squares / (double)(count - 1));
    if (count > 1 && aggregate == WK_BENCH_MEAN) {
        summary.margin = student_quantile(count - 1) * summary.deviation / sqrt((double)count);
        summary.low = fmax(summary.mean - summary.margin, 0);
        summary.high = summary.mean + summary.margin;
    }
    return summary;
}

/* The Mann-Kendall test, which looks only at the order of each pair. */
static bool has_falling_trend(const double *values, size_t count) {
    double score = 0, n = (double)count;
    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count; j++)
            score += compare(&values[i], &values[j]);
    size_t third = count / 3;
    return score - 1 > LEAST_TREND * sqrt(n * (n - 1) * (2 * n + 5) / 18) &&
           median_of(values, third) > LEAST_FALL * median_of(values + count - third, third);
}

/* A JIT that takes over early leaves no trend: only a few first values above all the others. */
static bool has_slow_start(const double *values, size_t count) {
    double mean = sum_of(values, count) / (double)count, lowest_before = INFINITY, chance = 1;
    for (size_t head = 1; head <= count / 2; head++) {
        lowest_before = fmin(lowest_before, values[head - 1]);
        chance *= (double)head / (double)(count - head + 1);
        double highest_after = 0;
        for (size_t i = head; i < count; i++)
            highest_after = fmax(highest_after, values[i]);
        double mean_after = sum_of(values + head, count - head) / (double)(count - head);
        if (lowest_before > highest_after && chance < MOST_CHANCE && mean > LEAST_FALL * mean_after)
            return true;
    }
    return false;
}

bool wk_bench_is_falling(const GArray *array) {
    if (array->len < FEWEST_FOR_TREND)
        return false;
    double points[MOST_TREND_POINTS];
    size_t count = MIN(array->len, MOST_TREND_POINTS);
    for (size_t i = 0; i < count; i++) {
        size_t first = i * array->len / count, end = (i + 1) * array->len / count;
        points[i] = median_of(&g_array_index(array, double, first), end - first);
    }
    return has_falling_trend(points, count) || has_slow_start(points, count);
}
