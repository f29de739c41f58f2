/* Finds descendants whose parent ended before Wick could see it fork, as in a double fork. The
 * kernel keeps no record of where an orphan came from, so each new pid on the machine is checked
 * for what only a descendant would have inherited. */
#pragma once

#include "wick/procfs.h"

typedef struct wk_orphans wk_orphans;

wk_orphans *wk_orphans_new(void);
void wk_orphans_free(wk_orphans *orphans);

/* For a followed process, whenever it may run a new program. */
void wk_orphans_note_process(wk_orphans *orphans, pid_t pid, const wk_procfs_stat *stat);
void wk_orphans_forget_process(wk_orphans *orphans, pid_t pid);
void wk_orphans_note_birth(wk_orphans *orphans, pid_t pid, pid_t parent);

/* Calls `found` for each process that has started since the last search and descends from a noted
 * one. It may be one that the caller knows of. */
void wk_orphans_search(wk_orphans *orphans, void (*found)(pid_t pid, pid_t ancestor, void *data),
                       void *data);
