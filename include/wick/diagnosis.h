/* What Wick can do on this machine or for one process, for `wick doctor`. Each call blocks. */
#pragma once

#include <sys/types.h>

#include "wick/error.h"

/* Whether context-switch records can be had for a process; 0 means Wick's own. Without them thread
 * states are polled. The error says what to change. */
bool wk_probe_switch_records(pid_t pid, GError **error);

/* Whether running native code can be sampled, and if so whether time in the kernel gets a stack. */
bool wk_probe_native_sampling(bool *sees_kernel, GError **error);

/* The runtime in a process, such as "CPython 3.13.1", for the caller to free. */
char *wk_probe_runtime(pid_t pid, GError **error);
