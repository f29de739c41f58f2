#include <math.h>

#include "internal.h"

/* Enough for the nanoseconds of a quarter of an hour, and too few to show binary rounding. */
#define PRECISION JSON_REAL_PRECISION(12)

void wk_bench_result_free(wk_bench_result *result) {
    g_free(result->name);
    g_free(result->runtime);
    g_free(result->error);
    g_array_unref(result->warmup);
    g_array_unref(result->iterations);
    g_ptr_array_unref(result->notices);
    g_free(result);
}

static json_t *number(double value) {
    return isnan(value) ? json_null() : json_real(value);
}

static json_t *means_of_groups(const GArray *values, size_t group) {
    json_t *list = json_array();
    for (size_t first = 0; first < values->len; first += group) {
        size_t count = MIN(group, values->len - first);
        double sum = 0;
        for (size_t i = first; i < first + count; i++)
            sum += g_array_index(values, double, i);
        json_array_append_new(list, json_real(sum / (double)count));
    }
    return list;
}

static void add_summary(json_t *object, const wk_bench_result *result) {
    static const char *const AGGREGATES[] = {
        [WK_BENCH_MEAN] = "mean", [WK_BENCH_TOTAL] = "total", [WK_BENCH_MAXIMUM] = "maximum"};
    wk_bench_aggregate aggregate = result->request->metric->aggregate;
    wk_bench_summary summary = wk_bench_summarise(result->iterations, aggregate);
    json_object_set_new(object, "aggregate", json_string(AGGREGATES[aggregate]));
    json_object_set_new(object, "value", number(summary.value));
    json_object_set_new(object, "mean", number(summary.mean));
    json_object_set_new(object, "median", number(summary.median));
    json_object_set_new(object, "min", number(summary.minimum));
    json_object_set_new(object, "max", number(summary.maximum));
    json_object_set_new(object, "stddev", number(summary.deviation));
    json_object_set_new(object, "interval",
                        isnan(summary.margin) ? json_null()
                                              : json_pack("[ff]", summary.low, summary.high));
}

json_t *wk_bench_result_json(const wk_bench_result *result, size_t most_values) {
    const wk_bench_request *request = result->request;
    size_t longest = MAX(1, MAX(result->warmup->len, result->iterations->len));
    size_t group = (longest - 1) / most_values + 1;
    g_autofree char *path = g_utf8_make_valid(request->path, -1);
    json_t *object = json_pack(
        "{ss ss ss sI ss? ss? ss ss ss so so so}", "path", path, "name", result->name, "language",
        result->language, "size", (json_int_t)result->size, "runtime", result->runtime, "jit",
        result->jit, "mode", wk_bench_mode_name(request->interpreted), "metric",
        request->metric->name, "unit", request->metric->unit, "loadMs", number(result->load_ms),
        "warmup", means_of_groups(result->warmup, group), "iterations",
        means_of_groups(result->iterations, group));
    if (group > 1)
        json_object_set_new(object, "group", json_integer((json_int_t)group));
    add_summary(object, result);
    json_t *notices = json_array();
    for (guint i = 0; i < result->notices->len; i++)
        json_array_append_new(notices, json_string(result->notices->pdata[i]));
    json_object_set_new(object, "notices", notices);
    if (result->error)
        json_object_set_new(object, "error", json_string(result->error));
    return object;
}

char *wk_bench_json_text(const json_t *json) {
    return json_dumps(json, JSON_COMPACT | PRECISION);
}
