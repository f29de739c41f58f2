/* Debugs C, C++ and Rust through gdb. */
#pragma once

#include "wick/debug_backend.h"

extern const wk_debugger_operations native_debugger;
