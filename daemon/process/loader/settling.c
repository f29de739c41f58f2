#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "wick/agent_loader.h"
#include "wick/clock.h"
#include "wick/procfs.h"

#define SETTLING_CPU_NS (10 * WK_MILLISECOND)
#define SETTLING_PATIENCE_NS (5 * WK_SECOND)

/* A child that has just been forked is still rebuilding its runtime's locks, and one from vfork
 * runs in its parent's memory. Either is past that once it has slept or worked for a while. */
static bool has_settled(pid_t pid) {
    wk_procfs_stat stat;
    clockid_t clock;
    struct timespec cpu;
    if (!wk_procfs_read_stat(pid, &stat, NULL) || stat.exiting ||
        clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &cpu) != 0)
        return true;
    return (stat.state == 'S' || cpu.tv_sec * WK_SECOND + cpu.tv_nsec >= SETTLING_CPU_NS) &&
           syscall(SYS_kcmp, pid, stat.parent, KCMP_VM, 0, 0) != 0;
}

bool wk_agent_wait_until_settled(pid_t pid, GError **error) {
    for (int64_t start_ns = wk_now_ns(); !has_settled(pid); g_usleep(1000))
        if (wk_now_ns() - start_ns > SETTLING_PATIENCE_NS)
            return wk_fail(error, WK_ERROR_NOT_READY,
                           "cannot load an agent into process %d: it is stopped, or has not run "
                           "since it was forked; try again when it has run",
                           pid);
    return true;
}
