/* Debugs a JVM through its agent. */
#pragma once

#include "wick/debug_backend.h"

extern const wk_debugger_operations jvm_debugger;
