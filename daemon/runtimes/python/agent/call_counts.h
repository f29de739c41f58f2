/* Counts of calls by code object, for coverage. They are kept in C: while a hook runs Python code,
 * signal handlers and finalisers may run inside it, where no hook sees them. All need the GIL. */
#pragma once

#include "cpython.h"

/* Keeps a reference to the code until the next drain. */
void call_counts_add(py_object *code);

void call_counts_note_missed(void);

/* Calls `receiver` with each code object and its count, and begins anew. Returns whether calls may
 * have been missed. */
bool call_counts_drain(py_object *receiver);
