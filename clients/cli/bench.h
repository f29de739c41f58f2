/* What the files of `wick bench` share. */
#pragma once

#include "loop.h"
#include "options.h"
#include "wick/bench.h"

/* What all the runs of one command have in common. */
typedef struct {
    cli_loop *loop;
    const cli_options *options;
    FILE *text;               /* where the lines for people go; NULL for nowhere */
    wk_recording *recording;  /* for the measured iterations; NULL without -o */
    int text_errno;           /* of the write to it that failed, as when a pipe's reader has left */
    bool profile_falls_short; /* sampling or types were refused */
} cli_bench;

/* Runs one benchmark, and prints its lines as they come. A benchmark's own failure is in the
 * result; `error` is for one that could not be started. */
wk_bench_result *cli_bench_run(cli_bench *bench, const wk_bench_request *request, GError **error);

void cli_bench_print_event(FILE *out, const wk_bench_result *result, wk_bench_event event);

/* Of the measured iterations, however few. */
void cli_bench_print_summary(FILE *out, const wk_bench_result *result);

/* `results` holds wk_bench_result, all of one metric. */
void cli_bench_print_comparison(FILE *out, const GPtrArray *results);
