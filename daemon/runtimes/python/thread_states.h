/* Which PyThreadState belongs to which thread of the kernel. */
#pragma once

#include "walk.h"

typedef struct {
    wk_stack row;
    uint32_t id;
} py_interned_frame;

typedef struct {
    pid_t tid;        /* in the process's own pid namespace */
    uint64_t state;   /* its PyThreadState, or 0 while it has none with frames */
    uint64_t serial;  /* tells that state from a later one at its address */
    uint64_t pthread; /* what threading.get_ident returns */
    py_trail trail;
    GArray *interned; /* py_interned_frame: what was last at each depth */
} py_thread;

typedef struct py_threads py_threads;

py_threads *py_threads_new(const py_interpreter *python);
void py_threads_free(py_threads *threads);

/* NULL for a thread that has never been seen running Python. */
py_thread *py_threads_find(const py_threads *threads, pid_t tid);
py_thread *py_threads_find_by_state(const py_threads *threads, uint64_t state);
void py_threads_forget(py_threads *threads, pid_t tid);

/* Looks for states that have appeared or gained a frame. It costs two reads if none has. */
void py_threads_refresh(py_threads *threads, int64_t now_ns);

/* Reads a thread's state from its snapshot. If the state is gone or has no frame, the thread loses
 * it and the result is false. */
bool py_threads_read_start(py_threads *threads, py_thread *thread, py_walk_start *start);

/* For a state whose only frames turn out to be markers. */
void py_threads_unbind(py_threads *threads, py_thread *thread);
