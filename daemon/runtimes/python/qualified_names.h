/* Qualified names for 3.9 and 3.10, whose code objects have only a bare name.
 *
 * The qualified one is in the function object, which a frame does not point at, and among the
 * constants of the enclosing code. So both are searched for: up the stack, and then through what
 * the module's globals lead to.
 */
#pragma once

#include "walk.h"

typedef struct py_name_index py_name_index;

py_name_index *py_name_index_new(const py_interpreter *python);
void py_name_index_free(py_name_index *index);

/* The name of the frame at `depth` in a path of py_frame, for the caller to free. It is the bare
 * name if no function is found. */
char *py_qualified_name(py_name_index *index, const GArray *path, guint depth);
