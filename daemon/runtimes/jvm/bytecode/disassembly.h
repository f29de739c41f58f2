/* A method's instructions in the words of `javap -c`. */
#pragma once

#include "../methods.h"
#include "wick/listing.h"

/* NULL if its code cannot be read, or does not check out. */
wk_listing *jvm_disassemble(const jvm_vm *vm, const jvm_method *method);
