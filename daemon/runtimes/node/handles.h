/* Reads the handles of the main thread's event loop. */
#pragma once

#include "process.h"

/* Whether the program itself listens for SIGUSR1, going by the first so many handles. */
bool node_program_takes_signal(const node_process *node, int most_handles);

/* The address of the callback by which the loop opens the inspector after SIGUSR1, even if that has
 * been cleared; 0 if it is not found. */
uint64_t node_find_opening_callback(const node_process *node);
