/* Samples of the CPU clock, with registers and a copy of the stack, and the kernel's news of forks,
 * execs and mappings.
 *
 * Rings count against the locked-memory limit, so all events share one ring for each core. Events
 * are inherited: threads and children are covered from their first instruction. One thread owns a
 * stream.
 */
#pragma once

#include "wick/procfs.h"

typedef struct wk_perf_stream wk_perf_stream;

/* The error says what to change. */
wk_perf_stream *wk_perf_stream_new(GError **error);
void wk_perf_stream_free(wk_perf_stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_perf_stream, wk_perf_stream_free)

/* Becomes readable when a ring is half full, and at each sample of an event that `wakes`. */
int wk_perf_stream_descriptor(const wk_perf_stream *stream);

/* False for an ordinary user, whose clock takes no sample while the thread is in the kernel. */
bool wk_perf_stream_sees_kernel(const wk_perf_stream *stream);

/* Cores are numbered below this. */
int wk_perf_stream_cores(const wk_perf_stream *stream);

typedef struct {
    int64_t period_ns;
    bool wakes;
    bool switches;    /* report context switches too */
    bool no_children; /* kernels before 5.13 cover them regardless */
} wk_perf_options;

/* Covers a thread and all that it starts, until the descriptors that this appends to a GArray of
 * int are closed. */
bool wk_perf_stream_cover(wk_perf_stream *stream, pid_t tid, const wk_perf_options *options,
                          GArray *descriptors, GError **error);

typedef enum {
    WK_PERF_SAMPLE,
    WK_PERF_BIRTH, /* of a thread or a process */
    WK_PERF_EXEC,
    WK_PERF_EXIT,
    WK_PERF_MAPPING,
    WK_PERF_SWITCH_IN,
    WK_PERF_SWITCH_OUT,
} wk_perf_kind;

typedef struct {
    uint64_t event; /* tells apart two events that cover one thread on one core */
    int core;
    int64_t period_ns;
    bool in_kernel;            /* then the registers are those with which it entered */
    const uint64_t *registers; /* NULL if it has none, or is not a 64-bit program */
    const void *stack;
    size_t stack_size;
} wk_perf_sample;

typedef struct {
    wk_perf_kind kind;
    pid_t pid, tid;
    int64_t time_ns;
    union {
        wk_perf_sample sample;
        pid_t parent;     /* of a birth */
        const char *name; /* after an exec */
        wk_mapping mapping;
    };
} wk_perf_record;

/* Starts a pass over the records up to `until_ns`. Returns false if the kernel may have dropped
 * some since the last pass, for lack of room. */
bool wk_perf_stream_begin(wk_perf_stream *stream, int64_t until_ns);

/* In time order. What a record points to is good until the next call. Go on until it is false. */
bool wk_perf_stream_next(wk_perf_stream *stream, wk_perf_record *record);
