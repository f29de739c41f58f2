/* Node 20 and later. V8's own profiler takes the stacks, for an agent in a worker thread. */
#pragma once

#include "wick/runtime.h"

extern const wk_runtime wk_node_runtime;
