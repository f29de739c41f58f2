/* A method's code as its class file had it.
 *
 * HotSpot rewrites code in place: to quicker opcodes, to indexes into its own caches, and for
 * breakpoints. All that is undone here. Wick's probes for types make code longer, so they stay in
 * these bytes, and offsets are translated around them.
 */
#pragma once

#include "../vm.h"

/* `constant` is the address of a ConstMethod. NULL if it cannot be read, or has no code. */
GBytes *jvm_restore_code(const jvm_vm *vm, uint64_t constant);

/* A GArray of uint32_t: where each probe starts, in order. NULL if there are none, which takes one
 * read to tell. */
GArray *jvm_find_probes(const jvm_vm *vm, uint64_t constant);

/* A place within a probe becomes that of the instruction after it. `probes` may be NULL. */
uint32_t jvm_offset_without_probes(const GArray *probes, uint32_t offset);
