/* Nothing lists greenlets, so they are looked for among all that the garbage collector tracks. */
#pragma once

#include "task.h"

typedef struct py_greenlet_search py_greenlet_search;

py_greenlet_search *py_greenlet_search_new(py_task_reader *reader);

/* A pass covers the young objects and the newest of the old ones, or with `whole` all. */
void py_greenlet_search_start(py_greenlet_search *self, bool whole);

/* Appends any greenlets among a few more objects to a GArray of uint64_t. False at the end. */
bool py_greenlet_search_next(py_greenlet_search *self, GArray *found);
