/* Observed types as annotations in a module's own source. */
#pragma once

#include "declarations.h"

/* Whether a parameter of a def has no annotation and should have one, unlike `self`. */
bool py_lacks_annotation(const GArray *tokens, const py_declaration *declaration,
                         const wk_function *function, uint32_t index);

/* The member annotate of a language. */
void py_annotate_source(const void *tokens, const char *path, const GArray *signatures,
                        GArray *insertions);
