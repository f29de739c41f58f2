/* The names of what a module's code calls. The caller holds the module's `reading` lock. */
#pragma once

#include "../names.h"

/* Each returns a name for the caller to free, or NULL. The second is for a slot that the loader
 * fills with a function's address. */
char *nt_name_of_callee(wk_module *module, uint64_t address);
char *nt_name_in_slot(wk_module *module, uint64_t slot);

/* For functions of the common runtimes alone. */
bool nt_never_returns(const char *name);
