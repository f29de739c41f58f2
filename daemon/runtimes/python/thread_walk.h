/* All the Python frames of one thread, through every interpreter that it is in. */
#pragma once

#include "collector.h"

/* Fills `walker->path` from this round's snapshots. Its code objects have been confirmed. */
wk_stack_outcome py_walk_thread(py_walker *walker, py_threads *threads, py_collector *collector,
                                py_thread *thread, bool at_rest);
