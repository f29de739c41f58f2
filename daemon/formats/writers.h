/* The rows of the table of output formats that formats.h does not declare. */
#pragma once

#include "wick/format.h"

extern const wk_format wk_speedscope_format, wk_pprof_format, wk_svg_format;
