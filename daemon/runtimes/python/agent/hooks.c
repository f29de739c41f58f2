#include "hooks.h"

#include <sys/syscall.h>
#include <time.h>

int64_t clock_ns(int clock) {
    struct timespec time = {0};
    wk_agent_syscall(SYS_clock_gettime, clock, (long)&time, 0, 0, 0, 0);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

int64_t jittered(int64_t period_ns) {
    uint64_t random = hash_bits((uint64_t)wk_agent_now_ns(), 8);
    return period_ns / 4 * 3 + period_ns / 512 * (int64_t)random;
}
