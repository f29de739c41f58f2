#pragma once

#include "wick/language.h"

extern const wk_language wk_python_language;

/* Appends a parenthesised list, with the markers for positional-only and keyword-only parameters.
 * `suffixes` has what follows each name. */
void py_append_parameters(GString *line, const wk_function *function, char *const *suffixes);

wk_stub_counts py_write_stubs(const GArray *signatures, const wk_stub_options *options);
