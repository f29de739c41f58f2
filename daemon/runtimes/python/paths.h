/* What paths and command lines say about Python code. */
#pragma once

#include "wick/stack_table.h"

/* Whose code a file holds, by whole components of its path. */
wk_category py_category_of(const char *file, int32_t minor);

/* The script's base name, "-m MODULE" or "-c", for the caller to free; NULL if there is none. */
char *py_script_name(char *const *arguments);
