/* CPython, read from outside. */
#pragma once

#include "wick/runtime.h"

extern const wk_runtime wk_python_runtime;
