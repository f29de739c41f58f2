#include <math.h>

#include "check.h"
#include "wick/bench.h"

#define VALUES(...)                                                                                \
    g_array_append_vals(g_array_new(false, false, sizeof(double)), (double[]){__VA_ARGS__},        \
                        sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static bool is_falling(GArray *taken) {
    g_autoptr(GArray) values = taken;
    return wk_bench_is_falling(values);
}

static void aggregates(void) {
    g_autoptr(GArray) values = VALUES(9, 1, 4, 2);
    wk_bench_summary summary = wk_bench_summarise(values, WK_BENCH_MEAN);
    CU_ASSERT(summary.value == 4 && summary.median == 3);
    CU_ASSERT(summary.minimum == 1 && summary.maximum == 9);
    CU_ASSERT_DOUBLE_EQUAL(summary.deviation, sqrt(38.0 / 3), 1e-9);
    CU_ASSERT(summary.margin > 4 && summary.low == 0 && summary.high == 4 + summary.margin);
    CU_ASSERT(wk_bench_summarise(values, WK_BENCH_TOTAL).value == 16);
    CU_ASSERT(wk_bench_summarise(values, WK_BENCH_MAXIMUM).value == 9);
    CU_ASSERT(isnan(wk_bench_summarise(values, WK_BENCH_TOTAL).margin));
}

static void too_few_values_give_no_figure(void) {
    g_autoptr(GArray) values = VALUES(5);
    wk_bench_summary summary = wk_bench_summarise(values, WK_BENCH_MEAN);
    CU_ASSERT(summary.mean == 5 && isnan(summary.deviation) && isnan(summary.low));
    g_array_set_size(values, 0);
    CU_ASSERT(isnan(wk_bench_summarise(values, WK_BENCH_TOTAL).value));
}

static void intervals_agree_with_the_table_of_t(void) {
    static const struct {
        int freedom;
        double quantile;
    } TABLE[] = {{1, 12.706}, {2, 4.303}, {9, 2.262}, {29, 2.045}, {120, 1.980}, {99999, 1.960}};
    for (size_t row = 0; row < G_N_ELEMENTS(TABLE); row++) {
        g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
        for (int i = 0; i <= TABLE[row].freedom; i++)
            g_array_append_vals(values, &(double){i % 7}, 1);
        wk_bench_summary summary = wk_bench_summarise(values, WK_BENCH_MEAN);
        CU_ASSERT_DOUBLE_EQUAL(summary.margin * sqrt(values->len) / summary.deviation,
                               TABLE[row].quantile, 0.001);
    }
}

static void falling_times_are_told_from_others(void) {
    CU_ASSERT(is_falling(VALUES(50, 40, 30, 20, 10)));
    CU_ASSERT(is_falling(VALUES(20, 19, 19.5, 17, 18, 15, 16, 13, 14, 12)));
    CU_ASSERT(is_falling(VALUES(90, 80, 10, 11, 10, 12, 11, 10, 12, 11)));
    CU_ASSERT_FALSE(is_falling(VALUES(30, 10)));
    CU_ASSERT_FALSE(is_falling(VALUES(10, 10, 10, 10, 10, 10)));
    CU_ASSERT_FALSE(is_falling(VALUES(10, 20, 30, 40, 50)));
    CU_ASSERT_FALSE(is_falling(VALUES(10, 11, 10, 90, 10, 11, 10, 11)));
    CU_ASSERT_FALSE(is_falling(VALUES(10.06, 10.05, 10.04, 10.03, 10.02, 10.01)));
}

static void noise_is_seldom_taken_for_a_fall(void) {
    enum {
        RUNS = 1000,
        ITERATIONS = 30
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int alarms = 0;
    for (int run = 0; run < RUNS; run++) {
        GArray *values = g_array_new(false, false, sizeof(double));
        for (int i = 0; i < ITERATIONS; i++)
            g_array_append_vals(values, &(double){g_rand_double_range(random, 8, 12)}, 1);
        alarms += is_falling(values);
    }
    CU_ASSERT(alarms < RUNS / 20);
}

CHECK_MAIN(TEST(aggregates), TEST(too_few_values_give_no_figure),
           TEST(intervals_agree_with_the_table_of_t), TEST(falling_times_are_told_from_others),
           TEST(noise_is_seldom_taken_for_a_fall))
