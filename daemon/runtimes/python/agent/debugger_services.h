/* What the debugger's Python code cannot do for itself; debugger/native.pyi describes it.
 * Everything here needs the GIL, unless it says otherwise. */
#pragma once

#include "cpython.h"

/* A new dict of the functions, or NULL. Their messages are sent only until `services_close`. */
py_object *services_open(void);

/* Needs no GIL. Inside fork(), in the child, pass true. */
void services_close(bool in_child);

/* Calls one of the debugger's hooks. At the job's recursion limit it gives None. */
py_object *call_hook(py_object *function, py_object *arguments);

/* Between these no tool hears of what this thread runs. */
void hide_thread(void);
void show_thread(void);

/* Raises TimeoutError in the calls whose time is up, or in all. */
void interrupt_calls(bool all);
