/* Sends a process to sleep before the first instruction of its program, when it has no C library
 * yet. As in gate_sleep.h, the sleep needs no tracer and ends by itself. */
#pragma once

#include "processor.h"

/* For a process that is stopped at the end of its exec. It sleeps once it is detached. */
bool wk_entry_sleep_begin(pid_t pid, wk_registers registers);

/* Wakes it if it still sleeps. A debugger that traces it has to do that instead, and knows the
 * sleep by WK_GATE_SLEEP_MARK. */
void wk_entry_sleep_end(pid_t pid);
