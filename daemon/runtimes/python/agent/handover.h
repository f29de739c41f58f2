/* Before 3.12: lets another profiler start as though the agent had never had the hook.
 *
 * A C call that began under one profile function ends under whichever is set by then. So the call
 * that installs another would send it a return without a call, which the profile module takes for
 * an error of its own. */
#pragma once

#include "cpython.h"

typedef int profile_function(py_object *self, void *frame, int event, py_object *argument);

/* For every event: the built-in function that is about to be called, or NULL. */
void handover_watch(py_object *callee);
