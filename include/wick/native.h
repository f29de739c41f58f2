/* The native stacks of all targets.
 *
 * A running thread's come from perf events, each standing for a period of its CPU time. A blocked
 * thread's is read from its memory. The events are inherited, so this knows of a process from its
 * fork, and keeps its samples until somebody claims it or it ends. The recording's thread owns it.
 */
#pragma once

#include "wick/runtime.h"

typedef struct wk_native wk_native;

/* A process between two execs. */
typedef struct wk_native_process wk_native_process;

typedef struct {
    uint32_t stack; /* may be provisional; see wick/naming.h */
    wk_stack_outcome outcome;
    int64_t cpu_ns;
} wk_native_sample;

/* A process that has ended unclaimed. */
typedef struct {
    pid_t pid;
    const char *name;
    int64_t cpu_ns;
    GArray *samples; /* wk_native_sample, which the receiver may remove */
} wk_brief_process;

typedef struct {
    int64_t period_ns;
    bool no_perf_events, no_children;
    bool prompt; /* the descriptor wakes its reader for every sample */
    void (*on_brief)(const wk_brief_process *process, void *data);
    void *data;
} wk_native_options;

wk_native *wk_native_new(wk_naming *naming, const wk_native_options *options);

/* Every claim must have been given up. */
void wk_native_free(wk_native *native);

/* Readable when it is time to drain; -1 while there is nothing to wait for. */
int wk_native_descriptor(const wk_native *native);

/* Unwinds what the kernel has sampled, but only one sample of a thread in each `period_ns`. */
void wk_native_drain(wk_native *native, int64_t now_ns, int64_t period_ns);

/* The same, up to now and with the period as before. */
void wk_native_catch_up(wk_native *native);

/* For a few times a second. */
void wk_native_audit(wk_native *native, int64_t now_ns);

/* Starts to collect a process's samples, unless it is covered already. False if it is gone. */
bool wk_native_follow(wk_native *native, pid_t pid);

/* For a process whose native stacks are not wanted, which should not pay for them. */
void wk_native_ignore(wk_native *native, pid_t pid);

/* For one that is no longer followed. With `descendants`, the newborn ones go too. */
void wk_native_forget(wk_native *native, pid_t pid, bool descendants);

/* A newborn is a covered process that nobody follows yet. Most end within milliseconds. */
bool wk_native_is_newborn(const wk_native *native, pid_t pid);

/* When the oldest was born, or INT64_MAX. */
int64_t wk_native_oldest_newborn_ns(wk_native *native);

/* Follows the oldest, and returns its pid and that of its nearest followed ancestor. */
pid_t wk_native_take_newborn(wk_native *native, pid_t *ancestor);

/* Makes a stack out of native frames in the caller's own way. */
typedef wk_native_sample wk_stack_mixer(pid_t tid, wk_native_stack *stack, void *data);

/* Follows a process, and takes charge of its samples. `mixer` may be NULL. NULL if it is gone. */
wk_native_process *wk_native_claim(wk_native *native, pid_t pid, wk_stack_mixer *mixer, void *data);
void wk_native_release(wk_native_process *process);

typedef struct {
    const GError *refusal; /* why running threads get no samples, or NULL */
    bool sees_kernel;      /* otherwise time in the kernel gives none */
    bool covered_from_birth;
    bool replaced;          /* it has called exec */
    uint32_t mappings_seen; /* changes when it loads code */
    int64_t drained_ns;     /* samples up to then have been read */
    int64_t lost_ns;        /* when samples were last lost */
    int64_t cpu_ns;         /* used between its fork or exec and the claim */
    int64_t period_ns;      /* the most that one sample stands for */
} wk_native_status;

wk_native_status wk_native_status_of(const wk_native_process *process);

/* The samples of a thread that the caller has yet to remove: a GArray of wk_native_sample. */
GArray *wk_native_samples(wk_native_process *process, pid_t tid);

/* For a thread that has ended. With `unseen`, its samples are left for wk_native_take_unseen. */
void wk_native_forget_thread(wk_native_process *process, pid_t tid, bool unseen);

/* Moves out the samples of threads that have ended and were never asked about. */
void wk_native_take_unseen(wk_native_process *process, GArray *samples);

/* The stack of a thread that is blocked at `sp` and `pc`. */
wk_native_sample wk_native_read_blocked(wk_native_process *process, pid_t tid, uint64_t sp,
                                        uint64_t pc);

/* The stack of a running thread, which this stops for a moment; see wick/thread_stop.h. */
wk_native_sample wk_native_read_stopped(wk_native_process *process, pid_t tid, GError **error);
