#include "perf_event.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct perf_event_attr wk_perf_attributes(uint64_t config) {
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .sample_id_all = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

int wk_perf_open(struct perf_event_attr *attributes, pid_t tid, int core) {
    return (int)syscall(SYS_perf_event_open, attributes, tid, core, -1, PERF_FLAG_FD_CLOEXEC);
}

bool wk_fail_perf(GError **error, int number) {
    if (number == ESRCH)
        return wk_fail(error, WK_ERROR_NOT_FOUND, "the thread has ended");
    if (number == ENOSYS || number == ENOENT || number == EINVAL)
        return wk_fail(error, WK_ERROR_UNSUPPORTED, "this kernel has no perf events of that kind");
    if (number != EACCES && number != EPERM)
        return wk_fail_errno(error, number, "cannot open a perf event");
    return wk_fail(error, WK_ERROR_PERMISSION,
                   "perf events are refused; to allow them, set kernel.perf_event_paranoid to 2 "
                   "or less, or give a container CAP_PERFMON");
}
