/* A traced thread that ends waits for its tracer, and its parent hears of it only after that. */
#pragma once

#include <stdbool.h>
#include <sys/wait.h>

/* It collects nothing: the kernel drops the signal of a collected stop if Wick then dies. */
static inline bool wk_tracee_has_ended(pid_t tid) {
    siginfo_t end = {0};
    return waitid(P_PID, tid, &end, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
           (end.si_pid && end.si_code != CLD_TRAPPED);
}

/* For one that has ended. Of Wick's own child, this would take the exit status. */
static inline void wk_tracee_collect(pid_t tid) {
    waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOHANG | __WALL);
}
