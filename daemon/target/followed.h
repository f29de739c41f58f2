/* What the parts of wk_targets share. */
#pragma once

#include "brief_processes.h"
#include "orphans.h"
#include "sampled_process.h"
#include "targets.h"
#include "wick/clock.h"

#define AUDIT_PERIOD_NS (250 * WK_MILLISECOND)
#define MOST_LOOKING_CREDIT_NS (100 * WK_MILLISECOND)
#define NEVER INT64_MAX

/* Between fork and exec a child still looks like its parent's runtime. */
#define EXEC_GRACE_NS (5 * WK_MILLISECOND)

/* A native process gets a row of its own once it has lived so long, and has slept or used as much
 * CPU time. One that has not called exec has to live longer, since most are about to. */
#define SETTLING_NS (20 * WK_MILLISECOND)
#define FORK_SETTLING_NS (100 * WK_MILLISECOND)

typedef struct target {
    pid_t pid;
    uint64_t start_ticks;
    struct target *parent; /* the nearest followed ancestor, or NULL */
    bool from_birth;
    bool launched;
    bool named; /* by a user */
    bool was_sampled;
    bool gone;
    bool abandoned; /* it is gone because it was detached from, and so are its children */
    wk_sampled_process *sampled;
    GError *refusal;  /* why it is not sampled */
    int64_t began_ns; /* its program */
    int64_t changed_ns, due_ns;
    int64_t probe_ns; /* when to look for a runtime in a native process, or NEVER */
} target;

struct wk_targets {
    /* A process whose ancestors are unknown is of a launched job only if there is no other kind. */
    bool has_launched, has_named;
    bool names_none;
    wk_sampling sampling;
    wk_brief_processes *briefs;
    wk_orphans *orphans;
    int64_t orphan_search_ns;
    void (*on_sampled)(pid_t pid, void *data);
    void *data;
    GPtrArray *all; /* parents before their children */
    GHashTable *by_pid;
    GArray *children; /* scratch */
    uint32_t sampled_count;
    int64_t due_ns, native_audit_ns;
    int64_t credit_ns, credited_ns; /* the CPU time that looks may take, and when it last grew */
    bool probed_switch_records;
    GHashTable *told; /* notices already given */
};

/* adoption.c */

target *wk_targets_find(const wk_targets *targets, pid_t pid);

target *wk_targets_follow(wk_targets *targets, pid_t pid, GError **error);

/* Follows those in `targets->children`. With `newborn`, they started under Wick's eyes. */
void wk_targets_adopt_children(wk_targets *targets, target *parent, bool newborn);

/* Those that inherited perf events need no look until they have outlived their grace. Returns when
 * the next one will have. */
int64_t wk_targets_adopt_newborns(wk_targets *targets, int64_t now_ns);

/* Before a process is forgotten, it may be all that ties an orphan to the job. */
void wk_targets_search_for_orphans(wk_targets *targets, int64_t now_ns);

/* looking.c */

void wk_targets_stop_sampling(wk_targets *targets, target *each);

/* Short-lived processes may come faster than they can be looked at. */
bool wk_targets_may_look(wk_targets *targets, int64_t now_ns);

/* For a process that is not being sampled: is it still there, and has it become a runtime? */
void wk_targets_look_at(wk_targets *targets, target *each, bool children_are_newborn);

void wk_targets_look_if_affordable(wk_targets *targets, target *each, int64_t now_ns);
