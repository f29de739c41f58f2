/* What differs between processors in watching a thread. */
#include <sys/syscall.h>

#include "perf_event.h"
#include "wait_reason.h"

#ifdef __x86_64__
#include <asm/perf_regs.h>

/* Hand-written code and realigning prologues keep the CFA in any register, so all are sampled. */
uint64_t wk_perf_register_mask(void) {
    return ((UINT64_C(1) << (PERF_REG_X86_IP + 1)) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8;
}

/* Later processors kept just the newer call of each pair. */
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
