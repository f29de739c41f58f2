#pragma once

#include "options.h"

/* Serves a saved profile until Ctrl-C, and returns the exit status. It takes the profile. */
int cli_serve_saved(wk_profile *profile, const cli_options *options, GError **error);
