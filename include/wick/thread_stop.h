/* Stops a running thread with ptrace for as long as it takes to read its stack.
 *
 * The target can notice: a call such as epoll_wait that it enters just then returns EINTR. So this
 * is only for users who ask for it. If Wick dies, the thread runs on. One thread owns all stops.
 */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "wick/error.h"

typedef struct {
    pid_t pid, tid;
    int signal; /* one that it was about to receive */
} wk_thread_stop;

/* `late` is a GArray of wk_thread_stop. A thread that does not stop in time goes there, since only
 * a stopped one can be let go; the error is then WK_ERROR_NOT_READY. */
bool wk_thread_stop_begin(wk_thread_stop *stop, GArray *late, struct user_regs_struct *registers,
                          GError **error);
void wk_thread_stop_end(const wk_thread_stop *stop);

/* Lets go of those that have stopped since. Call it often while there are any. */
void wk_thread_stop_release_late(GArray *late);
