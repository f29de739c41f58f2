/* Wick's end of the Python debugger. These are the wk_debugger_operations of wick/debug_backend.h.
 */
#pragma once

#include "interpreter.h"
#include "wick/debug_backend.h"

bool py_debugging_wants_file(const char *path);
void *py_debugging_connect(const py_interpreter *python, const wk_debug_terms *terms,
                           GError **error);
void py_debugging_send(void *link, const json_t *request);
void py_debugging_disconnect(void *link);
