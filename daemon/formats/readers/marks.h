/* Pairs the "B" and "E" events of one thread of a trace into calls. */
#pragma once

#include "calls.h"

#define WK_NO_FRAME UINT32_MAX

typedef struct {
    int64_t time_ns;
    uint32_t frame; /* WK_NO_FRAME for an end that has no name */
    bool begins;
} wk_mark;

typedef struct {
    int64_t unended, unbegun;
} wk_unpaired;

/* `marks` are in the file's order. A call that never ends lasts until the thread's last event, and
 * an end with no beginning is left out; `unpaired` counts both. */
void wk_pair_marks(GArray *marks, GArray *calls, wk_unpaired *unpaired);
