/* Follows one thread from outside: whether it runs, why it waits, and its CPU time.
 *
 * The kernel's context-switch records are the source where they can be had, since checking them
 * takes no system call. Otherwise /proc is polled: where perf events are refused, and while a
 * thread switches so often that the records would slow it. Either way, CPU time is held to the
 * scheduler's own count. One thread owns a watch.
 */
#pragma once

#include <sys/types.h>

#include "wick/error.h"
#include "wick/profile.h"

typedef struct wk_thread_watch wk_thread_watch;

typedef struct {
    int64_t now_ns;
    int64_t woke_ns; /* when the reader was due to wake; it may have taken the thread's core then */
    int cpu;         /* where the reader runs */
    GArray *births;  /* receives wk_birth, from switch records only */
} wk_tick;

typedef struct {
    pid_t pid, tid;
} wk_birth;

typedef struct {
    wk_state state;         /* every futex wait is WK_STATE_LOCK; a runtime may know better */
    uint64_t futex_address; /* of such a wait, and otherwise 0 */
    uint64_t sp, pc;        /* where it waits, in any state past WK_STATE_RUNNABLE */
    bool ran;               /* since the last reading, so its stack may have changed */
    bool at_rest;           /* it is certainly off every core */
    bool executed;          /* it called exec */
    bool polled;            /* so births and exec go unreported */
    bool has_gaps;          /* polled, or the first reading from records */
    bool maybe_just_woken;  /* polling says running, but it often has to wait for a core first */
    bool ended;
    int64_t end_ns;
    int64_t cpu_ns; /* since the last reading; negative when an estimate is corrected */
    /* The kernel does not report wake-ups. This much of the wait that earlier readings showed was
     * really spent awake, waiting for a core. */
    int64_t core_wait_ns;
} wk_thread_reading;

wk_thread_watch *wk_thread_watch_new(pid_t pid, pid_t tid, bool use_switch_records, GError **error);
void wk_thread_watch_free(wk_thread_watch *watch);

/* The CPU time that the thread had used before the watch began. */
int64_t wk_thread_watch_earlier_cpu_ns(const wk_thread_watch *watch);

/* True if a reading would only repeat the last one. It takes no system call. */
bool wk_thread_watch_is_unchanged(const wk_thread_watch *watch, int64_t now_ns);

/* True if a thread that the last reading found waiting has not had a core since. */
bool wk_thread_watch_held_still(const wk_thread_watch *watch);

/* True if a reading takes system calls and the thread has long been asleep, so that the caller
 * may read such threads in turns. */
bool wk_thread_watch_can_wait(const wk_thread_watch *watch, int64_t now_ns);

/* The result is good until the next reading. */
const wk_thread_reading *wk_thread_watch_read(wk_thread_watch *watch, const wk_tick *tick);

/* For a few times a second. Returns a correction to the CPU time that readings have given. */
int64_t wk_thread_watch_audit(wk_thread_watch *watch, int64_t now_ns);
