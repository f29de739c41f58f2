/* Where asyncio lists its tasks, and whether the job has loaded asyncio or greenlet at all. */
#pragma once

#include "../thread_states.h"

typedef struct {
    const py_interpreter *python;
    const py_threads *threads;
    uint64_t module_count;
    int64_t search_due_ns;
    bool has_greenlets;
    uint64_t task_set;      /* the set inside a WeakSet; 0 without asyncio */
    uint64_t current_tasks; /* a dict from loop to task */
    uint64_t task_size;     /* of the C class */
    /* A pass goes through that set, and from 3.14 through a list for each thread. */
    uint64_t next_slot;
    GArray *list_heads; /* uint64_t: those that are left */
    uint64_t node;
    uint32_t nodes_left;
} py_registry;

/* Notices the two libraries. It costs two reads unless modules have been loaded since. False
 * if it has put that off, which it does not if `urgent`. */
bool py_registry_update(py_registry *self, int64_t now_ns, bool urgent);

void py_registry_start_pass(py_registry *self);

/* Appends a few more addresses that may be tasks to a GArray of uint64_t. False at the end. */
bool py_registry_next(py_registry *self, GArray *found);

/* Appends the tasks that this thread may be running. */
void py_registry_running(const py_registry *self, const py_thread *thread, GArray *found);
