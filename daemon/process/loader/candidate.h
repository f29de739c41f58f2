/* Which threads can be interrupted without the job noticing, and how to hide it when they are. */
#pragma once

#include "host.h"
#include "processor.h"
#include "wick/agent_loader.h"

/* Best first. */
typedef enum {
    WK_THREAD_RESTARTS, /* blocked in a call that the kernel restarts by itself */
    WK_THREAD_RUNNING,
    WK_THREAD_IN_EPOLL, /* blocked in a call that the loader has to restart */
    WK_THREAD_UNFIT
} wk_thread_fitness;

typedef struct {
    pid_t tid;
    wk_thread_fitness fitness;
    wk_syscall call;
    uint64_t sp, pc; /* if it is blocked */
    /* The rest is for a timed epoll wait. */
    int64_t sleeps;         /* how often it has blocked */
    int64_t asleep_from_ns; /* on wk_now_ns */
    bool keeps_own_time;    /* that time is unknown, but its caller needs no help with an EINTR */
} wk_candidate;

/* Looks without disturbing the thread. */
wk_candidate wk_candidate_observe(const wk_host *host, pid_t tid);

/* Call just before interrupting. False if that is unsound after all. May pin the calling thread. */
bool wk_candidate_prepare(const wk_host *host, wk_candidate *candidate, wk_epoll_judge *retries);

/* Given the registers at the stop, changes them if the interruption would otherwise show as an
 * EINTR or a short count that the job could notice. True if it did. */
bool wk_candidate_conceal(const wk_host *host, const wk_candidate *candidate,
                          wk_registers *registers);

/* True for calls in which programs wait, and which no allocator or dynamic linker waits in. */
bool wk_is_programs_wait(const wk_syscall *call);

/* The text of /proc/PID/task/TID/NAME; empty if the thread is gone. */
char *wk_task_read(const wk_host *host, pid_t tid, const char *name);

/* The last number on the line of such a text that begins with `key`, or 0. */
uint64_t wk_task_number(const char *text, const char *key, unsigned base);
