/* Holds the scopes of a trace's stop against those of a frame. */
#pragma once

#include "run.h"

/* Adds a line to `mismatches` for each difference, and returns how many members hold. */
uint32_t trace_check_scopes(wk_trace_run *run, const trace_stop *expected,
                            const wk_debug_frame *frame, GPtrArray *mismatches);
