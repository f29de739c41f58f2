/* The variables of frames, and the holders of GILs, for a dump. */
#pragma once

#include "thread_states.h"
#include "wick/inspection.h"

/* For a path of py_frame that has just been interned; see wk_inspection_operations. */
GArray *py_read_locals(const py_interpreter *python, const GArray *path);

void py_find_gil_holders(const py_interpreter *python, const py_threads *threads,
                         GArray *inner_tids);
