#pragma once

#include "wick/code.h"

/* V8 compiles the values of constants and of unchanged properties into a function, and those may
 * come from the job's arguments or environment, or be a key that is written elsewhere in its file.
 * This takes out of the view every string, and every fraction or number from 1,000 up, that the
 * view's own sources lack. */
void node_hide_values(wk_code *code);
