/* Profiler's coverage methods. A connection is a client of wick/coverage.h apart from its
 * debugging, so that Debugger.disable does not end it. */
#pragma once

#include "call.h"

wk_step wk_start_precise_coverage, wk_take_precise_coverage, wk_stop_precise_coverage,
    wk_get_best_effort_coverage;

/* Replies with what a back end has sent about that process. */
void wk_reply_coverage(wk_call *call, pid_t pid, json_t *reply, bool is_precise);

/* Seconds on the clock of profiles. */
void wk_write_coverage_time(wk_json *json);
