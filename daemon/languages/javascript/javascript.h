/* JavaScript, and the languages that source maps lead to, such as TypeScript. */
#pragma once

#include "wick/language.h"

extern const wk_language wk_javascript_language;
