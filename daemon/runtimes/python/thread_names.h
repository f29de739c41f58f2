/* The names in threading._active. The kernel knows them only from 3.14, and cuts them short. */
#pragma once

#include "interpreter.h"

/* What has been found so far. It starts as zeros. */
typedef struct {
    uint64_t threading_key, active_key, name_key, tid_key;
    uint64_t active;
    GHashTable *threads; /* the Thread objects that were last in it, by pthread; or NULL */
    int64_t search_due_ns;
} py_thread_names;

void py_thread_names_clear(py_thread_names *names);

/* For the caller to free; NULL if the threading module does not know this thread. */
char *py_thread_name(const py_interpreter *python, py_thread_names *names, uint64_t pthread,
                     pid_t tid);
