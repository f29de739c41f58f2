/* Where the garbage collector is in a stack. */
#pragma once

#include "thread_states.h"

typedef struct py_collector py_collector;

py_collector *py_collector_new(const py_interpreter *python);
void py_collector_free(py_collector *self);

/* Adds the main interpreter's flag to a round's read. */
void py_collector_plan(py_collector *self, GArray *ranges);

/* If this state's thread is collecting, sets `collects` on the frame that set that off. */
void py_collector_mark(py_collector *self, py_thread *thread, GArray *path);
