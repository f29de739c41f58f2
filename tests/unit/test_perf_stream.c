#include <sched.h>

#include "check.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/perf_stream.h"

static void spin(int64_t cpu_ns) {
    for (int64_t end_ns = wk_thread_cpu_ns() + cpu_ns; wk_thread_cpu_ns() < end_ns;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void finish_pass(wk_perf_stream *stream) {
    for (wk_perf_record record; wk_perf_stream_next(stream, &record);)
        continue;
}

static void check_loss_within_a_pass(wk_perf_stream *stream) {
    spin(6 * WK_MILLISECOND);
    CU_ASSERT(wk_perf_stream_begin(stream, wk_now_ns()));
    spin(300 * WK_MILLISECOND);
    finish_pass(stream);
    CU_ASSERT_FALSE(wk_perf_stream_begin(stream, wk_now_ns()));
    finish_pass(stream);
    CU_ASSERT(wk_perf_stream_begin(stream, wk_now_ns()));
    finish_pass(stream);
}

static void reports_a_ring_that_filled_during_a_pass(void) {
    cpu_set_t one_core; /* so that one ring gets every sample */
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    CHECK_INT(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(int));
    wk_perf_stream *stream = wk_perf_stream_new(&error);
    wk_perf_options options = {.period_ns = WK_MILLISECOND};
    if (stream && wk_perf_stream_cover(stream, gettid(), &options, events, &error))
        check_loss_within_a_pass(stream);
    else
        SKIP("%s", error->message);
    for (guint i = 0; i < events->len; i++)
        wk_close(&g_array_index(events, int, i));
    g_clear_pointer(&stream, wk_perf_stream_free);
}

CHECK_MAIN(TEST(reports_a_ring_that_filled_during_a_pass))
