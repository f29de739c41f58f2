/* What the arguments of a code object's instructions stand for, in the words of dis. */
#pragma once

#include "instructions.h"

typedef struct py_arguments py_arguments;

py_arguments *py_arguments_new(const py_interpreter *python, uint64_t code);
void py_arguments_free(py_arguments *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(py_arguments, py_arguments_free)

/* For the caller to free; NULL if the number says it all. */
char *py_argument_text(py_arguments *self, const py_instruction *instruction);

/* The first few of the code's variables, as in "with self, x". The caller frees it. */
char *py_list_variables(py_arguments *self);
