/* The tables of languages and metrics, and what can be refused from them alone. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"
#include "wick/clock.h"
#include "wick/procfs.h"

static const bench_language *const LANGUAGES[] = {
    &bench_python, &bench_javascript, &bench_ruby, &bench_c, &bench_java, &bench_webassembly,
};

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

static void add_to_list(GString *list, const char *word) {
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", word);
}

const wk_bench_metric *wk_bench_metric_named(const char *name, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const wk_bench_metric *metric = METRICS; metric->name; metric++) {
        if (g_str_equal(name, metric->name))
            return metric;
        add_to_list(names, metric->name);
    }
    wk_fail(error, WK_ERROR_INVALID, "unknown metric '%s'; give one of %s", name, names->str);
    return NULL;
}

const bench_language *bench_language_of(const char *path, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(LANGUAGES); i++) {
        for (const char *const *extension = LANGUAGES[i]->extensions; *extension; extension++) {
            if (g_str_has_suffix(path, *extension))
                return LANGUAGES[i];
            add_to_list(known, *extension);
        }
    }
    wk_fail(error, WK_ERROR_INVALID, "unknown language of %s; its name must end in one of %s", path,
            known->str);
    return NULL;
}

static bool check_file(const char *path, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return wk_fail_errno(error, errno, "cannot read %s", path);
    return S_ISREG(status.st_mode) ||
           wk_fail(error, WK_ERROR_INVALID, "%s is not a file; give one that defines run()", path);
}

static bool check_meaning(const wk_bench_request *request, const bench_language *language,
                          GError **error) {
    const wk_bench_metric *metric = request->metric;
    if (request->interpreted && language->no_interpreter)
        return wk_fail(error, WK_ERROR_UNSUPPORTED, "%s has no interpreter mode: %s", request->path,
                       language->no_interpreter);
    if (metric->is_of_jit && (language->no_jit_time || request->interpreted))
        return wk_fail(error, WK_ERROR_UNSUPPORTED, "cannot measure %s of %s: %s", metric->name,
                       request->path,
                       request->interpreted ? "interpreter mode compiles nothing; leave out --mode"
                                            : language->no_jit_time);
    if (request->wants_types && language->no_types)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "cannot record the types of %s: %s; leave out --types", request->path,
                       language->no_types);
    return true;
}

const char *wk_bench_check(const wk_bench_request *request, GError **error) {
    const bench_language *language =
        check_file(request->path, error) ? bench_language_of(request->path, error) : NULL;
    if (!language || !check_meaning(request, language, error))
        return NULL;
    const char *runtime = request->runtime ? request->runtime : language->runtime;
    g_autofree char *found = g_find_program_in_path(runtime);
    if (found)
        return language->runtime;
    wk_fail(error, WK_ERROR_NOT_FOUND,
            "cannot find the runtime %s for %s; install it, or give its path with --runtime",
            runtime, request->path);
    return NULL;
}
