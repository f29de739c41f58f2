/* Runs the debugger, which is the Python code in debugger/. Wick sends it with the first request.
 * Each function needs the GIL, unless it says otherwise. */
#pragma once

#include "cpython.h"
#include "messages.h"

/* `bundle` is the loader's source and a NUL, and then what the loader takes. False with an
 * exception set, or after it has told Wick why. */
bool debugger_begin(const py_request *request, const char *bundle);

void debugger_handle(const char *json, size_t size);

/* Without the GIL: how long until `debugger_tend` is due; INT64_MAX if there is no debugger. */
int64_t debugger_patience_ns(void);
void debugger_tend(void);

/* Removes its hooks and lets every thread go. Harmless if there is none. */
void debugger_end(bool in_child);
