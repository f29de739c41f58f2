/* One real function's instructions, as a view. */
#pragma once

#include "../names.h"
#include "wick/code.h"

/* Adds the instructions in `parts`, a GArray of nt_range, with their places and their control flow.
 */
bool nt_list_function(wk_module *module, const GArray *parts, wk_code *code, GError **error);

/* Whether a symbol's frame is the one that a stack table has. */
bool nt_is_frame(const wk_frame *of_symbol, const wk_frame *of_table);
