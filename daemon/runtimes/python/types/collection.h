/* Wick's end of the Python agent. These are the wk_types_operations of wick/runtime.h. */
#pragma once

#include "../interpreter.h"
#include "wick/runtime.h"

bool py_types_can_start(const py_interpreter *python);
void *py_types_connect(const py_interpreter *python, GError **error);
bool py_types_configure(void *data, const wk_types_options *options, bool *script_has_begun,
                        GError **error);
void py_types_read(void *data, wk_recording *recording, bool sampled);
void py_types_disconnect(void *data);
void py_types_free(void *data);
