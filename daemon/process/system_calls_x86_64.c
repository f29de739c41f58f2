/* The calls that only this processor has. Later ones kept just the newer call of each pair. */
#include <sys/syscall.h>

#include "wait_reason.h"

#ifdef __x86_64__
int64_t wk_generic_system_call(int64_t number) {
    switch (number) {
    case SYS_pause:
        return SYS_rt_sigsuspend;
    case SYS_select:
        return SYS_pselect6;
    case SYS_poll:
        return SYS_ppoll;
    case SYS_epoll_wait:
        return SYS_epoll_pwait;
    case SYS_open:
        return SYS_openat;
    case SYS_stat:
    case SYS_lstat:
        return SYS_newfstatat;
    default:
        return number;
    }
}
#endif
