#pragma once

#include "wick/debug_backend.h"

extern const wk_debugger_operations node_debugger;
