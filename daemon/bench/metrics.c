#include "wick/bench.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* getrusage would count what Wick held before the exec. */
static int64_t read_peak_memory(pid_t pid) {
    return wk_procfs_status_number(pid, "VmHWM") * 1024;
}

static const wk_bench_metric METRICS[] = {
    {"peak-time", "ms", WK_MILLISECOND, .aggregate = WK_BENCH_MEAN},
    {"cpu-time", "ms", WK_MILLISECOND, WK_BENCH_MEAN, .read_from_outside = wk_process_cpu_ns},
    {"compilation-time", "ms", WK_MILLISECOND, WK_BENCH_TOTAL, .is_of_jit = true},
    {"partial-evaluation-time", "ms", WK_MILLISECOND, WK_BENCH_TOTAL, .is_of_jit = true},
    {"max-rss", "MiB", 1 << 20, WK_BENCH_MAXIMUM, .read_from_outside = read_peak_memory},
    {"none", "", .per_unit = 0},
    {0},
};

const wk_bench_metric *wk_bench_metrics(void) {
    return METRICS;
}

const wk_bench_metric *wk_bench_metric_named(const char *name, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const wk_bench_metric *metric = METRICS; metric->name; metric++) {
        if (g_str_equal(name, metric->name))
            return metric;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", metric->name);
    }
    wk_fail(error, WK_ERROR_INVALID, "unknown metric '%s'; give one of %s", name, names->str);
    return NULL;
}
