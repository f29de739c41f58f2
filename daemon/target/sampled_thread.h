/* One thread of a sampled process: its watch, its name, and its row in the recording. */
#pragma once

#include "deliveries.h"
#include "pause.h"
#include "track.h"
#include "wick/engine.h"
#include "wick/native.h"
#include "wick/thread_watch.h"

/* What all processes share. */
typedef struct {
    wk_recording *recording;
    wk_engine_options options;
    wk_naming *naming;
    wk_native *native;
    wk_deliveries *deliveries;
    bool one_look; /* there will be a single tick, as for a dump */
    bool told_of_refusal;
} wk_sampling;

/* What the threads of one process share. */
typedef struct {
    pid_t pid;
    wk_terms terms;
    bool declined;    /* by its runtime, so it is sampled as native code */
    uint32_t process; /* its id in the recording */
    wk_recording *recording;
    wk_sampling *sampling;
    wk_attachment attachment;
    wk_delivery *delivery;     /* NULL unless an agent delivers its stacks, or may yet */
    wk_native_process *native; /* NULL if its stacks are only the runtime's */
    int64_t unsampled_cpu_ns;  /* that got no native stacks */
    wk_pause pause;
    const char *thread_glob;
    bool use_switch_records;
    bool in_other_pid_namespace;
    int64_t period_ns;
    int64_t accounted_cpu_ns; /* of threads that are in the recording or are filtered out */
    int name_lookups_left;    /* in this audit */
} wk_process_context;

typedef struct {
    wk_thread_watch *watch;
    wk_track track;
    bool shown;           /* it has a row in the recording */
    bool active;          /* it has run since the last audit */
    bool uncorrected;     /* likewise since the last correction */
    bool may_have_forked; /* since the last audit, with no record to say so */
    bool from_birth;
    bool sleeps; /* see wk_stack_request */
    pid_t tid, inner_tid;
    const wk_thread_reading *reading;
    uint32_t stack;
    uint32_t waiting_stack; /* where it last waited */
    int64_t cpu_since_wait_ns;
    wk_stack_outcome outcome;
    int64_t watched_ns, read_ns;
    int64_t unshown_cpu_ns;
    int64_t
        unclaimed_cpu_ns; /* since a tick last found it running: for the task that it runs then */
    char *name;
    bool named_by_runtime;
    int64_t name_due_ns;
    struct {
        uint32_t running_stack, waiting_stack; /* the last of each; 0 before the first */
        uint32_t runtime_stack, kernel_caller;
        int64_t settled_ns;     /* its CPU time up to then has been given out */
        int64_t unexplained_ns; /* the CPU time since its last sample that none stands for */
        bool was_charged;
    } native;
} wk_sampled_thread;

/* With `from_birth`, the CPU time that it has used so far belongs in the recording. */
wk_sampled_thread *wk_sampled_thread_new(wk_process_context *context, pid_t tid, bool from_birth,
                                         GError **error);

/* Takes a reading, and returns true if the stack must be read as well. */
bool wk_sampled_thread_read(wk_sampled_thread *thread, const wk_tick *tick);

/* Records the reading. `request` is NULL if the stack is as it was. */
void wk_sampled_thread_record(wk_sampled_thread *thread, wk_process_context *context,
                              const wk_stack_request *request, int64_t now_ns);

/* These are for a few times a second. The first, best right after a tick, holds its CPU time to the
 * kernel's count. The second looks for a new name. */
void wk_sampled_thread_correct(wk_sampled_thread *thread, wk_process_context *context);
void wk_sampled_thread_audit(wk_sampled_thread *thread, wk_process_context *context,
                             int64_t now_ns);

/* Completes its samples and frees it. `end_ns` is WK_NOT_ENDED if it lives on. */
void wk_sampled_thread_finish(wk_sampled_thread *thread, wk_process_context *context,
                              int64_t end_ns);
