#include "bench.h"

#include "command.h"
#include "recorder.h"
#include "terminal.h"
#include "types.h"
#include "wick/clock.h"

enum {
    DEFAULT_WARMUP = 20, /* as PolyBench has them */
    DEFAULT_ITERATIONS = 30,
};

#define PROFILE_OPTIONS                                                                            \
    (CLI_TYPES_OPTIONS | CLI_FORMAT | CLI_RATE | CLI_CLOCK | CLI_NATIVE | CLI_NO_PERF_EVENTS)

static bool read_settings(const cli_options *options, wk_bench_request *request, GError **error) {
    const char *mode = options->mode ? options->mode : wk_bench_mode_name(false);
    *request = (wk_bench_request){
        .arguments = options->rest,
        .interpreted = g_str_equal(mode, wk_bench_mode_name(true)),
        .profiled = options->outputs->len > 0,
        .wants_types = (options->given & CLI_TYPES) != 0,
        .warmup = options->given & CLI_WARMUP ? options->warmup : DEFAULT_WARMUP,
        .iterations = options->given & CLI_ITERATIONS ? options->iterations : DEFAULT_ITERATIONS};
    if (!g_str_equal(mode, wk_bench_mode_name(request->interpreted)))
        return wk_fail(error, WK_ERROR_INVALID, "unknown mode '%s'; give standard or interpreter",
                       mode);
    if (options->given & PROFILE_OPTIONS && !request->profiled)
        return wk_fail(error, WK_ERROR_INVALID,
                       "--types and the options of sampling are for a profile; add -o FILE");
    request->metric = wk_bench_metric_named(options->metric ? options->metric : "peak-time", error);
    return request->metric != NULL;
}

/* A GArray of wk_bench_request: every file on every runtime. */
static GArray *list_requests(const cli_options *options, GError **error) {
    wk_bench_request request;
    if (!read_settings(options, &request, error))
        return NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_copy(options->paths, NULL, NULL);
    for (char **operand = options->operands; *operand; operand++)
        g_ptr_array_add(paths, *operand);
    if (!paths->len) {
        wk_fail(error, WK_ERROR_INVALID,
                "no benchmark to run; give --path FILE, a file that defines run(), before any --");
        return NULL;
    }
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof request);
    for (guint i = 0; i < paths->len; i++) {
        for (guint r = 0; r < MAX(options->runtimes->len, 1); r++) {
            request.path = paths->pdata[i];
            request.runtime = options->runtimes->len ? options->runtimes->pdata[r] : NULL;
            g_array_append_val(requests, request);
        }
    }
    return g_steal_pointer(&requests);
}

static bool check_requests(const GArray *requests, GError **error) {
    const char *first = NULL;
    for (guint i = 0; i < requests->len; i++) {
        const wk_bench_request *request = &g_array_index(requests, wk_bench_request, i);
        const char *usual = wk_bench_check(request, error);
        if (!usual)
            return false;
        first = first ? first : usual;
        if ((request->runtime || *request->arguments) && !g_str_equal(usual, first))
            return wk_fail(error, WK_ERROR_INVALID,
                           "--runtime and what follows -- apply to every file, but these need "
                           "both %s and %s; run them apart",
                           first, usual);
    }
    return true;
}

static bool choose_text(cli_bench *bench, const GPtrArray *outputs, GError **error) {
    bool is_json = (bench->options->given & CLI_JSON) != 0, is_taken = false;
    for (guint i = 0; outputs && i < outputs->len; i++)
        is_taken |= ((const cli_output *)outputs->pdata[i])->destination->is_stdout;
    bench->text = is_json ? NULL : is_taken ? stderr : stdout;
    return !is_json || !is_taken ||
           wk_fail(error, WK_ERROR_INVALID,
                   "--json and the profile cannot both go to standard output; give -o a file");
}

static void print_json(const GPtrArray *results) {
    json_t *list = json_array();
    for (guint i = 0; i < results->len; i++)
        json_array_append_new(list, wk_bench_result_json(results->pdata[i], SIZE_MAX));
    json_auto_t *document = json_pack("{so}", "results", list);
    g_autofree char *text = wk_bench_json_text(document);
    puts(text);
}

static void tell_outcome(const wk_bench_result *result) {
    fflush(stdout);
    for (guint i = 0; i < result->notices->len; i++)
        cli_say("%s: %s", result->name, (const char *)result->notices->pdata[i]);
    if (result->error)
        cli_say("%s: %s", result->request->path, result->error);
}

static void free_result(void *result) {
    wk_bench_result_free(result);
}

/* Returns whether all of them ran to their end. */
static bool run_all(cli_bench *bench, const GArray *requests, GError **error) {
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(free_result);
    bool all_ran = true;
    for (guint i = 0; i < requests->len && !bench->loop->interrupted && !bench->text_errno; i++) {
        if (i && bench->text)
            fputc('\n', bench->text);
        wk_bench_result *result =
            cli_bench_run(bench, &g_array_index(requests, wk_bench_request, i), error);
        if (!result)
            break;
        g_ptr_array_add(results, result);
        if (!bench->text_errno)
            tell_outcome(result);
        all_ran &= !result->error;
    }
    if (!bench->text)
        print_json(results);
    else if (results->len > 1)
        cli_bench_print_comparison(bench->text, results);
    fflush(stdout);
    return all_ran && results->len == requests->len;
}

static void explain_if_empty(wk_recording *recording, const wk_profile *profile,
                             const cli_tally *tally, const cli_bench *bench) {
    if (bench->profile_falls_short)
        return;
    if (!cli_tally_samples(tally))
        cli_say("nothing was sampled: the measured iterations ended too soon; raise -i or --rate");
    if (bench->options->given & CLI_TYPES && !profile->types->len) {
        const char *notice = CLI_NO_TYPES_SEEN " in the measured iterations; try --types=all, or "
                                               "--include PACKAGE for a library's";
        wk_recording_add_notice(recording, notice);
        cli_say("%s", notice);
    }
}

/* If no measured iteration began, it leaves old files alone. */
static bool write_profile(const cli_bench *bench, GPtrArray *outputs) {
    g_autoptr(wk_profile) profile = wk_recording_snapshot(bench->recording);
    if (!profile->processes->len)
        return false;
    g_autoptr(wk_recording) recording = wk_recording_new(profile->origin_unix_us, WK_WINDOW_ALL);
    g_autoptr(cli_recorder) recorder = cli_recorder_new(recording, outputs, bench->options->clock);
    g_autoptr(wk_feed) feed = wk_feed_new(recording);
    cli_outputs_set_pid(outputs, wk_profile_process(profile, 0)->pid);
    cli_recorder_start(recorder);
    wk_feed_append(feed, profile);
    g_autoptr(cli_tally) tally = cli_tally_new();
    cli_tally_add(tally, profile);
    explain_if_empty(recording, profile, tally, bench);
    cli_recorder_finish(recorder);
    return cli_outputs_tell(outputs, tally, wk_batch_gap_count(profile, WK_GAP_DROPPED));
}

static int run_bench(const cli_options *options, GError **error) {
    g_autoptr(GArray) requests = list_requests(options, error);
    if (!requests || !check_requests(requests, error))
        return CLI_EXIT_ERROR;
    cli_bench bench = {.options = options};
    g_autoptr(GPtrArray) outputs =
        options->outputs->len ? cli_outputs_new(options, NULL, error) : NULL;
    if (*error || !choose_text(&bench, outputs, error))
        return CLI_EXIT_ERROR;
    g_autoptr(cli_loop) loop = cli_loop_new(error);
    if (!loop)
        return CLI_EXIT_ERROR;
    g_autoptr(wk_recording) recording =
        outputs ? wk_recording_new(wk_origin_unix_us(), WK_WINDOW_ALL) : NULL;
    bench.loop = loop;
    bench.recording = recording;
    bool succeeded = run_all(&bench, requests, error);
    if (outputs)
        succeeded &= write_profile(&bench, outputs);
    if (loop->interrupted)
        return CLI_EXIT_BY_SIGNAL + loop->interrupting_signal;
    if (bench.text_errno && !*error)
        wk_fail_errno(error, bench.text_errno, "cannot write the results");
    return succeeded && !*error && !bench.profile_falls_short ? 0 : CLI_EXIT_ERROR;
}

const cli_command cli_bench_command = {
    .name = "bench",
    .usage = "[OPTIONS] [--path] FILE... [-- RUNTIME ARGUMENTS]",
    .summary = "time a file's run(), and profile only the measured part",
    .details =
        "Loads FILE once, then calls its run() 20 times to warm up and 30 times to measure.\n"
        "The extension gives the language: .py, .js, .mjs, .cjs, .rb, .c, .java or .wasm.\n"
        "The metrics are peak-time, cpu-time, compilation-time, partial-evaluation-time,\n"
        "max-rss and none. Several files or runtimes end in a table. -o records a profile\n"
        "of the measured iterations. The benchmark's own output goes to stderr.",
    .syntax = {CLI_PATH | CLI_RUNTIME | CLI_MODE | CLI_METRIC | CLI_WARMUP | CLI_ITERATIONS |
                   CLI_JSON | CLI_OUTPUT | PROFILE_OPTIONS,
               CLI_OPERANDS_FILES_THEN_REST, 0, CLI_ANY_NUMBER},
    .run = run_bench,
};
