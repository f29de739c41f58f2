/* The rows of a recording, and the immutable bundles in which they travel.
 *
 * Times are nanoseconds since `origin_unix_us`, which is 0 for a file that has no date. A bundle is
 * reference-counted and never changes, so any thread may read or release it.
 */
#pragma once

#include <stdbool.h>

#include "wick/stack_table.h"
#include "wick/types.h"

/* The numbers are stored in files. */
typedef enum {
    WK_STATE_RUNNING,
    WK_STATE_RUNNABLE, /* waiting for a core */
    WK_STATE_STOPPED,  /* by a signal or a debugger */
    WK_STATE_GIL,
    WK_STATE_LOCK,
    WK_STATE_IO,
    WK_STATE_SLEEP,
    WK_STATE_OTHER,
    WK_STATE_COUNT,
} wk_state;

/* "running", "runnable", "stopped", "gil", "lock", "io", "sleep" or "other". */
const char *wk_state_name(wk_state state);

/* The leaf that shows a state under the wall clock, such as "(waiting: lock)". NULL if running. */
const char *wk_state_leaf(wk_state state);

/* Picks the weight for output that has only one. */
typedef enum {
    WK_CLOCK_CPU,
    WK_CLOCK_WALL,
} wk_clock;

/* "cpu" or "wall". */
const char *wk_clock_name(wk_clock clock);

enum {
    WK_NOT_ENDED = -1,
    WK_STATUS_UNKNOWN = -1
};

typedef struct {
    uint32_t id;
    int32_t pid;
    const char *host;
    const char *name;    /* the program and its script, never further arguments */
    const char *runtime; /* such as "CPython 3.13.1" */
    int64_t end_ns;      /* when it exited or was detached, or WK_NOT_ENDED */
    int32_t exit_status; /* as a shell gives it, for a job that Wick started */
} wk_process;

typedef enum {
    WK_THREAD_OS,
    WK_THREAD_TASK, /* scheduled by the runtime on an OS thread; stays out of process totals */
} wk_thread_kind;

typedef struct {
    uint32_t id;
    uint32_t process;
    int32_t tid;
    wk_thread_kind kind;
    const char *name;
    int64_t start_ns;
    int64_t end_ns; /* or WK_NOT_ENDED */
} wk_thread;

/* One span of a thread's time. A thread's samples are in time order and never overlap. */
typedef struct {
    int64_t start_ns;
    int64_t wall_ns;
    int64_t cpu_ns; /* may exceed wall_ns: it includes bursts that fell between earlier ticks */
    uint32_t thread;
    uint32_t stack;
    uint32_t count; /* ticks merged into this span; 0 for one that only carries measured time */
    wk_state state;
} wk_sample;

/* Weight that has no place in time: older than the live window, or from input without times.
 * It is additional to the samples, never a copy of them. */
typedef struct {
    uint32_t thread;
    uint32_t stack;
    wk_state state;
    int64_t wall_ns;
    int64_t cpu_ns;
    int64_t count;
    int64_t calls; /* of the stack's last frame; 0 when unknown */
} wk_total;

/* For a hash table of totals, by thread, stack and state. */
guint wk_total_hash(const void *key);
gboolean wk_totals_match(const void *left_key, const void *right_key);

/* The numbers are stored in files. */
typedef enum {
    WK_GAP_DROPPED,   /* the stack was unreadable; its time is under "(unreadable stack)" */
    WK_GAP_TRUNCATED, /* the stack was too deep; its outer end is "(truncated)" */
    WK_GAP_CAUSE_COUNT,
} wk_gap_cause;

typedef struct {
    uint32_t thread;
    wk_gap_cause cause;
    int64_t time_ns; /* of the first of them */
    int64_t count;
} wk_gap;

/* What the sampler did. These add up from batch to batch. */
typedef struct {
    int64_t ticks;
    int64_t late_ticks; /* came more than one period after their time */
    int64_t sampled_ns; /* wall time during which it had a target; the rate is ticks over this */
    int64_t sampler_cpu_ns;
} wk_sampler_stats;

/* Text that travels with a recording; see attachments.h. The strings belong to the table. */
typedef struct {
    const char *kind, *name, *text;
} wk_attachment_row;

typedef struct {
    uint32_t length;
    wk_sample samples[];
} wk_chunk;

/* What a recording gained between two flushes. */
typedef struct {
    int64_t origin_unix_us;
    wk_stack_table *table;
    uint32_t frame_count; /* rows of `table` that may be read */
    uint32_t stack_count;
    uint32_t function_count;
    GArray *processes;   /* wk_process: new and changed rows, by rising id */
    GArray *threads;     /* wk_thread: likewise */
    GPtrArray *chunks;   /* wk_chunk, oldest first */
    GArray *totals;      /* wk_total */
    GArray *gaps;        /* wk_gap */
    GArray *types;       /* wk_type_row */
    GPtrArray *notices;  /* strings that a reader of the numbers should see, such as a lower rate */
    GArray *attachments; /* wk_attachment_row */
    wk_sampler_stats stats;
    bool cut_off; /* read from a file that its writer had not finished */
    bool untimed; /* read from a file without times: each microsecond of weight is one sample */
} wk_batch;

/* A batch that stands alone: it has every process and thread, so an id is also an index. */
typedef wk_batch wk_profile;

wk_batch *wk_batch_ref(const wk_batch *batch);
void wk_batch_unref(wk_batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_batch, wk_batch_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_profile, wk_batch_unref)

static inline const wk_process *wk_profile_process(const wk_profile *profile, uint32_t id) {
    return &g_array_index(profile->processes, wk_process, id);
}

static inline const wk_thread *wk_profile_thread(const wk_profile *profile, uint32_t id) {
    return &g_array_index(profile->threads, wk_thread, id);
}

/* The sum of the gaps with this cause. */
int64_t wk_batch_gap_count(const wk_batch *batch, wk_gap_cause cause);

/* Visits all weight in a batch: each total, then each sample in the shape of a total.
 *
 *     for (wk_weights each = {.batch = batch}; wk_weights_next(&each);) use(each.weight);
 */
typedef struct {
    const wk_batch *batch;
    wk_total weight;
    uint32_t next_total, next_chunk, next_sample;
} wk_weights;

bool wk_weights_next(wk_weights *each);

static inline int64_t wk_total_ns(const wk_total *total, wk_clock clock) {
    return clock == WK_CLOCK_CPU ? total->cpu_ns : total->wall_ns;
}
