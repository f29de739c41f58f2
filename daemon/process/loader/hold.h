/* Borrows one thread with ptrace. Whenever the tracer dies or lets go, the thread carries on
 * correctly by itself. The tracer is a thread, whose end releases whatever could not be stopped. */
#pragma once

#include "candidate.h"

typedef struct {
    const wk_host *host;
    pid_t tid;
    wk_registers registers; /* the job's */
    bool is_traced;
    int signal;  /* one that it was about to receive */
    bool is_own; /* stopped by us and for no other reason, with the job's registers in place */
} wk_hold;

/* NOT_READY, here and below, means that another attempt may work. */
bool wk_hold_begin(wk_hold *hold, const wk_host *host, const wk_candidate *candidate,
                   GError **error);
void wk_hold_end(wk_hold *hold);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wk_hold, wk_hold_end)

/* Makes an interrupted sleep start over, which needs no restart_syscall. */
void wk_hold_repeat_sleep(wk_hold *hold);

typedef struct {
    uint64_t function, arguments[7];
    void (*at_syscall)(void *context); /* optional; the thread is stopped before or after one */
    void *context;
} wk_remote_call;

bool wk_hold_call(wk_hold *hold, const wk_remote_call *call, long *result, GError **error);

/* True if the thread can call pthread_create here, holding no lock that this might wait for. */
bool wk_hold_is_at_safe_point(const wk_hold *hold, const char *status);

/* A quick test for one way of not being so: running in code that has such locks. */
bool wk_hold_is_passing_through(const wk_hold *hold);

/* Refuses a thread whose seccomp filters would kill it for what the loader and the runtime do, or
 * fail a call that they need. The first is for before the stop, and the second for after it. */
bool wk_seccomp_check_early(const wk_host *host, const char *status, GError **error);
bool wk_seccomp_check(wk_hold *hold, const char *status, GError **error);
