/* Why a thread waits, from the text of /proc/PID/task/TID/syscall. */
#pragma once

#include "wick/profile.h"

typedef struct {
    wk_state state; /* WK_STATE_RUNNING if it does not wait, though it may lack a core */
    uint64_t futex_address;
    bool in_system_call;
    bool restarted; /* it resumed an interrupted call, and the text does not say which */
    uint64_t sp, pc;
} wk_wait_reason;

wk_wait_reason wk_parse_wait_reason(const char *text);

/* The call that every processor has and that waits in the same way, with the same count of
 * descriptors in the same place. Each processor has a file for this. */
int64_t wk_generic_system_call(int64_t number);
