#include "../../daemon/target/track.h"
#include "check.h"
#include "wick/clock.h"

#define MS WK_MILLISECOND

typedef struct {
    wk_recording *recording;
    wk_track track;
    uint32_t work, nap;
} fixture;

static fixture set_up(void) {
    wk_recording *recording = wk_recording_new(0, WK_WINDOW_ALL);
    wk_thread thread = {.process = wk_recording_add_process(recording, &(wk_process){0})};
    wk_stack_table *table = wk_recording_table(recording);
    return (fixture){recording,
                     wk_track_begin(recording, wk_recording_add_thread(recording, &thread), 0),
                     wk_intern_marker(table, WK_ROOT_STACK, "work"),
                     wk_intern_marker(table, WK_ROOT_STACK, "nap")};
}

static void tear_down(fixture *test) {
    wk_recording_free(test->recording);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fixture, tear_down)

/* Each sample as "STACK STATE START+WALL cpu CPU xCOUNT", in microseconds. */
static void check_samples(fixture *test, const char *expected) {
    g_autoptr(wk_profile) profile = wk_recording_snapshot(test->recording);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint c = 0; c < profile->chunks->len; c++) {
        const wk_chunk *chunk = profile->chunks->pdata[c];
        for (const wk_sample *each = chunk->samples; each < chunk->samples + chunk->length; each++)
            g_string_append_printf(
                text, "%s %s %d+%d cpu %d x%u; ", each->stack == test->work ? "work" : "nap",
                wk_state_name(each->state), (int)(each->start_ns / 1000),
                (int)(each->wall_ns / 1000), (int)(each->cpu_ns / 1000), each->count);
    }
    CHECK_STRING(text->str, expected);
}

static void weights_are_the_time_that_passed(void) {
    g_auto(fixture) test = set_up();
    wk_track_add_cpu(&test.track, 700600);
    wk_track_tick(&test.track, 700600, test.work, WK_STATE_RUNNING);
    wk_track_add_cpu(&test.track, 9 * MS + 600);
    wk_track_tick(&test.track, 9701200, test.work, WK_STATE_RUNNING);
    wk_track_flush(&test.track, false);
    check_samples(&test, "work running 0+9701 cpu 9701 x2; ");
}

static void cpu_time_waits_for_a_tick_that_finds_the_thread_running(void) {
    g_auto(fixture) test = set_up();
    wk_track_add_cpu(&test.track, 400000);
    wk_track_tick(&test.track, 1 * MS, test.nap, WK_STATE_SLEEP);
    wk_track_repeat(&test.track, 2 * MS, 1);
    wk_track_flush(&test.track, false);
    wk_track_add_cpu(&test.track, 100000);
    wk_track_tick(&test.track, 3 * MS, test.nap, WK_STATE_RUNNABLE);
    wk_track_tick(&test.track, 4 * MS, test.work, WK_STATE_RUNNING);
    wk_track_flush(&test.track, false);
    check_samples(&test, "nap sleep 0+2000 cpu 0 x2; nap runnable 2000+1000 cpu 0 x1; "
                         "work running 3000+1000 cpu 500 x1; ");
}

static void a_thread_never_seen_awake_is_charged_where_it_waits(void) {
    g_auto(fixture) test = set_up();
    wk_track_add_cpu(&test.track, 30000);
    wk_track_tick(&test.track, 1000 * MS, test.nap, WK_STATE_SLEEP);
    wk_track_flush(&test.track, false);
    wk_track_repeat(&test.track, 1001 * MS, 1);
    wk_track_flush(&test.track, true);
    check_samples(&test, "nap sleep 0+1000000 cpu 0 x1; nap running 1000000+0 cpu 30 x0; "
                         "nap sleep 1000000+1000 cpu 0 x1; ");
}

static void a_correction_comes_out_of_later_cpu_time(void) {
    g_auto(fixture) test = set_up();
    wk_track_add_cpu(&test.track, -1500000);
    for (int tick = 1; tick <= 3; tick++) {
        wk_track_add_cpu(&test.track, MS);
        wk_track_tick(&test.track, tick * MS, test.work, WK_STATE_RUNNING);
    }
    wk_track_flush(&test.track, true);
    check_samples(&test, "work running 0+3000 cpu 1500 x3; ");
}

static void the_end_of_a_wait_can_turn_out_to_be_a_wait_for_a_core(void) {
    g_auto(fixture) test = set_up();
    wk_track_tick(&test.track, 1 * MS, test.nap, WK_STATE_SLEEP);
    wk_track_repeat(&test.track, 10 * MS, 9);
    wk_track_was_runnable(&test.track, 3 * MS);
    wk_track_flush(&test.track, true);
    check_samples(&test, "nap sleep 0+7000 cpu 0 x7; nap runnable 7000+3000 cpu 0 x3; ");
}

CHECK_MAIN(TEST(weights_are_the_time_that_passed),
           TEST(cpu_time_waits_for_a_tick_that_finds_the_thread_running),
           TEST(a_thread_never_seen_awake_is_charged_where_it_waits),
           TEST(a_correction_comes_out_of_later_cpu_time),
           TEST(the_end_of_a_wait_can_turn_out_to_be_a_wait_for_a_core))
