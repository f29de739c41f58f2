/* None, numbers and strings, as repr writes them. */
#pragma once

#include "objects.h"

/* `type` names the object's own, built-in type. Returns false, having written nothing, if that is
 * no scalar or the object cannot be read. */
bool py_write_scalar(GString *text, const py_interpreter *python, uint64_t object,
                     const char *type);

/* A class's or function's name, which may be any string. */
void py_write_name(GString *text, const char *name);
