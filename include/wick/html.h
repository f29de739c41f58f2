/* Pages of the canvas client that hold more than one recording. */
#pragma once

#include "wick/format.h"

/* Writes a report of `after` that opens as a differential flame graph against `before`. The page
 * has no source text. Wick reads it back as `after`. Write errors stay in `out`. */
void wk_write_html_comparison(const wk_profile *before, const wk_profile *after,
                              const wk_write_options *options, FILE *out);
