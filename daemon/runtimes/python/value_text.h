/* Writes objects as repr would, from their memory alone, so none of the program's code runs. */
#pragma once

#include "objects.h"

/* One line of printable UTF-8, for the caller to free. Built-in numbers, strings and containers
 * show their content, cut where it is long; any other object shows its class and address. */
char *py_value_text(const py_interpreter *python, uint64_t object);

/* The same for a constant of a code object. No compiler puts a list, dict or set there, so one
 * holds what the program has computed, and stays closed. */
char *py_constant_text(const py_interpreter *python, uint64_t object);

/* True for a module, a class or a function. */
bool py_is_definition(const py_interpreter *python, uint64_t object);
