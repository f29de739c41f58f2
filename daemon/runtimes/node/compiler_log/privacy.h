#pragma once

#include "wick/code.h"

/* V8 compiles the values of constants and of unchanged properties into a function, and those may
 * come from the job's arguments or environment. This takes out of the view every string, and every
 * fraction or number from 1,000 up, that is not written in `source`. */
void node_hide_values(wk_code *code, const char *source);
