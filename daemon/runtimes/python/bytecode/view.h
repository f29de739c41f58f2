/* Code views of Python functions. A unit is a code object, and an address an offset in bytes. */
#pragma once

#include "../code.h"
#include "wick/sites.h"

extern const wk_code_operations py_code_operations;

/* `python` is in a GLib atomic rc box. */
uint32_t py_intern_unit(wk_stack_table *table, py_interpreter *python, const py_code *code);
