/* Feeds: one recording's batches, appended to another. */
#include "internal.h"
#include "wick/clock.h"

struct wk_feed {
    wk_recording *destination;
    GArray *frames, *stacks, *functions, *processes, *threads; /* the source's id -> the other's */
    int64_t shift_ns;
};

wk_feed *wk_feed_new(wk_recording *destination) {
    wk_feed *feed = g_new0(wk_feed, 1);
    feed->destination = destination;
    feed->frames = g_array_new(false, true, sizeof(uint32_t));
    feed->stacks = g_array_new(false, true, sizeof(uint32_t));
    feed->functions = g_array_new(false, true, sizeof(uint32_t));
    feed->processes = g_array_new(false, true, sizeof(uint32_t));
    feed->threads = g_array_new(false, true, sizeof(uint32_t));
    g_array_set_size(feed->stacks, WK_ROOT_STACK + 1);
    return feed;
}

void wk_feed_free(wk_feed *feed) {
    g_array_unref(feed->frames);
    g_array_unref(feed->stacks);
    g_array_unref(feed->functions);
    g_array_unref(feed->processes);
    g_array_unref(feed->threads);
    g_free(feed);
}

static uint32_t translate(const GArray *ids, uint32_t id) {
    return g_array_index(ids, uint32_t, id);
}

uint32_t wk_feed_process(const wk_feed *feed, uint32_t id) {
    return id < feed->processes->len ? translate(feed->processes, id) : UINT32_MAX;
}

static int64_t shift_end(const wk_feed *feed, int64_t end_ns) {
    return end_ns == WK_NOT_ENDED ? end_ns : end_ns + feed->shift_ns;
}

static void append_stacks(wk_feed *feed, const wk_batch *batch) {
    wk_stack_table *table = wk_recording_table(feed->destination);
    while (feed->frames->len < batch->frame_count) {
        uint32_t id = wk_intern_frame(table, wk_frame_at(batch->table, feed->frames->len));
        g_array_append_val(feed->frames, id);
    }
    while (feed->stacks->len < batch->stack_count) {
        const wk_stack *stack = wk_stack_at(batch->table, feed->stacks->len);
        uint32_t id = wk_intern_stack(table, translate(feed->stacks, stack->parent),
                                      translate(feed->frames, stack->frame), stack->line);
        g_array_append_val(feed->stacks, id);
    }
}

static void append_processes(wk_feed *feed, const GArray *rows) {
    for (guint i = 0; i < rows->len; i++) {
        wk_process row = g_array_index(rows, wk_process, i);
        row.end_ns = shift_end(feed, row.end_ns);
        if (row.id < feed->processes->len) {
            row.id = translate(feed->processes, row.id);
            wk_recording_update_process(feed->destination, &row);
        } else {
            uint32_t id = wk_recording_add_process(feed->destination, &row);
            g_array_append_val(feed->processes, id);
        }
    }
}

static void append_threads(wk_feed *feed, const GArray *rows) {
    for (guint i = 0; i < rows->len; i++) {
        wk_thread row = g_array_index(rows, wk_thread, i);
        row.process = translate(feed->processes, row.process);
        row.start_ns += feed->shift_ns;
        row.end_ns = shift_end(feed, row.end_ns);
        if (row.id < feed->threads->len) {
            row.id = translate(feed->threads, row.id);
            wk_recording_update_thread(feed->destination, &row);
        } else {
            uint32_t id = wk_recording_add_thread(feed->destination, &row);
            g_array_append_val(feed->threads, id);
        }
    }
}

static void append_weight(wk_feed *feed, const wk_batch *batch) {
    for (guint c = 0; c < batch->chunks->len; c++) {
        const wk_chunk *chunk = batch->chunks->pdata[c];
        for (uint32_t i = 0; i < chunk->length; i++) {
            wk_sample sample = chunk->samples[i];
            sample.start_ns += feed->shift_ns;
            sample.thread = translate(feed->threads, sample.thread);
            sample.stack = translate(feed->stacks, sample.stack);
            wk_recording_add_sample(feed->destination, &sample);
        }
    }
    for (guint i = 0; i < batch->totals->len; i++) {
        wk_total total = g_array_index(batch->totals, wk_total, i);
        total.thread = translate(feed->threads, total.thread);
        total.stack = translate(feed->stacks, total.stack);
        wk_recording_add_total(feed->destination, &total);
    }
    for (guint i = 0; i < batch->gaps->len; i++) {
        wk_gap gap = g_array_index(batch->gaps, wk_gap, i);
        gap.time_ns += feed->shift_ns;
        gap.thread = translate(feed->threads, gap.thread);
        wk_recording_add_gap(feed->destination, &gap);
    }
}

static void append_types(wk_feed *feed, const wk_batch *batch) {
    while (feed->functions->len < batch->function_count) {
        wk_function function = *wk_function_at(batch->table, feed->functions->len);
        function.frame = translate(feed->frames, function.frame);
        uint32_t id = wk_intern_function(wk_recording_table(feed->destination), &function);
        g_array_append_val(feed->functions, id);
    }
    for (guint i = 0; i < batch->types->len; i++) {
        wk_type_row row = g_array_index(batch->types, wk_type_row, i);
        row.function = translate(feed->functions, row.function);
        if (row.function != WK_NO_FUNCTION)
            wk_recording_add_type(feed->destination, &row);
    }
}

void wk_feed_append(wk_feed *feed, const wk_batch *batch) {
    feed->shift_ns =
        (batch->origin_unix_us - wk_recording_origin_unix_us(feed->destination)) * WK_MICROSECOND;
    append_stacks(feed, batch);
    append_processes(feed, batch->processes);
    append_threads(feed, batch->threads);
    append_weight(feed, batch);
    append_types(feed, batch);
    for (guint i = 0; i < batch->notices->len; i++)
        wk_recording_add_notice(feed->destination, batch->notices->pdata[i]);
    for (guint i = 0; i < batch->attachments->len; i++)
        wk_recording_add_attachment(feed->destination,
                                    &g_array_index(batch->attachments, wk_attachment_row, i));
    if (batch->untimed)
        wk_recording_mark_untimed(feed->destination);
    wk_recording_add_stats(feed->destination, &batch->stats);
    if (batch->cut_off)
        wk_recording_mark_cut_off(feed->destination);
}
