/* A language is one folder and one row in the table in languages.c. Its harness gets the arguments
 *
 *     FOLDER FILE METRIC MODE WARMUP ITERATIONS PROFILED
 *
 * and appends lines to FOLDER/reports, each with one write, so that a crash loses none:
 *
 *     runtime PID JIT NAME    JIT is on, off or none, by the runtime's own account
 *     loaded NANOSECONDS      how long loading took; -1 if that came before the harness
 *     value NUMBER            of one iteration, in nanoseconds or bytes
 *     warm                    if PROFILED is 1, it then waits for an answer
 *     done MONOTONIC_NS       likewise
 *     read                    waits for the metric's reading from outside
 *     refused REASON          the metric means nothing on this runtime
 *     failed REASON
 *
 * To wait, it writes a byte to the FIFO FOLDER/bell, and reads ANSWER_SIZE digits from the FIFO
 * FOLDER/answers. Whatever it has to do with the JIT turned off, it does before `runtime`.
 *
 * Where a benchmark can close every descriptor, the harness keeps none open, or its reports would
 * go to the benchmark's next file. It opens the bell without blocking, which fails if Wick is gone.
 *
 * Flags turn a JIT or its counter off in many ways. Where the runtime does not say so, a harness
 * refuses a JIT's metric unless it has seen something compiled.
 *
 * In a profile, what a harness's function calls is the benchmark's if that function has "timed" in
 * its name, and is otherwise the harness's own work.
 */
#pragma once

#include "wick/bench.h"

enum {
    ANSWER_SIZE = 20
};

typedef struct {
    const char *name;
    const char *text;
} bench_file;

typedef struct {
    const wk_bench_request *request;
    const char *runtime;
    const char *file; /* absolute */
    const char *folder;
    const char *harness;                 /* the path of the language's first file */
    GStrvBuilder *build, *command;       /* the harness's arguments are added afterwards */
    char **build_variables, **variables; /* to add to the environment; start as NULL */
} bench_plan;

typedef struct {
    const char *name;
    const char *extensions[4];
    const char *runtime;
    bench_file files[3];        /* the first is the harness; the plan adds one without text */
    bool is_native;             /* its own functions are what native stacks show */
    bool is_sampled_from_start; /* see wk_bench_commands */

    /* Why these are refused on every runtime, or NULL. */
    const char *no_interpreter, *no_jit_time, *no_types;

    bool (*plan)(bench_plan *plan, GError **error);
} bench_language;

extern const bench_language bench_python, bench_javascript, bench_webassembly, bench_ruby, bench_c,
    bench_java;

const bench_language *bench_language_of(const char *path, GError **error);

static inline void bench_add_arguments(GStrvBuilder *command, const bench_plan *plan) {
    g_strv_builder_addv(command, (const char **)plan->request->arguments);
}

/* The temporary folder, and the channels in it. */
typedef struct {
    char *path;
    FILE *reports;
    int bell, answers;
} bench_folder;

/* Clear it even if this fails. */
bool bench_folder_create(bench_folder *folder, const bench_file *files, GError **error);
void bench_folder_clear(bench_folder *folder);

/* For a file whose text depends on the benchmark. */
bool bench_folder_add(const char *folder, const bench_file *file, GError **error);

struct wk_bench_run {
    const bench_language *language;
    bench_folder folder;
    wk_bench_commands commands;
    wk_bench_result *result; /* NULL once handed over */
    pid_t pid;
    bool is_loaded, is_warm, is_done;
    int64_t begin_ns, end_ns; /* of the measured part */
};
