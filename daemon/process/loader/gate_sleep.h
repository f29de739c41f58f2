/* Sends a traced thread into a sleep that needs no tracer and ends by itself, and wakes it early.
 */
#pragma once

#include "processor.h"

typedef struct wk_gate_sleep wk_gate_sleep;

/* For a process whose only thread is stopped after a system call. It sleeps once it is detached.
 * NULL if that cannot be arranged. */
wk_gate_sleep *wk_gate_sleep_begin(pid_t pid, const wk_registers *registers);

/* Wakes it if it still sleeps, and frees `sleep`. Nothing else may be tracing the process. */
void wk_gate_sleep_end(wk_gate_sleep *sleep);
