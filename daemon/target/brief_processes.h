/* Processes that ended before they got a row. A build or a script starts thousands, so all that
 * ran the same program share one. */
#pragma once

#include "missed_children.h"
#include "sampled_thread.h"

typedef struct wk_brief_processes wk_brief_processes;

wk_brief_processes *wk_brief_processes_new(const wk_sampling *sampling);
void wk_brief_processes_free(wk_brief_processes *briefs);

/* For wk_native_options, with the collection as `data`. */
void wk_brief_processes_add(const wk_brief_process *process, void *data);

wk_missed_children *wk_brief_processes_missed(wk_brief_processes *briefs);

/* Adds the time of those that ended unseen. */
void wk_brief_processes_audit(wk_brief_processes *briefs);

/* Hands the recording all that has been added. */
void wk_brief_processes_flush(wk_brief_processes *briefs);
