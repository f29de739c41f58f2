/* What --sources puts into a file. */
#pragma once

#include "options.h"
#include "wick/source_collector.h"

/* A GArray of wk_attachment_row. It says how many files it has, and why any is missing. */
GArray *cli_read_sources(const wk_source_collector *collector);

/* A saved profile as it is to be written: with no sources unless --sources is given, and then with
 * those under --source-root, or else with its own. */
wk_profile *cli_with_sources_asked_for(const wk_profile *profile, const cli_options *options,
                                       GError **error);
