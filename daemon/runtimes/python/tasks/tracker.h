/* Keeps up with the asyncio tasks and greenlets of a process. */
#pragma once

#include "../interning.h"

typedef struct py_tracker py_tracker;

py_tracker *py_tracker_new(py_walker *walker, py_interner *interner, const py_threads *threads,
                           wk_stack_table *table);
void py_tracker_free(py_tracker *self);

/* For each thread that a round reads, while the walker has its path. */
void py_tracker_note_stack(py_tracker *self, const wk_stack_request *request);

/* As `read_tasks` in wick/runtime.h. */
void py_tracker_read(py_tracker *self, const wk_task_listener *listener);
