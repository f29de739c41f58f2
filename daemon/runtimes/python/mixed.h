/* Puts the frames of a native stack among those of the same thread's Python stack. */
#pragma once

#include "thread_states.h"

typedef struct py_mixer py_mixer;

py_mixer *py_mixer_new(const py_interpreter *python, wk_stack_table *table);
void py_mixer_free(py_mixer *mixer);

/* `request` has the Python stack as it is now, and `path` the py_frame that it was made of. The
 * native stack may be a little older. The result replaces the request's. */
void py_mix(py_mixer *mixer, const wk_native_stack *native, const GArray *path,
            wk_stack_request *request);
