#include "wick/profile.h"

#include <string.h>

#include "internal.h"

static const struct {
    const char *name, *leaf;
} STATES[WK_STATE_COUNT] = {
    [WK_STATE_RUNNING] = {"running", NULL},
    [WK_STATE_RUNNABLE] = {"runnable", "(waiting: core)"},
    [WK_STATE_STOPPED] = {"stopped", "(stopped)"},
    [WK_STATE_GIL] = {"gil", "(waiting: gil)"},
    [WK_STATE_LOCK] = {"lock", "(waiting: lock)"},
    [WK_STATE_IO] = {"io", "(waiting: io)"},
    [WK_STATE_SLEEP] = {"sleep", "(waiting: sleep)"},
    [WK_STATE_OTHER] = {"other", "(waiting: other)"},
};

const char *wk_state_name(wk_state state) {
    return STATES[state].name;
}

const char *wk_state_leaf(wk_state state) {
    return STATES[state].leaf;
}

const char *wk_clock_name(wk_clock clock) {
    return clock == WK_CLOCK_CPU ? "cpu" : "wall";
}

wk_chunk *wk_chunk_new(const wk_sample *samples, uint32_t length) {
    wk_chunk *chunk = g_atomic_rc_box_alloc(sizeof *chunk + length * sizeof *samples);
    chunk->length = length;
    memcpy(chunk->samples, samples, length * sizeof *samples);
    return chunk;
}

wk_batch *wk_batch_new(wk_stack_table *table, int64_t origin_unix_us) {
    wk_batch *batch = g_atomic_rc_box_new(wk_batch);
    *batch = (wk_batch){
        .origin_unix_us = origin_unix_us,
        .table = wk_stack_table_ref(table),
        .frame_count = wk_frame_count(table),
        .stack_count = wk_stack_count(table),
        .function_count = wk_function_count(table),
        .processes = g_array_new(false, false, sizeof(wk_process)),
        .threads = g_array_new(false, false, sizeof(wk_thread)),
        .chunks = g_ptr_array_new_with_free_func(g_atomic_rc_box_release),
        .totals = g_array_new(false, false, sizeof(wk_total)),
        .gaps = g_array_new(false, false, sizeof(wk_gap)),
        .types = g_array_new(false, false, sizeof(wk_type_row)),
        .notices = g_ptr_array_new(),
        .attachments = g_array_new(false, false, sizeof(wk_attachment_row)),
    };
    return batch;
}

wk_batch *wk_batch_ref(const wk_batch *batch) {
    return g_atomic_rc_box_acquire((wk_batch *)batch);
}

static void clear_batch(void *data) {
    wk_batch *batch = data;
    g_array_unref(batch->processes);
    g_array_unref(batch->threads);
    g_ptr_array_unref(batch->chunks);
    g_array_unref(batch->totals);
    g_array_unref(batch->gaps);
    g_array_unref(batch->types);
    g_ptr_array_unref(batch->notices);
    g_array_unref(batch->attachments);
    wk_stack_table_unref(batch->table);
}

void wk_batch_unref(wk_batch *batch) {
    g_atomic_rc_box_release_full(batch, clear_batch);
}

void wk_stats_add(wk_sampler_stats *sum, const wk_sampler_stats *more) {
    sum->ticks += more->ticks;
    sum->late_ticks += more->late_ticks;
    sum->sampled_ns += more->sampled_ns;
    sum->sampler_cpu_ns += more->sampler_cpu_ns;
}

void wk_batch_add_weight(wk_batch *to, const wk_batch *from) {
    for (guint i = 0; i < from->chunks->len; i++)
        g_ptr_array_add(to->chunks, g_atomic_rc_box_acquire(from->chunks->pdata[i]));
    g_array_append_vals(to->totals, from->totals->data, from->totals->len);
    g_array_append_vals(to->gaps, from->gaps->data, from->gaps->len);
    for (guint i = 0; i < from->notices->len; i++)
        g_ptr_array_add(to->notices, from->notices->pdata[i]);
    g_array_append_vals(to->attachments, from->attachments->data, from->attachments->len);
    wk_stats_add(&to->stats, &from->stats);
    to->cut_off |= from->cut_off;
    to->untimed |= from->untimed;
}

int64_t wk_batch_gap_count(const wk_batch *batch, wk_gap_cause cause) {
    int64_t count = 0;
    for (guint i = 0; i < batch->gaps->len; i++) {
        const wk_gap *gap = &g_array_index(batch->gaps, wk_gap, i);
        if (gap->cause == cause)
            count += gap->count;
    }
    return count;
}

guint wk_total_hash(const void *key) {
    const wk_total *total = key;
    return wk_hash_words(total->thread, total->stack, total->state);
}

gboolean wk_totals_match(const void *left_key, const void *right_key) {
    const wk_total *left = left_key, *right = right_key;
    return left->thread == right->thread && left->stack == right->stack &&
           left->state == right->state;
}

static wk_total sample_as_total(const wk_sample *sample) {
    return (wk_total){.thread = sample->thread,
                      .stack = sample->stack,
                      .state = sample->state,
                      .wall_ns = sample->wall_ns,
                      .cpu_ns = sample->cpu_ns,
                      .count = sample->count};
}

bool wk_weights_next(wk_weights *each) {
    const wk_batch *batch = each->batch;
    if (each->next_total < batch->totals->len) {
        each->weight = g_array_index(batch->totals, wk_total, each->next_total++);
        return true;
    }
    for (; each->next_chunk < batch->chunks->len; each->next_chunk++, each->next_sample = 0) {
        const wk_chunk *chunk = batch->chunks->pdata[each->next_chunk];
        if (each->next_sample < chunk->length) {
            each->weight = sample_as_total(&chunk->samples[each->next_sample++]);
            return true;
        }
    }
    return false;
}
