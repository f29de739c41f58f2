/* How the agent's thread gets into the interpreter, and keeps out of one that is shutting down. */
#pragma once

#include "cpython.h"

/* Takes the GIL, however long that takes. False, without it, if Python is not running. */
bool interpreter_enter(void);

/* Both drop any exception and release the GIL. The second also ends the thread's Python life. */
void interpreter_leave(void);
void interpreter_leave_for_good(void);

/* Lets go of the GIL for a millisecond. */
void interpreter_pause(void);

/* Before 3.12 any allocation may start a collection, and so run the job's finalisers. These keep it
 * off in between, which must be under the GIL throughout. The agent's own thread has that already.
 */
bool collector_suspend(void);
void collector_resume(bool was_on);

typedef struct {
    void (*run)(void);
    py_frame *frame;
    int tries;
} interpreter_errand;

/* For a handler that Python calls: runs the errand, a static one, once the C function that the
 * thread is in has returned. Other handlers may run Python code before that. */
void interpreter_after_call(interpreter_errand *errand);

/* True once Python has begun to shut down. */
bool interpreter_is_exiting(void);

/* What Python calls, with the GIL, on a thread of the job's. */
typedef struct {
    void (*before_fork)(void);
    void (*in_parent)(void);
    void (*in_child)(void);
    void (*at_exit)(void);
} interpreter_events;

/* Needs the GIL. Python offers no way back, so this holds for the life of the process and of its
 * forks. False with an exception set. */
bool interpreter_subscribe(const interpreter_events *events);

/* For inside fork(), in the child. */
void interpreter_forget_thread(void);

/* A borrowed reference to a module that has been imported, or NULL. */
py_object *loaded_module(const char *name);
