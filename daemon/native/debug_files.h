/* Finds the files that hold a module's debug information. */
#pragma once

#include "module.h"

typedef struct {
    int file;   /* or -1 */
    char *path; /* in the target's root or in Wick's; relative links start from it */
} nt_debug_file;

/* The module's own file if that has DWARF, or else one that its build id or its debug link names.
 */
nt_debug_file nt_find_debug_file(const wk_module *module);

/* The file that dwz has moved part of the DWARF to, or -1. `id` is empty if there should be none.
 */
int nt_find_shared_debug_file(const wk_module *module, const nt_debug_file *debug, nt_build_id *id);

bool nt_has_build_id(int file, const nt_build_id *id);
