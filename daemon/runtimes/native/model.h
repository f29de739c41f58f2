/* What the files behind wick/native.h share. */
#pragma once

#include "wick/native.h"
#include "wick/perf_stream.h"

enum {
    NATIVE_DEEPEST_STACK = 2048,
    /* Of a deeper one only so much is kept, since each new depth would be a whole new path. */
    NATIVE_TRUNCATED_DEPTH = 256,
};

#define NATIVE_OFF_CORE INT64_MIN

/* The events that were opened on one process. They cover all that it has started since, and none
 * of those can leave unless the events are closed for all. Reference-counted, with GRcBox. */
typedef struct {
    GArray *descriptors;
    bool reports_switches;
} native_family;

typedef struct {
    GArray *samples;
    bool asked_about, ended;
    int64_t on_core_ns;   /* since when, or NATIVE_OFF_CORE */
    int64_t unsampled_ns; /* of samples passed over since the last one */
    uint32_t too_deep;    /* for so many more samples, completing its stack is not worth trying */
    uint64_t *events;     /* for each core, the newest, whose samples alone count; or NULL */
    GArray *last_frames;  /* wk_native_frame, as last walked to the root; only pc and sp hold */
} native_thread;

struct wk_native_process {
    wk_native *native;
    pid_t pid;
    pid_t ancestor; /* of a newborn: the nearest followed one */
    char name[16];
    bool followed, claimed, ignored;
    bool runs_wick;        /* it is a job that Wick has forked, and has yet to call exec */
    bool listed;           /* in `by_pid`, which it leaves when it ends or calls exec */
    native_family *family; /* may be NULL */
    wk_address_space *space;
    GHashTable *threads;
    uint32_t live_threads;
    uint32_t switches; /* since the last audit */
    int64_t born_ns;
    wk_native_status status;
    GError *refusal;
    wk_stack_mixer *mixer;
    void *mixer_data;
};

struct wk_native {
    wk_naming *naming;
    wk_native_options options;
    wk_perf_stream *stream; /* NULL until it is needed, and if it is refused */
    GError *refusal;
    GHashTable *by_pid;
    GQueue newborns; /* pids, oldest first; some are newborn no longer */
    GArray *late_stops;
    wk_native_frame *frames; /* scratch */
    int64_t period_ns, drained_ns, lost_ns, audit_ns;
    bool may_have_missed_exits;
    uint32_t unwound;     /* in this drain */
    int64_t drain_cpu_ns; /* the CPU clock after its first few */
    bool drain_is_overdue;
};

/* processes.c */

wk_native_process *native_find(const wk_native *native, pid_t pid);

/* Takes the space, and the place of any other process with that pid. */
wk_native_process *native_add_process(wk_native *native, pid_t pid, wk_address_space *space);

/* Reports and frees a process that has ended, unless somebody has claimed it. */
void native_unlist(wk_native_process *process);

native_thread *native_thread_of(wk_native_process *process, pid_t tid);
void native_end_thread(wk_native_process *process, pid_t tid);

/* families.c */

/* Opens a family on the process, or else sets its refusal. */
void native_cover(wk_native_process *process, bool switches);
void native_leave_family(wk_native_process *process);

/* Closes the families that cost a process more than they should, and covers their members anew. */
void native_regroup(wk_native *native, int64_t now_ns);

/* stacks.c */

wk_native_sample native_unwind_sample(wk_native_process *process, pid_t tid,
                                      const wk_perf_sample *sample, int64_t time_ns);
