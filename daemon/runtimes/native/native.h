/* Machine code of any language. It takes every process, so it is the table's last row. */
#pragma once

#include "wick/runtime.h"

extern const wk_runtime wk_native_runtime;
