#include "../../daemon/target/pace.h"
#include "check.h"
#include "wick/clock.h"

/* Ticks on time for so many seconds of the pace's own clock, each at this real cost. */
static void run(wk_pace *pace, double seconds, int64_t cost_ns) {
    for (int quarter = 0; quarter < seconds * 4; quarter++) {
        for (int64_t end_ns = pace->deadline_ns + WK_SECOND / 4; pace->deadline_ns < end_ns;) {
            for (int64_t until_ns = wk_thread_cpu_ns() + cost_ns; wk_thread_cpu_ns() < until_ns;)
                continue;
            wk_pace_tick(pace, pace->deadline_ns);
        }
        wk_pace_report(pace);
    }
}

static void ticks_keep_the_rate_but_no_phase(void) {
    enum {
        TICKS = 20000,
        PHASES = 10
    };
    g_autoptr(wk_recording) recording = wk_recording_new(0, WK_WINDOW_ALL);
    wk_pace pace;
    wk_pace_init(&pace, recording, 1000);
    int in_phase[PHASES] = {0};
    for (int tick = 0; tick < TICKS; tick++) {
        in_phase[pace.deadline_ns % WK_MILLISECOND * PHASES / WK_MILLISECOND]++;
        wk_pace_tick(&pace, pace.deadline_ns + 200 * WK_MICROSECOND);
    }
    CU_ASSERT_DOUBLE_EQUAL((double)pace.deadline_ns / WK_MILLISECOND, TICKS, TICKS * 0.02);
    for (int phase = 0; phase < PHASES; phase++)
        CU_ASSERT_DOUBLE_EQUAL(in_phase[phase], 2000, 300);
    wk_pace_clear(&pace);
}

static void the_default_rate_yields_to_the_budget_and_recovers(void) {
    g_autoptr(wk_recording) recording = wk_recording_new(0, WK_WINDOW_ALL);
    wk_pace pace;
    wk_pace_init(&pace, recording, 0);
    pace.budget = 0.25; /* whatever the quota of the machine that runs this */
    wk_pace_resume(&pace, 0);
    run(&pace, 1, 500 * WK_MICROSECOND);
    CU_ASSERT(pace.rate_hz > 300 && pace.rate_hz < 500);
    run(&pace, 0.5, 0);
    CHECK_INT((int)pace.rate_hz, 1000);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    CHECK_INT(profile->notices->len, 1);
    wk_pace_clear(&pace);
}

static void a_chosen_rate_is_obeyed(void) {
    g_autoptr(wk_recording) recording = wk_recording_new(0, WK_WINDOW_ALL);
    wk_pace pace;
    wk_pace_init(&pace, recording, 1000);
    wk_pace_resume(&pace, 0);
    run(&pace, 0.75, 400 * WK_MICROSECOND);
    CHECK_INT((int)pace.rate_hz, 1000);
    wk_pace_clear(&pace);
}

CHECK_MAIN(TEST(ticks_keep_the_rate_but_no_phase),
           TEST(the_default_rate_yields_to_the_budget_and_recovers), TEST(a_chosen_rate_is_obeyed))
