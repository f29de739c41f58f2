#include "wick/clock.h"

#include <time.h>

static int64_t origin_monotonic_ns;
static int64_t origin_unix_us;

static int64_t read_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * WK_SECOND + now.tv_nsec;
}

/* Runs before main, so that every thread may read the origin without a lock. */
__attribute__((constructor)) static void set_origin(void) {
    origin_monotonic_ns = read_clock_ns(CLOCK_MONOTONIC);
    origin_unix_us = read_clock_ns(CLOCK_REALTIME) / WK_MICROSECOND;
}

int64_t wk_now_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC) - origin_monotonic_ns;
}

int64_t wk_origin_monotonic_ns(void) {
    return origin_monotonic_ns;
}

int64_t wk_origin_unix_us(void) {
    return origin_unix_us;
}

int64_t wk_thread_cpu_ns(void) {
    return read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

int64_t wk_process_cpu_ns(pid_t pid) {
    clockid_t clock;
    struct timespec cpu = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &cpu);
    return cpu.tv_sec * WK_SECOND + cpu.tv_nsec;
}
