#include "history.h"

#include "internal.h"

/* What a batch costs beyond its samples, in samples, so that small batches fill the window too. */
enum {
    BATCH_OVERHEAD = 16
};

struct wk_history {
    size_t window, used;
    GQueue recent;      /* wk_batch, oldest first */
    GHashTable *totals; /* wk_total, by thread, stack and state */
    GHashTable *gaps;   /* wk_gap, by thread and cause */
    GArray *types;      /* wk_type_row, of all batches: they have no place in time */
    GPtrArray *notices;
    GArray *attachments; /* wk_attachment_row */
    wk_sampler_stats stats;
    bool cut_off, untimed;
};

static guint hash_gap(const void *key) {
    const wk_gap *gap = key;
    return wk_hash_words(gap->thread, gap->cause, 0);
}

static gboolean gaps_match(const void *left_key, const void *right_key) {
    const wk_gap *left = left_key, *right = right_key;
    return left->thread == right->thread && left->cause == right->cause;
}

wk_history *wk_history_new(size_t window) {
    wk_history *history = g_new0(wk_history, 1);
    history->window = window;
    history->totals = g_hash_table_new_full(wk_total_hash, wk_totals_match, g_free, NULL);
    history->gaps = g_hash_table_new_full(hash_gap, gaps_match, g_free, NULL);
    history->types = g_array_new(false, false, sizeof(wk_type_row));
    history->notices = g_ptr_array_new();
    history->attachments = g_array_new(false, false, sizeof(wk_attachment_row));
    return history;
}

void wk_history_free(wk_history *history) {
    g_queue_clear_full(&history->recent, (GDestroyNotify)wk_batch_unref);
    g_hash_table_unref(history->totals);
    g_hash_table_unref(history->gaps);
    g_array_unref(history->types);
    g_ptr_array_unref(history->notices);
    g_array_unref(history->attachments);
    g_free(history);
}

static size_t batch_size(const wk_batch *batch) {
    size_t size = BATCH_OVERHEAD + batch->totals->len + batch->gaps->len;
    for (guint i = 0; i < batch->chunks->len; i++)
        size += ((const wk_chunk *)batch->chunks->pdata[i])->length;
    return size;
}

static void fold_weight(wk_history *history, const wk_total *weight) {
    wk_total *sum = g_hash_table_lookup(history->totals, weight);
    if (!sum) {
        g_hash_table_add(history->totals, g_memdup2(weight, sizeof *weight));
        return;
    }
    sum->wall_ns += weight->wall_ns;
    sum->cpu_ns += weight->cpu_ns;
    sum->count += weight->count;
    sum->calls += weight->calls;
}

static void fold_batch(wk_history *history, const wk_batch *batch) {
    for (wk_weights each = {.batch = batch}; wk_weights_next(&each);)
        fold_weight(history, &each.weight);
    for (guint i = 0; i < batch->gaps->len; i++) {
        const wk_gap *gap = &g_array_index(batch->gaps, wk_gap, i);
        wk_gap *sum = g_hash_table_lookup(history->gaps, gap);
        if (sum)
            sum->count += gap->count;
        else
            g_hash_table_add(history->gaps, g_memdup2(gap, sizeof *gap));
    }
    g_ptr_array_extend(history->notices, batch->notices, NULL, NULL);
    g_array_append_vals(history->attachments, batch->attachments->data, batch->attachments->len);
    wk_stats_add(&history->stats, &batch->stats);
    history->cut_off |= batch->cut_off;
    history->untimed |= batch->untimed;
}

static wk_batch *without_types(const wk_batch *batch) {
    if (!batch->types->len)
        return wk_batch_ref(batch);
    wk_batch *weight = wk_batch_new(batch->table, batch->origin_unix_us);
    wk_batch_add_weight(weight, batch);
    return weight;
}

void wk_history_add(wk_history *history, const wk_batch *batch) {
    if (history->window == WK_WINDOW_NONE)
        return;
    wk_types_add(history->types, batch->types);
    g_queue_push_tail(&history->recent, without_types(batch));
    history->used += batch_size(batch);
    while (history->used > history->window) {
        g_autoptr(wk_batch) oldest = g_queue_pop_head(&history->recent);
        history->used -= batch_size(oldest);
        fold_batch(history, oldest);
    }
}

static void append_row(void *row, void *same_row G_GNUC_UNUSED, void *array) {
    g_array_append_vals(array, row, 1);
}

void wk_history_copy(const wk_history *history, wk_profile *profile) {
    g_hash_table_foreach(history->totals, append_row, profile->totals);
    g_hash_table_foreach(history->gaps, append_row, profile->gaps);
    wk_types_add(profile->types, history->types);
    g_ptr_array_extend(profile->notices, history->notices, NULL, NULL);
    g_array_append_vals(profile->attachments, history->attachments->data,
                        history->attachments->len);
    wk_stats_add(&profile->stats, &history->stats);
    profile->cut_off |= history->cut_off;
    profile->untimed |= history->untimed;
    for (const GList *link = history->recent.head; link; link = link->next)
        wk_batch_add_weight(profile, link->data);
}
