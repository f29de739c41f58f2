/* HotSpot's row in the table of runtimes. */
#pragma once

#include "wick/runtime.h"

extern const wk_runtime wk_jvm_runtime;
