/* A module's DWARF. One thread at a time may use it. */
#pragma once

#include <elfutils/libdw.h>

#include "names.h"

/* Reads all that it needs, so the files may be closed afterwards. `shared_file` may be -1.
 * NULL if there is no DWARF, or if it depends on a shared file and that is missing. */
nt_debug_info *nt_debug_info_new(int file, int shared_file);
void nt_debug_info_free(nt_debug_info *info);

/* The function at `address` and those inlined there, outermost first. Returns their number. */
size_t nt_functions_at(nt_debug_info *info, uint64_t address, Dwarf_Die *functions,
                       size_t capacity);

/* With the namespaces, classes and functions around its declaration. For the caller to free. */
char *nt_qualified_name(nt_debug_info *info, Dwarf_Die *entry);

/* "c", "c++", "rust", "go", "fortran" or "native". */
const char *nt_language_of(Dwarf_Die *entry);

/* Follows an attribute, wherever the entry has it from. `entry` and `target` may be the same. */
bool nt_follow(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *target);

/* Fills in all of each frame but its category and signature. A file may be NULL, and so may the
 * first name. Leaves out of both arrays what is no call in the source, and returns what remains. */
size_t nt_describe_functions(wk_module *module, uint64_t address, Dwarf_Die *functions,
                             size_t count, wk_symbol_frame *frames);

/* It lives as long as the module. NULL if the DWARF has no types, as with -g1. */
const wk_declared_signature *nt_signature_of(wk_module *module, Dwarf_Die *function);
