/* What the files of the recording module share. */
#pragma once

#include "wick/recording.h"

static inline guint wk_hash_words(uint64_t first, uint64_t second, uint64_t third) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    return (guint)((((first * golden_ratio) ^ second) * golden_ratio ^ third) * golden_ratio >> 32);
}

/* A valid UTF-8 copy that lives as long as the table. Equal texts give equal pointers. */
const char *wk_intern_string(wk_stack_table *table, const char *text);

/* The part of a stack table that holds its functions. */
typedef struct wk_function_table wk_function_table;
wk_function_table *wk_function_table_new(void);
void wk_function_table_free(wk_function_table *functions);
wk_function_table *wk_functions_of(const wk_stack_table *table);

/* Each leaves its first GArray of wk_type_row sorted and summed, as a batch has them. */
void wk_types_sum(GArray *rows);
void wk_types_add(GArray *sums, const GArray *rows);

/* An empty batch over the rows that `table` has now. Its maker fills it before sharing it. */
wk_batch *wk_batch_new(wk_stack_table *table, int64_t origin_unix_us);

/* Adds the chunks, totals, gaps, notices and stats of `from`, which shares its ids, to `to`. */
void wk_batch_add_weight(wk_batch *to, const wk_batch *from);

wk_chunk *wk_chunk_new(const wk_sample *samples, uint32_t length);
void wk_stats_add(wk_sampler_stats *sum, const wk_sampler_stats *more);

/* Flushes, and returns a profile that has the recording's processes and threads but no weight. */
wk_profile *wk_recording_outline(wk_recording *recording);
int64_t wk_recording_origin_unix_us(const wk_recording *recording);
