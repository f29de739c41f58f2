/* Small recordings for the tests of the model, its stream and its formats. */
#pragma once

#include "check.h"
#include "wick/clock.h"
#include "wick/flame_tree.h"
#include "wick/recording.h"

#define MS WK_MILLISECOND
#define SCENE_ORIGIN_US INT64_C(1700000000000000)

static inline uint32_t add_thread(wk_recording *recording, const char *name, wk_thread_kind kind) {
    int32_t tid = 100 + (int32_t)wk_recording_thread_count(recording);
    return wk_recording_add_thread(
        recording, &(wk_thread){.tid = tid, .name = name, .kind = kind, .end_ns = WK_NOT_ENDED});
}

/* One process with one thread, "main". */
static inline wk_recording *new_recording(int64_t origin_unix_us, size_t window) {
    wk_recording *recording = wk_recording_new(origin_unix_us, window);
    wk_recording_add_process(recording, &(wk_process){.pid = 100,
                                                      .host = "host",
                                                      .name = "python job.py",
                                                      .runtime = "CPython 3.13.1",
                                                      .end_ns = WK_NOT_ENDED,
                                                      .exit_status = WK_STATUS_UNKNOWN});
    add_thread(recording, "main", WK_THREAD_OS);
    return recording;
}

static inline uint32_t call(wk_recording *recording, uint32_t parent, const char *name,
                            uint32_t line) {
    wk_stack_table *table = wk_recording_table(recording);
    wk_frame frame = {name, "/app/job.py", "python", .line = 1, .category = WK_CATEGORY_OWN};
    return wk_intern_stack(table, parent, wk_intern_frame(table, &frame), line);
}

/* A running thread uses all of its time as CPU, and a waiting one none. */
static inline void add_span(wk_recording *recording, uint32_t thread, uint32_t stack,
                            wk_state state, int64_t start_ns, int64_t wall_ns) {
    int64_t cpu_ns = state == WK_STATE_RUNNING ? wall_ns : 0;
    wk_recording_add_sample(recording,
                            &(wk_sample){start_ns, wall_ns, cpu_ns, thread, stack, 1, state});
}

/* Something of every kind that a recording holds. */
static inline wk_profile *full_scene(int64_t origin_unix_us) {
    g_autoptr(wk_recording) recording = new_recording(origin_unix_us, WK_WINDOW_ALL);
    uint32_t worker = add_thread(recording, "wörker \"1\"\n\U0001F525", WK_THREAD_OS);
    uint32_t task = add_thread(recording, "task", WK_THREAD_TASK);
    uint32_t run = call(recording, WK_ROOT_STACK, "run", 2);
    add_span(recording, 0, call(recording, run, "work", 5), WK_STATE_RUNNING, 1 * MS, 3 * MS);
    add_span(recording, worker, run, WK_STATE_LOCK, 2 * MS, 10 * MS);
    wk_recording_add_gap(recording, &(wk_gap){worker, WK_GAP_DROPPED, 3 * MS, 2});
    wk_recording_flush(recording);
    add_span(recording, 0, call(recording, run, "work", 6), WK_STATE_RUNNING, 5 * MS, 4 * MS);
    add_span(recording, task, run, WK_STATE_RUNNING, 5 * MS, 4 * MS);
    wk_recording_add_total(recording, &(wk_total){0, run, WK_STATE_IO, 20 * MS, 1 * MS, 20, 7});
    wk_recording_add_gap(recording, &(wk_gap){worker, WK_GAP_DROPPED, 8 * MS, 1});
    wk_recording_add_stats(recording, &(wk_sampler_stats){12, 1, 12 * MS, 50000});
    wk_recording_add_notice(recording, "a </script> notice");
    wk_process ended = *wk_recording_process(recording, 0);
    ended.end_ns = 12 * MS;
    ended.exit_status = 3;
    wk_recording_update_process(recording, &ended);
    return wk_recording_snapshot(recording);
}

static inline int64_t total_ns(const wk_profile *profile, uint32_t thread, wk_clock clock) {
    g_autoptr(GArray) tree = wk_flame_tree(profile, thread, clock);
    return g_array_index(tree, wk_flame_node, 0).total_ns;
}

static inline size_t sample_count(const wk_batch *batch) {
    size_t count = 0;
    for (guint i = 0; i < batch->chunks->len; i++)
        count += ((const wk_chunk *)batch->chunks->pdata[i])->length;
    return count;
}

static inline void describe_tables(const wk_profile *profile, GString *text) {
    for (guint i = 0; i < profile->processes->len; i++) {
        const wk_process *row = wk_profile_process(profile, i);
        g_string_append_printf(text, "process %d %s %s %s %" PRId64 " %d\n", row->pid, row->host,
                               row->name, row->runtime, row->end_ns, row->exit_status);
    }
    for (guint i = 0; i < profile->threads->len; i++) {
        const wk_thread *row = wk_profile_thread(profile, i);
        g_string_append_printf(text, "thread %u %d %d %s %" PRId64 " %" PRId64 "\n", row->process,
                               row->tid, row->kind, row->name, row->start_ns, row->end_ns);
    }
    for (uint32_t i = 0; i < profile->frame_count; i++) {
        const wk_frame *row = wk_frame_at(profile->table, i);
        g_string_append_printf(text, "frame %s %s %s %u %d\n", row->name, row->file, row->language,
                               row->line, row->category);
    }
    for (uint32_t i = 0; i < profile->stack_count; i++) {
        const wk_stack *row = wk_stack_at(profile->table, i);
        g_string_append_printf(text, "stack %u %u %u\n", row->parent, row->frame, row->line);
    }
}

/* Every field of a profile as text, without the stream's help. */
static inline char *describe(const wk_profile *profile) {
    GString *text = g_string_new("");
    describe_tables(profile, text);
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);) {
        const wk_total *row = &each.weight;
        g_string_append_printf(
            text, "weight %u %u %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", row->thread,
            row->stack, row->state, row->wall_ns, row->cpu_ns, row->count, row->calls);
    }
    for (guint c = 0; c < profile->chunks->len; c++) {
        const wk_chunk *chunk = profile->chunks->pdata[c];
        for (uint32_t i = 0; i < chunk->length; i++)
            g_string_append_printf(text, "start %" PRId64 "\n", chunk->samples[i].start_ns);
    }
    for (guint i = 0; i < profile->gaps->len; i++) {
        const wk_gap *row = &g_array_index(profile->gaps, wk_gap, i);
        g_string_append_printf(text, "gap %u %d %" PRId64 " %" PRId64 "\n", row->thread, row->cause,
                               row->time_ns, row->count);
    }
    for (guint i = 0; i < profile->notices->len; i++)
        g_string_append_printf(text, "notice %s\n", (const char *)profile->notices->pdata[i]);
    const wk_sampler_stats *stats = &profile->stats;
    g_string_append_printf(text, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %d",
                           stats->ticks, stats->late_ticks, stats->sampled_ns,
                           stats->sampler_cpu_ns, profile->origin_unix_us, profile->cut_off);
    return g_string_free(text, false);
}

#define CHECK_SAME_PROFILE(actual, expected)                                                       \
    do {                                                                                           \
        g_autofree char *actual_text = describe(actual);                                           \
        g_autofree char *expected_text = describe(expected);                                       \
        CHECK_STRING(actual_text, expected_text);                                                  \
    } while (0)

/* Shows the whole text when it lacks the part. */
#define CHECK_CONTAINS(text, part) CHECK_STRING(strstr(text, part) ? (part) : (text), part)
