/* The debugger's hook before 3.12. It goes in front of a thread's trace function, such as
 * coverage.py's, and passes every event on to that. Both functions need the GIL. */
#pragma once

#include "cpython.h"

enum {
    TRACE_LINE_FILTER_SIZE = 4096
};

/* `events` has a bit for each of Python's event numbers, and bit 7 for a frame that an exception
 * ends; with none, the hooks go. Calls go to call_counts.h. A line is reported if `lines` has a
 * true byte at its number modulo the size. `callback` gets the frame, the event and its argument.
 * Call it again now and then. */
void trace_threads(py_object *callback, const char *lines, int events);

/* For inside fork(), in the child. Each thread then unhooks itself. */
void trace_forget(void);
