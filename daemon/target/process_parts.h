/* What the parts of wk_sampled_process share. */
#pragma once

#include <time.h>

#include "sampled_process.h"
#include "task_rows.h"

struct wk_sampled_process {
    wk_process_context context;
    GPtrArray *threads;  /* wk_sampled_thread */
    GHashTable *by_tid;  /* the same */
    GPtrArray *read_now; /* those that this tick has read */
    GArray *requests;    /* wk_stack_request, for some of those, in the same order */
    GArray *births;
    wk_task_rows *tasks;
    uint32_t ticks, audits;
    bool polls;
    bool reads_all; /* the next tick reads every thread, and compares them with the process */
    bool pause_has_changed; /* so the state of a thread that sleeps on may have too */
    bool warned_of_unwatched_threads;
    int task_directory;
    int memory_file; /* tied to one address space, so it reads as empty after exec */
    clockid_t cpu_clock;
    wk_track unseen; /* for threads that no tick saw; it has no recording before the first */
    uint32_t mappings_seen;
};

/* sampled_process.c */

bool wk_has_same_address_space(const wk_sampled_process *process);
bool wk_read_process_cpu(const wk_sampled_process *process, int64_t *cpu_ns);

/* thread_roster.c */

bool wk_roster_add(wk_sampled_process *process, pid_t tid, bool from_birth, GError **error);

/* Adds every thread that the kernel lists and that is not known yet. */
void wk_roster_scan(wk_sampled_process *process, bool from_birth);

/* Whether the kernel has more or fewer threads than are known. It takes one system call. */
bool wk_roster_count_differs(const wk_sampled_process *process);

/* Adds the threads among `process->births`, and appends the other pids to `children`. */
void wk_roster_welcome_births(wk_sampled_process *process, GArray *children);

/* Threads that start and end between two ticks leave nothing behind but the process's CPU time. */
void wk_roster_account_for_unseen(wk_sampled_process *process, int64_t process_cpu_ns);
