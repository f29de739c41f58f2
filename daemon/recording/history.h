/* The weight that a recording keeps: a window of recent batches, and exact sums of older ones. */
#pragma once

#include "wick/profile.h"

typedef struct wk_history wk_history;

wk_history *wk_history_new(size_t window);
void wk_history_free(wk_history *history);

void wk_history_add(wk_history *history, const wk_batch *batch);

/* Adds all that it holds to a profile that is still being made. */
void wk_history_copy(const wk_history *history, wk_profile *profile);
