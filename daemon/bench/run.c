/* Prepares a run, and follows its harness. internal.h describes what the two say to each other. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* Below this, reading the clock is much of what is measured. */
#define SHORTEST_TELLING_MS 0.001

#define HIDDEN "the runtime's process is out of Wick's sight; run Wick in the same container"

static void add_harness_arguments(const bench_plan *plan) {
    const wk_bench_request *request = plan->request;
    g_autofree char *warmup = g_strdup_printf("%u", request->warmup);
    g_autofree char *iterations = g_strdup_printf("%u", request->iterations);
    g_strv_builder_add_many(plan->command, plan->folder, plan->file, request->metric->name,
                            wk_bench_mode_name(request->interpreted), warmup, iterations,
                            request->profiled ? "1" : "0", NULL);
}

/* A link keeps its own name, which says what language it is. */
static char *absolute_path(const char *path) {
    g_autofree char *given = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *folder = realpath(given, NULL);
    return folder ? g_build_filename(folder, name, NULL) : NULL;
}

static bool plan_commands(wk_bench_run *run, const wk_bench_request *request, GError **error) {
    g_autofree char *file = absolute_path(request->path);
    struct stat status;
    if (!file || stat(file, &status) != 0)
        return wk_fail_errno(error, errno, "cannot read %s", request->path);
    run->result->size = status.st_size;
    g_autofree char *harness = g_build_filename(run->folder.path, run->language->files->name, NULL);
    g_autoptr(GStrvBuilder) build = g_strv_builder_new(), command = g_strv_builder_new();
    bench_plan plan = {.request = request,
                       .runtime = request->runtime ? request->runtime : run->language->runtime,
                       .file = file,
                       .folder = run->folder.path,
                       .harness = harness,
                       .build = build,
                       .command = command};
    if (!run->language->plan(&plan, error))
        return false;
    add_harness_arguments(&plan);
    run->commands = (wk_bench_commands){g_strv_builder_end(build), g_strv_builder_end(command),
                                        plan.build_variables, plan.variables,
                                        run->language->is_sampled_from_start};
    if (!run->commands.build[0])
        g_clear_pointer(&run->commands.build, g_strfreev);
    return true;
}

wk_bench_run *wk_bench_run_new(const wk_bench_request *request, GError **error) {
    g_autoptr(wk_bench_run) run = g_new0(wk_bench_run, 1);
    run->language = bench_language_of(request->path, NULL);
    run->result = g_new(wk_bench_result, 1);
    *run->result = (wk_bench_result){.request = request,
                                     .name = g_filename_display_basename(request->path),
                                     .language = run->language->name,
                                     .load_ms = NAN,
                                     .warmup = g_array_new(false, false, sizeof(double)),
                                     .iterations = g_array_new(false, false, sizeof(double)),
                                     .notices = g_ptr_array_new_with_free_func(g_free)};
    bool is_ready = bench_folder_create(&run->folder, run->language->files, error) &&
                    plan_commands(run, request, error);
    return is_ready ? g_steal_pointer(&run) : NULL;
}

void wk_bench_run_free(wk_bench_run *run) {
    bench_folder_clear(&run->folder);
    g_clear_pointer(&run->result, wk_bench_result_free);
    g_strfreev(run->commands.build);
    g_strfreev(run->commands.harness);
    g_strfreev(run->commands.build_variables);
    g_strfreev(run->commands.variables);
    g_free(run);
}

const wk_bench_commands *wk_bench_run_commands(const wk_bench_run *run) {
    return &run->commands;
}

const wk_bench_result *wk_bench_run_result(const wk_bench_run *run) {
    return run->result;
}

pid_t wk_bench_run_pid(const wk_bench_run *run) {
    return run->pid;
}

int wk_bench_run_bell(const wk_bench_run *run) {
    return run->folder.bell;
}

static G_GNUC_PRINTF(2, 3) void fail(wk_bench_run *run, const char *format, ...) {
    if (run->result->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    run->result->error = g_utf8_make_valid(text, -1);
}

static void answer(wk_bench_run *run, int64_t number) {
    char digits[ANSWER_SIZE + 1];
    g_snprintf(digits, sizeof digits, "%0*" PRId64, ANSWER_SIZE, number);
    if (write(run->folder.answers, digits, ANSWER_SIZE) != ANSWER_SIZE)
        fail(run, "cannot answer the harness: %s", g_strerror(errno));
}

void wk_bench_run_resume(wk_bench_run *run) {
    if (!run->is_done)
        run->begin_ns = wk_now_ns();
    answer(run, 0);
}

/* In a pid namespace, a harness's number is that of a stranger, which must be left alone. */
static bool descends_from_wick(pid_t pid) {
    wk_procfs_stat stat = {.parent = pid};
    while (stat.parent > 0 && wk_procfs_read_stat(stat.parent, &stat, NULL))
        if (stat.parent == getpid())
            return true;
    return false;
}

/* A harness says this again at the end, since a benchmark can turn the JIT on. */
static void take_runtime(wk_bench_run *run, const char *text) {
    wk_bench_result *result = run->result;
    g_auto(GStrv) words = g_strsplit(text, " ", 3);
    if (g_strv_length(words) < 3)
        return;
    pid_t pid = (pid_t)g_ascii_strtoll(words[0], NULL, 10);
    if (descends_from_wick(pid))
        run->pid = pid;
    result->jit = g_intern_string(words[1]);
    g_free(result->runtime);
    result->runtime = g_utf8_make_valid(words[2], -1);
    if (result->request->interpreted && g_str_equal(result->jit, "on"))
        fail(run,
             "the JIT of %s is on in spite of interpreter mode; leave out the argument or call "
             "that turns it on",
             result->runtime);
}

static wk_bench_event take_value(wk_bench_run *run, int64_t number) {
    double per_unit = run->result->request->metric->per_unit;
    if (per_unit == 0)
        return WK_BENCH_NO_NEWS;
    double value = (double)number / per_unit;
    g_array_append_val(run->is_warm ? run->result->iterations : run->result->warmup, value);
    return run->is_warm ? WK_BENCH_VALUE : WK_BENCH_WARMUP_VALUE;
}

/* In a time namespace, the harness's clock is not Wick's. */
static void take_end(wk_bench_run *run, int64_t monotonic_ns) {
    int64_t end_ns = monotonic_ns - wk_origin_monotonic_ns(), now_ns = wk_now_ns();
    run->end_ns = end_ns >= run->begin_ns && end_ns <= now_ns ? end_ns : now_ns;
    run->is_done = true;
}

static void answer_reading(wk_bench_run *run) {
    const wk_bench_metric *metric = run->result->request->metric;
    if (run->pid)
        answer(run, metric->read_from_outside(run->pid));
    else
        fail(run, "cannot measure %s: " HIDDEN, metric->name);
}

static wk_bench_event take_report(wk_bench_run *run, const char *kind, const char *text) {
    const wk_bench_metric *metric = run->result->request->metric;
    int64_t number = g_ascii_strtoll(text, NULL, 10);
    if (g_str_equal(kind, "value"))
        return take_value(run, number);
    if (g_str_equal(kind, "loaded")) {
        run->result->load_ms = number < 0 ? NAN : (double)number / WK_MILLISECOND;
        run->is_loaded = true;
        return WK_BENCH_LOADED;
    }
    if (g_str_equal(kind, "warm")) {
        run->is_warm = true;
        if (run->result->request->profiled && !run->pid) {
            fail(run, "cannot record a profile: " HIDDEN);
            return WK_BENCH_NO_NEWS;
        }
        return WK_BENCH_WARM;
    }
    if (g_str_equal(kind, "done")) {
        take_end(run, number);
        return WK_BENCH_DONE;
    }
    if (g_str_equal(kind, "runtime"))
        take_runtime(run, text);
    else if (g_str_equal(kind, "read") && metric->read_from_outside)
        answer_reading(run);
    else if (g_str_equal(kind, "refused"))
        fail(run, "cannot measure %s: %s", metric->name, text);
    else if (g_str_equal(kind, "failed"))
        fail(run, "%.1000s", text);
    else
        fail(run,
             "the harness's reports are garbled; does the benchmark write to its descriptors?");
    return WK_BENCH_NO_NEWS;
}

/* Leaves a line that is still being written for the next time. */
static char *read_line(FILE *reports) {
    g_autofree char *line = NULL;
    size_t capacity = 0;
    clearerr(reports);
    ssize_t length = getline(&line, &capacity, reports);
    if (length > 0 && line[length - 1] == '\n')
        return g_strchomp(g_steal_pointer(&line));
    if (length > 0)
        fseek(reports, -length, SEEK_CUR);
    return NULL;
}

wk_bench_event wk_bench_run_next(wk_bench_run *run) {
    char rings[64];
    G_GNUC_UNUSED ssize_t count = read(run->folder.bell, rings, sizeof rings);
    wk_bench_event event = WK_BENCH_NO_NEWS;
    while (event == WK_BENCH_NO_NEWS && !run->result->error && !run->is_done) {
        g_autofree char *line = read_line(run->folder.reports);
        if (!line)
            break;
        char *text = strchrnul(line, ' ');
        if (*text)
            *text++ = '\0';
        event = take_report(run, line, text);
    }
    return event;
}

static void explain_ending(wk_bench_run *run, wk_bench_ending ending, int wait_status) {
    const char *program =
        ending == WK_BENCH_BUILD_ENDED ? run->commands.build[0] : run->commands.harness[0];
    g_autofree char *how =
        WIFSIGNALED(wait_status)
            ? g_strdup_printf("was ended by SIG%s (%s)", sigabbrev_np(WTERMSIG(wait_status)),
                              g_strsignal(WTERMSIG(wait_status)))
            : g_strdup_printf("exited with status %d", WEXITSTATUS(wait_status));
    if (ending == WK_BENCH_STOPPED)
        fail(run, "interrupted");
    else if (ending == WK_BENCH_BUILD_ENDED)
        fail(run, "%s %s; the file must compile, and define a function run() without parameters",
             program, how);
    else if (!run->result->runtime && !run->language->is_native)
        fail(run, "%s %s before it loaded the file; check that it runs %s, and what follows --",
             program, how, run->language->name);
    else
        fail(run, "the benchmark %s %s", how,
             !run->is_loaded ? "while it was loaded"
             : run->is_warm  ? "in a measured iteration"
                             : "in the warm-up");
}

static void add_notices(wk_bench_result *result, const bench_language *language) {
    const wk_bench_request *request = result->request;
    if (request->wants_types && !language->is_native && result->iterations->len)
        g_ptr_array_add(result->notices,
                        g_strdup("observing types slows the measured iterations; take their "
                                 "times from a run without --types"));
    if (request->interpreted && g_strcmp0(result->jit, "none") == 0)
        g_ptr_array_add(
            result->notices,
            g_strdup_printf("%s has no JIT, so both modes are the same", result->runtime));
    if (request->metric->aggregate != WK_BENCH_MEAN)
        return;
    if (wk_bench_summarise(result->iterations, WK_BENCH_MEAN).median < SHORTEST_TELLING_MS)
        g_ptr_array_add(result->notices,
                        g_strdup("run() takes under 1 us, much of which is the clock's own time; "
                                 "give it more work, and return the result so that none is "
                                 "optimised away"));
    else if (!request->wants_types && wk_bench_is_falling(result->iterations))
        g_ptr_array_add(result->notices,
                        g_strdup_printf("times are still falling after the warm-up; try -w %u",
                                        2 * (request->warmup + request->iterations)));
}

wk_bench_result *wk_bench_run_finish(wk_bench_run *run, wk_bench_ending ending, int wait_status) {
    if (!run->is_done) {
        explain_ending(run, ending, wait_status);
        run->end_ns = wk_now_ns();
    }
    add_notices(run->result, run->language);
    return g_steal_pointer(&run->result);
}
