/* For a program that has CPython linked in, exports none of it and has no symbol table. */
#pragma once

#include "interpreter.h"
#include "wick/symbols.h"

/* The address of _PyRuntime, which from 3.10 has a section to itself; or 0. */
uint64_t py_find_bare_runtime(const wk_image *program);

/* Sets the function and code types from a function of the import system. False until that runs. */
bool py_find_bare_types(py_interpreter *python);
