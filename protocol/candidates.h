/* How busy the processes are that could be attached to. */
#pragma once

#include "wick/engine.h"

/* For each wk_candidate, its use of one core; 0 if it has ended. It sleeps while it measures, so it
 * is for the work queue. The caller frees the result. */
int64_t *wk_measure_cpu_percents(const GArray *candidates);
