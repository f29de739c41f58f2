/* Benchmarks: a file that defines run() is loaded by a harness in its own language, which times it
 * and reports to Wick. This module prepares the commands and follows the harness; its caller starts
 * the processes. One thread owns a run.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "wick/error.h"
#include "wick/recording.h"

/* A row of this kind is named by the benchmark, and its text is wk_bench_result_json. */
#define WK_ATTACHMENT_BENCH "bench"

typedef enum {
    WK_BENCH_MEAN,
    WK_BENCH_TOTAL,
    WK_BENCH_MAXIMUM,
} wk_bench_aggregate;

typedef struct {
    const char *name;
    const char *unit;
    double per_unit; /* nanoseconds or bytes; 0 for the metric that measures nothing */
    wk_bench_aggregate aggregate;
    bool is_of_jit;
    int64_t (*read_from_outside)(pid_t pid); /* for a harness that asks; may be NULL */
} wk_bench_metric;

/* Ends with a row that has no name. */
const wk_bench_metric *wk_bench_metrics(void);
const wk_bench_metric *wk_bench_metric_named(const char *name, GError **error);

/* All of it must outlive the run and its result. */
typedef struct {
    const char *path;
    const char *runtime;    /* NULL for the language's usual one */
    char *const *arguments; /* for the runtime; ends with NULL */
    const wk_bench_metric *metric;
    bool interpreted;
    bool profiled, wants_types;
    uint32_t warmup, iterations;
} wk_bench_request;

static inline const char *wk_bench_mode_name(bool interpreted) {
    return interpreted ? "interpreter" : "standard";
}

/* Refuses what can be refused without starting anything. Otherwise returns the name of the
 * language's usual runtime. */
const char *wk_bench_check(const wk_bench_request *request, GError **error);

/* What a run has shown so far. */
typedef struct {
    const wk_bench_request *request;
    char *name; /* of the file */
    const char *language;
    int64_t size;                /* in bytes */
    char *runtime;               /* such as "CPython 3.13.1"; NULL until the harness has said */
    const char *jit;             /* "on", "off" or "none", likewise */
    double load_ms;              /* NAN if unknown */
    GArray *warmup, *iterations; /* double, in the metric's unit */
    GPtrArray *notices;
    char *error; /* why it ended early, or NULL */
} wk_bench_result;

void wk_bench_result_free(wk_bench_result *result);

/* As schemas/bench.schema.json defines a result. A longer list than `most_values` is shortened to
 * the means of groups. */
json_t *wk_bench_result_json(const wk_bench_result *result, size_t most_values);

/* The text of that, for g_free. */
char *wk_bench_json_text(const json_t *json);

/* Each is NAN where there are too few values. */
typedef struct {
    double value; /* the metric's aggregate */
    double mean, median, minimum, maximum;
    double deviation; /* of the sample */
    double margin;    /* half of the mean's 95% interval, by Student's t; only for a mean */
    double low, high; /* that interval, which stops at zero as the values do */
} wk_bench_summary;

wk_bench_summary wk_bench_summarise(const GArray *array, wk_bench_aggregate aggregate);

/* Whether the first values are higher than the later ones, by more than chance and by enough to
 * matter. */
bool wk_bench_is_falling(const GArray *values);

typedef struct wk_bench_run wk_bench_run;

/* For a request that has been checked. It makes a temporary folder, which freeing removes. */
wk_bench_run *wk_bench_run_new(const wk_bench_request *request, GError **error);
void wk_bench_run_free(wk_bench_run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_bench_run, wk_bench_run_free)

typedef struct {
    char **build; /* runs first, and must succeed; may be NULL */
    char **harness;
    char **build_variables, **variables; /* NAME=VALUE, to add to the environment; may be NULL */
    /* The runtime's agent would undo the warm-up by arriving after it, so a profile has to follow
     * the harness from its start. Others are left alone until they are warm. */
    bool is_sampled_from_start;
} wk_bench_commands;

const wk_bench_commands *wk_bench_run_commands(const wk_bench_run *run);
const wk_bench_result *wk_bench_run_result(const wk_bench_run *run);

/* The harness's process, which a launcher may have forked. A profiled run has it once it is warm.
 */
pid_t wk_bench_run_pid(const wk_bench_run *run);

/* Readable while the harness waits for Wick. Other news wakes nobody, so that Wick stays off the
 * benchmark's core, and has to be polled for. */
int wk_bench_run_bell(const wk_bench_run *run);

typedef enum {
    WK_BENCH_NO_NEWS,
    WK_BENCH_LOADED,
    WK_BENCH_WARMUP_VALUE, /* the result's list has one more */
    WK_BENCH_WARM,         /* a profiled harness waits for wk_bench_run_resume */
    WK_BENCH_VALUE,
    WK_BENCH_DONE, /* likewise */
} wk_bench_event;

/* Takes the harness's next report into the result. It never blocks. */
wk_bench_event wk_bench_run_next(wk_bench_run *run);
void wk_bench_run_resume(wk_bench_run *run);

typedef enum {
    WK_BENCH_BUILD_ENDED,
    WK_BENCH_HARNESS_ENDED,
    WK_BENCH_STOPPED, /* by Wick or its user */
} wk_bench_ending;

/* Completes the result, with its error if the run fell short, and hands it over. */
wk_bench_result *wk_bench_run_finish(wk_bench_run *run, wk_bench_ending ending, int wait_status);

/* Appends the measured part of a profile of the harness, without the harness's frames, and the
 * result as an attachment. `result` is what finishing the run gave, and may gain a notice. */
void wk_bench_run_crop(const wk_bench_run *run, wk_bench_result *result, const wk_profile *whole,
                       wk_recording *destination);
