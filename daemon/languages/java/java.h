/* Java's row in the table of languages. */
#pragma once

#include "wick/language.h"

extern const wk_language wk_java_language;
