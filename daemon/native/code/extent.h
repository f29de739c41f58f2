/* Where the code of a function lies. */
#pragma once

#include "../frame_tables.h"

/* A GArray of nt_range, in order and apart, for the real function at `address`: more than one if
 * the compiler has moved cold code away. Empty if nothing tells. The caller holds the module's
 * `reading` lock. */
GArray *nt_extent_of_function(wk_module *module, uint64_t address);
