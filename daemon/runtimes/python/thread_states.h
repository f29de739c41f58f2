/* Which PyThreadState belongs to which thread of the kernel. */
#pragma once

#include "walk.h"

typedef struct {
    wk_stack row;
    uint32_t id;
    uint32_t body, offset; /* where `id` is located */
} py_interned_frame;

/* A thread that has called into other interpreters has one of these for each, linked by `next`. */
typedef struct py_thread {
    pid_t tid;        /* in the process's own pid namespace */
    uint64_t state;   /* its PyThreadState, or 0 while it has none with frames */
    uint64_t serial;  /* tells that state from a later one at its address */
    uint64_t pthread; /* what threading.get_ident returns */
    uint64_t interpreter;
    uint64_t c_stack; /* an address in the machine stack of its frames; 0 if unknown */
    struct py_thread *next;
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

/* Looks for states in the other interpreters, given the newest one. */
void py_threads_visit_interpreters(py_threads *threads, uint64_t newest, int64_t now_ns,
                                   bool urgent);

/* Whether an address is inside the GIL of an interpreter that has been seen. */
bool py_threads_is_gil(const py_threads *threads, uint64_t address);

/* Every py_thread that has a state, for the caller to free. */
GList *py_threads_list(const py_threads *threads);

/* Reads a thread's state from its snapshot. If the state is gone or has no frame, the thread loses
 * it and the result is false. */
bool py_threads_read_start(py_threads *threads, py_thread *thread, py_walk_start *start);
