/* The debugging model as calls that wait for their answers. */
#pragma once

#include "trace.h"

/* Waits for the job's first line, and sets a breakpoint on each of `lines` (uint32_t). With
 * `suspends`, or a breakpoint on it, that line is the first stop. */
bool trace_run_begin(wk_trace_run *run, const GArray *lines, bool suspends, GError **error);

/* Waits for a stop. Returns NULL at the job's end, or with an error if the debugger has failed. */
const wk_debug_stop *trace_run_next_stop(wk_trace_run *run, GError **error);

/* Whether the current stop is at one of the breakpoints. */
bool trace_run_is_at_breakpoint(const wk_trace_run *run);

/* Leaves the current stop, by any action but KILL. */
bool trace_run_act(wk_trace_run *run, trace_action action, GError **error);

/* A GArray of wk_debug_value, whose strings last until the next action. `id` may be 0. Past `limit`
 * members, the rest may be left out. */
GArray *trace_run_members(wk_trace_run *run, wk_debug_id id, size_t limit, GError **error);

void trace_run_notice(const wk_trace_run *run, const char *text);

/* The innermost frame, which is an empty one if the thread has none. */
const wk_debug_frame *trace_top_frame(const wk_debug_stop *stop);

/* A frame with its function and scopes. The model's own goes if the job dies during a request. */
typedef wk_debug_frame trace_frame;
trace_frame *trace_frame_copy(const wk_debug_frame *frame);
void trace_frame_free(trace_frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_frame, trace_frame_free)
