#include "check.h"
#include "wick/recording.h"
#include "wick/summary.h"

static wk_recording *new_recording(int threads) {
    wk_recording *recording = wk_recording_new(0, WK_WINDOW_ALL);
    wk_recording_add_process(recording, &(wk_process){.pid = 1});
    for (int i = 0; i < threads; i++)
        wk_recording_add_thread(recording, &(wk_thread){.tid = i});
    return recording;
}

/* Each letter of `path` is a function, outermost first. */
static uint32_t stack_of(wk_recording *recording, const char *path) {
    wk_stack_table *table = wk_recording_table(recording);
    uint32_t stack = WK_ROOT_STACK;
    for (; *path; path++) {
        uint32_t frame = wk_intern_frame(table, &(wk_frame){.name = (char[]){*path, '\0'}});
        stack = wk_intern_stack(table, stack, frame, 0);
    }
    return stack;
}

static void spend(wk_recording *recording, uint32_t thread, const char *path, wk_state state,
                  int64_t ns) {
    wk_recording_add_sample(recording, &(wk_sample){.thread = thread,
                                                    .stack = stack_of(recording, path),
                                                    .state = state,
                                                    .wall_ns = ns,
                                                    .cpu_ns = state == WK_STATE_RUNNING ? ns : 0,
                                                    .count = 1});
}

static void check_functions(const wk_profile *profile, const wk_breakdown *times,
                            const char *expected) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < times->functions->len; i++) {
        wk_function_time time = g_array_index(times->functions, wk_function_time, i);
        g_string_append_printf(text, "%s%s %" PRId64 "/%" PRId64, i ? ", " : "",
                               wk_frame_at(profile->table, time.frame)->name, time.self_us,
                               time.total_us);
    }
    CHECK_STRING(text->str, expected);
}

static void recursion_counts_once(void) {
    g_autoptr(wk_recording) recording = new_recording(2);
    spend(recording, 0, "mababa", WK_STATE_RUNNING, 8000);
    spend(recording, 0, "mab", WK_STATE_RUNNING, 4000);
    spend(recording, 0, "mbbc", WK_STATE_RUNNING, 2000);
    spend(recording, 1, "mababac", WK_STATE_RUNNING, 1000);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(wk_summary) summary = wk_summarize(profile, WK_CLOCK_CPU);
    check_functions(profile, &summary->overall, "a 8/13, b 4/15, c 3/3, m 0/15");
    check_functions(profile, &summary->threads[0], "a 8/12, b 4/14, c 2/2, m 0/14");
    check_functions(profile, &summary->threads[1], "c 1/1, m 0/1, a 0/1, b 0/1");
}

static void waiting_is_self_time_under_the_wall_clock(void) {
    g_autoptr(wk_recording) recording = new_recording(1);
    spend(recording, 0, "ma", WK_STATE_RUNNING, 3000);
    spend(recording, 0, "mw", WK_STATE_LOCK, 9000);
    spend(recording, 0, "", WK_STATE_IO, 1000);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(wk_summary) cpu = wk_summarize(profile, WK_CLOCK_CPU);
    g_autoptr(wk_summary) wall = wk_summarize(profile, WK_CLOCK_WALL);
    check_functions(profile, &cpu->overall, "a 3/3, m 0/3");
    check_functions(profile, &wall->overall, "w 9/9, a 3/3, (root) 1/1, m 0/12");
    CHECK_INT(wall->overall.total_us, 13);
    CHECK_INT(cpu->overall.total_us, 3);
    CHECK_INT(cpu->overall.state_us[WK_STATE_LOCK], 9);
    CHECK_INT(cpu->overall.samples, 3);
}

static int64_t samples_of_hottest(const wk_profile *profile, wk_clock clock) {
    g_autoptr(wk_summary) summary = wk_summarize(profile, clock);
    return g_array_index(summary->overall.functions, wk_function_time, 0).samples;
}

/* The kernel updates CPU time in steps, so a tick can find a thread running and bring none. */
static void sample_counts_do_not_depend_on_where_batches_end(void) {
    static const wk_sample ticks[] = {
        {.state = WK_STATE_RUNNING, .cpu_ns = 2000},
        {.state = WK_STATE_RUNNING},
        {.state = WK_STATE_IO},
        {.state = WK_STATE_IO, .cpu_ns = 1000},
    };
    for (int apart = 0; apart < 2; apart++) {
        g_autoptr(wk_recording) recording = new_recording(1);
        for (size_t i = 0; i < G_N_ELEMENTS(ticks); i++) {
            wk_sample tick = ticks[i];
            tick.stack = stack_of(recording, "a");
            tick.start_ns = (int64_t)i * 1000;
            tick.wall_ns = 1000;
            tick.count = 1;
            wk_recording_add_sample(recording, &tick);
            if (apart)
                wk_recording_flush(recording);
        }
        g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
        CHECK_INT(samples_of_hottest(profile, WK_CLOCK_CPU), 2);
        CHECK_INT(samples_of_hottest(profile, WK_CLOCK_WALL), 4);
    }
}

static void a_thread_with_samples_and_no_time_adds_to_the_overall_count(void) {
    g_autoptr(wk_recording) recording = new_recording(2);
    spend(recording, 0, "a", WK_STATE_RUNNING, 1000);
    spend(recording, 1, "a", WK_STATE_RUNNING, 0);
    spend(recording, 1, "b", WK_STATE_RUNNING, 0);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    CHECK_INT(samples_of_hottest(profile, WK_CLOCK_CPU), 2);
    g_autoptr(wk_summary) summary = wk_summarize(profile, WK_CLOCK_CPU);
    check_functions(profile, &summary->overall, "a 1/1");
    check_functions(profile, &summary->threads[1], "");
}

static void rounded_times_add_up(void) {
    g_autoptr(wk_recording) recording = new_recording(1);
    for (int i = 0; i < 26; i++)
        spend(recording, 0, (char[]){'M', (char)('a' + i), '\0'}, i % WK_STATE_COUNT, 1700);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(wk_summary) summary = wk_summarize(profile, WK_CLOCK_WALL);
    int64_t self_us = 0, state_us = 0;
    for (guint i = 0; i < summary->overall.functions->len; i++)
        self_us += g_array_index(summary->overall.functions, wk_function_time, i).self_us;
    for (int state = 0; state < WK_STATE_COUNT; state++)
        state_us += summary->overall.state_us[state];
    CHECK_INT(summary->overall.total_us, 44);
    CHECK_INT(self_us, 44);
    CHECK_INT(state_us, 44);
}

static void tasks_stay_out_of_the_overall_figures(void) {
    g_autoptr(wk_recording) recording = new_recording(1);
    uint32_t task = wk_recording_add_thread(recording, &(wk_thread){.kind = WK_THREAD_TASK});
    spend(recording, 0, "a", WK_STATE_RUNNING, 5000);
    spend(recording, task, "t", WK_STATE_RUNNING, 5000);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(wk_summary) summary = wk_summarize(profile, WK_CLOCK_CPU);
    check_functions(profile, &summary->overall, "a 5/5");
    check_functions(profile, &summary->threads[task], "t 5/5");
}

static void deep_stacks_in_many_threads(void) {
    g_autoptr(wk_recording) recording = new_recording(1000);
    g_autofree char *path = g_strnfill(500000, 'r');
    uint32_t stack = stack_of(recording, path);
    for (uint32_t thread = 0; thread < 1000; thread++)
        wk_recording_add_total(
            recording, &(wk_total){.thread = thread, .stack = stack - thread, .cpu_ns = 2000});
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(wk_summary) summary = wk_summarize(profile, WK_CLOCK_CPU);
    check_functions(profile, &summary->overall, "r 2000/2000");
}

static void an_empty_profile(void) {
    g_autoptr(wk_recording) recording = new_recording(0);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(wk_summary) summary = wk_summarize(profile, WK_CLOCK_CPU);
    check_functions(profile, &summary->overall, "");
}

CHECK_MAIN(TEST(recursion_counts_once), TEST(waiting_is_self_time_under_the_wall_clock),
           TEST(sample_counts_do_not_depend_on_where_batches_end),
           TEST(a_thread_with_samples_and_no_time_adds_to_the_overall_count),
           TEST(rounded_times_add_up), TEST(tasks_stay_out_of_the_overall_figures),
           TEST(deep_stacks_in_many_threads), TEST(an_empty_profile))
