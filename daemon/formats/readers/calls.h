/* Turns the timed calls of one thread into spans of self time, and call counts.
 *
 * Each instant goes to one call, so self times add up to the time in which any call was open. Real
 * calls do not always nest. One that outlasts its caller stays under it if most of it lies inside:
 *
 *     caller  [========]             caller  [========]
 *     call       [=======]  stays    call           [=========]  becomes the caller's sibling
 */
#pragma once

#include "import.h"

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t frame;
    uint32_t order; /* among calls with the same start and end, the lowest is the outermost */
} wk_call;

/* `calls` is a GArray of wk_call in any order, and ends up sorted. */
void wk_import_calls(wk_import *import, uint32_t thread, GArray *calls);
