/* Turns a walk's frames into a stack of the recording. */
#pragma once

#include "thread_states.h"

typedef struct py_interner py_interner;

py_interner *py_interner_new(const py_interpreter *python, wk_stack_table *table);
void py_interner_free(py_interner *interner);

/* `path` holds py_frame whose code has been confirmed. It becomes the thread's last path. */
uint32_t py_intern_path(py_interner *self, const GArray *path, py_thread *thread, bool truncated);

/* The same for frames that no thread is running. */
uint32_t py_intern_parked(py_interner *self, const GArray *path, bool truncated);
