/* For code that runs inside a target, which lives in folders named agent/.
 *
 * An agent links no library. Whatever it declares and does not define is an import, which Wick
 * finds among the exports of the target's program and libraries: functions and data alike. A
 * missing import refuses the load, unless it is WK_AGENT_WEAK, in which case its address is NULL.
 * Import from the C library only what every version has, and nothing that it picks by processor
 * (string and maths functions). memcpy, memmove, memset, memcmp, strlen, strcmp and strncmp are
 * built in. There are no constructors and no thread-local variables.
 *
 * The image is never unmapped, so a hook that outlives wk_agent_main is safe to run. A later load
 * reuses it: globals keep their values from one wk_agent_main to the next. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WK_AGENT_WEAK __attribute__((weak))

/* Each agent defines these two. */

/* Runs on a new POSIX thread named wick-agent, with signals blocked, and never twice at once. It
 * must undo its hooks and return once the channel is closed. `configuration` is page-aligned, has a
 * NUL after it, and lasts until the return. */
void wk_agent_main(const void *configuration, size_t size);

/* Runs in the child of every fork, inside fork(), whether or not wk_agent_main was running. The
 * agent's thread does not exist there and the channel is closed already. It may run twice, and may
 * do only what a signal handler may. */
void wk_agent_forked(void);

/* The channel, for the agent's own thread. It counts as closed once Wick has gone, the job has
 * closed its descriptor, or the job has no thread left. */

typedef enum {
    WK_AGENT_TIMEOUT,
    WK_AGENT_READABLE,
    WK_AGENT_CLOSED
} wk_agent_event;

/* A negative timeout is no limit. */
wk_agent_event wk_agent_wait(int timeout_ms);

/* Each blocks until all the bytes have passed, so hold no lock of the job's. False if closed. */
bool wk_agent_send(const void *bytes, size_t size);
bool wk_agent_receive(void *bytes, size_t size);

/* For around a call that takes a lock of the job's which a forked child would never get back. A
 * fork waits a quarter of a second at most, since the call may need what the forking thread holds.
 */
void wk_agent_delay_forks(bool delay);

/* For any thread. None of these touches errno. */

/* Zeroed pages, or NULL. */
void *wk_agent_map(size_t size);
void wk_agent_unmap(void *pages, size_t size);

/* CLOCK_MONOTONIC. */
int64_t wk_agent_now_ns(void);

/* Returns a negated errno value on failure. A call that the runtime does not already make must be
 * added to the list that is checked against seccomp filters, in daemon/process/loader/seccomp.c. */
long wk_agent_syscall(long number, long a, long b, long c, long d, long e, long f);
