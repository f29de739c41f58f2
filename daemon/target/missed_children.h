/* A child that inherits no perf events can end before Wick has seen it. The kernel adds its CPU
 * time to its parent's account when it is reaped, so what that account gains, less all that was
 * recorded, was missed. Wherever that is in doubt, too little is found rather than too much. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct wk_missed_children wk_missed_children;

wk_missed_children *wk_missed_children_new(void);
void wk_missed_children_free(wk_missed_children *missed);

/* The parent has started a child that has no events. Its account is read until it is forgotten. */
void wk_missed_children_watch(wk_missed_children *missed, pid_t parent, pid_t child);
void wk_missed_children_forget(wk_missed_children *missed, pid_t parent);

/* This process has a row, or has lived long without one, so its time must never count as missed. */
void wk_missed_children_exclude(wk_missed_children *missed, pid_t pid);

/* So much has been recorded for a process that ended without a row. */
void wk_missed_children_credit(wk_missed_children *missed, int64_t cpu_ns);

/* Reads the accounts, and returns the CPU time that is newly known to have been missed. `child`
 * gets the pid of one of the children. The caller must then record that time, and credit it. */
int64_t wk_missed_children_take(wk_missed_children *missed, pid_t *child);
