/* The variables of frames, and the holders of GILs, for a dump. */
#pragma once

#include "tasks/tracker.h"
#include "thread_states.h"
#include "wick/inspection.h"

/* For a path of py_frame that has just been interned; see wk_inspection_operations. */
GArray *py_read_locals(const py_interpreter *python, const GArray *path);

/* The tracker must be new, and use this walker. */
void py_read_task_locals(py_tracker *tracker, const py_walker *walker,
                         wk_task_locals_listener *listener, void *data);

void py_find_gil_holders(const py_interpreter *python, const py_threads *threads,
                         GArray *inner_tids);
