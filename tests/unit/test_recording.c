#include "scene.h"

static void merges_only_a_sample_that_continues_the_last(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_ALL);
    uint32_t other = add_thread(recording, "other", WK_THREAD_OS);
    uint32_t stack = call(recording, WK_ROOT_STACK, "f", 1);
    add_span(recording, 0, stack, WK_STATE_RUNNING, 0, 10);
    add_span(recording, other, stack, WK_STATE_RUNNING, 0, 10);
    add_span(recording, 0, stack, WK_STATE_RUNNING, 10, 10);
    add_span(recording, 0, stack, WK_STATE_RUNNING, 21, 9);
    add_span(recording, 0, stack, WK_STATE_IO, 30, 10);
    add_span(recording, 0, WK_ROOT_STACK, WK_STATE_IO, 40, 10);
    g_autoptr(wk_profile) before = wk_recording_snapshot(recording);
    add_span(recording, 0, WK_ROOT_STACK, WK_STATE_IO, 50, 10);
    g_autoptr(wk_profile) after = wk_recording_snapshot(recording);

    const wk_sample *merged = ((const wk_chunk *)before->chunks->pdata[0])->samples;
    CHECK_INT(merged->wall_ns, 20);
    CHECK_INT(merged->cpu_ns, 20);
    CHECK_INT(merged->count, 2);
    CHECK_INT(sample_count(before), 5);
    CHECK_INT(total_ns(before, 0, WK_CLOCK_WALL), 49);
    CHECK_INT(sample_count(after), 6);
}

static void add_rounds(wk_recording *recording, int first, int end) {
    for (int round = first; round < end; round++) {
        uint32_t stack = call(recording, WK_ROOT_STACK, round % 3 ? "f" : "g", 1);
        add_span(recording, 0, stack, round % 2 ? WK_STATE_IO : WK_STATE_RUNNING, round * MS, 7);
        wk_recording_add_gap(recording, &(wk_gap){0, WK_GAP_DROPPED, round * MS, 1});
        wk_recording_add_stats(recording, &(wk_sampler_stats){.ticks = 1});
        wk_recording_flush(recording);
    }
}

static void window_folds_old_samples_into_exact_totals(void) {
    g_autoptr(wk_recording) recording = new_recording(0, 200);
    wk_recording_add_notice(recording, "early");
    add_rounds(recording, 0, 600);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    CU_ASSERT(sample_count(profile) > 0 && sample_count(profile) <= 200);
    CHECK_INT(profile->totals->len, 4);
    g_autoptr(GArray) tree = wk_flame_tree(profile, 0, WK_CLOCK_CPU);
    for (guint i = 1; i < tree->len; i++) {
        const wk_flame_node *node = &g_array_index(tree, wk_flame_node, i);
        CHECK_INT(node->self_ns, *wk_flame_node_name(profile, node) == 'g' ? 700 : 1400);
    }
    CHECK_INT(total_ns(profile, 0, WK_CLOCK_WALL), 4200);
    CHECK_INT(wk_batch_gap_count(profile, WK_GAP_DROPPED), 600);
    CHECK_INT(profile->stats.ticks, 600);
    CHECK_INT(profile->notices->len, 1);
}

static void captures_keep_all_from_their_own_start(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_NONE);
    add_span(recording, 0, WK_ROOT_STACK, WK_STATE_RUNNING, 0, 1000);
    wk_capture *early = wk_capture_new(recording);
    add_rounds(recording, 1, 51);
    g_autoptr(wk_capture) late = wk_capture_new(recording);
    add_rounds(recording, 51, 61);
    CHECK_INT(wk_capture_sample_count(early), 60);
    g_autoptr(wk_profile) first = wk_capture_snapshot(early);
    wk_capture_free(early);
    add_rounds(recording, 61, 71);
    g_autoptr(wk_profile) second = wk_capture_snapshot(late);
    g_autoptr(wk_profile) kept = wk_recording_snapshot(recording);
    CHECK_INT(total_ns(first, 0, WK_CLOCK_WALL), 420);
    CHECK_INT(total_ns(second, 0, WK_CLOCK_WALL), 140);
    CHECK_INT(total_ns(kept, 0, WK_CLOCK_WALL), 0);
}

static void feed_batch(const wk_batch *batch, void *feed) {
    wk_feed_append(feed, batch);
}

static void feed_translates_ids_and_times(void) {
    g_autoptr(wk_recording) to = new_recording(1000, WK_WINDOW_ALL);
    call(to, WK_ROOT_STACK, "unrelated", 1);
    g_autoptr(wk_recording) from = new_recording(3000, WK_WINDOW_NONE);
    g_autoptr(wk_feed) feed = wk_feed_new(to);
    wk_recording_listen(from, feed_batch, feed);
    add_span(from, 0, call(from, WK_ROOT_STACK, "work", 9), WK_STATE_RUNNING, 5, 10);
    wk_recording_flush(from);
    wk_recording_update_thread(from, &(wk_thread){.name = "renamed", .end_ns = 15});
    wk_recording_mark_cut_off(from);
    wk_recording_flush(from);

    g_autoptr(wk_profile) profile = wk_recording_snapshot(to);
    CHECK_INT(profile->threads->len, 2);
    CHECK_STRING(wk_profile_thread(profile, 1)->name, "renamed");
    CHECK_INT(wk_profile_thread(profile, 1)->process, 1);
    CHECK_INT(wk_profile_thread(profile, 1)->end_ns, 2 * MS + 15);
    CHECK_INT(wk_profile_process(profile, 1)->end_ns, WK_NOT_ENDED);
    const wk_sample *sample = ((const wk_chunk *)profile->chunks->pdata[0])->samples;
    CHECK_INT(sample->thread, 1);
    CHECK_INT(sample->start_ns, 2 * MS + 5);
    CHECK_INT(sample->stack, call(to, WK_ROOT_STACK, "work", 9));
    CU_ASSERT(profile->cut_off);
}

typedef struct {
    wk_recording *recording;
    int calls;
} listener_state;

static void hear_once(const wk_batch *batch G_GNUC_UNUSED, void *data) {
    listener_state *state = data;
    state->calls++;
    wk_recording_unlisten(state->recording, hear_once, state);
}

static void listener_may_leave_while_it_is_called(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_ALL);
    listener_state first = {recording, 0}, second = {recording, 0};
    wk_recording_listen(recording, hear_once, &first);
    wk_recording_listen(recording, hear_once, &second);
    add_rounds(recording, 0, 3);
    CHECK_INT(first.calls, 1);
    CHECK_INT(second.calls, 1);
}

CHECK_MAIN(TEST(merges_only_a_sample_that_continues_the_last),
           TEST(window_folds_old_samples_into_exact_totals),
           TEST(captures_keep_all_from_their_own_start), TEST(feed_translates_ids_and_times),
           TEST(listener_may_leave_while_it_is_called))
