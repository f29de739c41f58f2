/* The clock of live recordings: monotonic nanoseconds since this program started. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define WK_MICROSECOND INT64_C(1000)
#define WK_MILLISECOND INT64_C(1000000)
#define WK_SECOND INT64_C(1000000000)

int64_t wk_now_ns(void);

/* CLOCK_MONOTONIC at time zero, to convert the kernel's timestamps. */
int64_t wk_origin_monotonic_ns(void);

/* The date at time zero, to line up recordings made by different programs. */
int64_t wk_origin_unix_us(void);

/* CPU time used by the calling thread. */
int64_t wk_thread_cpu_ns(void);

/* CPU time used by a process; 0 if it is gone. */
int64_t wk_process_cpu_ns(pid_t pid);
