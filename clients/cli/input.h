/* The saved profiles that report, convert and view start from. */
#pragma once

#include "options.h"

/* Merges the files that the operands name, and keeps the threads that --thread matches. It says so
 * if one was cut off. */
wk_profile *cli_read_input(const cli_options *options, GError **error);

/* The same, and it also takes compiler output, which has a code view and no samples. */
wk_profile *cli_read_any_input(const cli_options *options, GError **error);

/* A copy with only the threads whose names match. It is an error if none does. */
wk_profile *cli_select_threads(const wk_profile *profile, const char *glob, GError **error);
