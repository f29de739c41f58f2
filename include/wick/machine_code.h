/* Views of machine code. A module is one unit, and its addresses are those of its file. */
#pragma once

#include "wick/modules.h"
#include "wick/sites.h"

extern const wk_code_operations wk_machine_code;

/* 0 for NULL. The unit holds a reference, so that its code outlasts the process. */
uint32_t wk_module_unit(wk_stack_table *table, wk_module *module);
