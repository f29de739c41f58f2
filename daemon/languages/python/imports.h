/* The imports that new annotations need in a module's source.
 *
 * Only `typing` and `collections.abc` are imported when the module runs. Every other one goes under
 * `if TYPE_CHECKING:`, so it cannot close a cycle, have side effects or slow the start.
 */
#pragma once

#include "tokens.h"
#include "wick/language.h"

typedef struct py_imports py_imports;

py_imports *py_imports_new(void);
void py_imports_free(py_imports *imports);

/* Returns whether the name will have a value when the module runs. */
bool py_imports_add(py_imports *imports, const char *module, const char *name,
                    const char *spelling);

void py_imports_write(py_imports *imports, const GArray *tokens, GArray *insertions);
