#include "candidates.h"

#include <time.h>

#include "wick/clock.h"

#define MEASURED_NS (250 * WK_MILLISECOND)

/* -1 if the process is gone. */
static int64_t cpu_time_ns(const GArray *candidates, guint index) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(g_array_index(candidates, wk_candidate, index).pid, &clock) ||
        clock_gettime(clock, &used))
        return -1;
    return used.tv_sec * WK_SECOND + used.tv_nsec;
}

int64_t *wk_measure_cpu_percents(const GArray *candidates) {
    int64_t *figures = g_new(int64_t, candidates->len);
    int64_t start_ns = wk_now_ns();
    for (guint i = 0; i < candidates->len; i++)
        figures[i] = cpu_time_ns(candidates, i);
    g_usleep(MEASURED_NS / WK_MICROSECOND);
    int64_t elapsed_ns = wk_now_ns() - start_ns;
    for (guint i = 0; i < candidates->len; i++) {
        int64_t used_ns = figures[i] < 0 ? 0 : MAX(0, cpu_time_ns(candidates, i) - figures[i]);
        figures[i] = (100 * used_ns + elapsed_ns / 2) / elapsed_ns;
    }
    return figures;
}
