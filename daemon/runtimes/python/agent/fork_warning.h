/* From 3.12 os.fork() warns if the process has several threads, and counts the agent's. Where that
 * is the only other one, a filter hides the warning until the fork is over. */
#pragma once

#include <stdbool.h>

/* These two need the GIL, and may leave an exception set. */
void fork_warning_hide(void);
void fork_warning_restore(void);

/* Python warns only after it has run the handlers for the parent, so the filter must outlast them.
 */
void fork_warning_note_forked(void);
bool fork_warning_is_due_back(void);
