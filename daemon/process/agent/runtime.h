/* Shared by the files of the runtime. */
#pragma once

#include <sys/syscall.h>

#include "control.h"
#include "wick/agent.h"

#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(name, a, b, c, d, e, f, ...)                                                \
    wk_agent_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Does the slow part of wk_channel_open ahead of time. */
void wk_channel_prepare(void);

/* Returns 0 or a negated errno value. */
long wk_channel_open(wk_agent_control *shared, uint64_t rendezvous);

/* Tells Wick, whoever else holds a copy of the descriptor. */
void wk_channel_hang_up(void);

/* Drops this process's descriptor only. */
void wk_channel_close(void);

bool wk_is_last_thread(void);
