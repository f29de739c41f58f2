/* A method's instructions in the words of `javap -c`. */
#pragma once

#include "../../listing.h"
#include "../methods.h"

/* NULL if its code cannot be read, or does not check out. */
listing *jvm_disassemble(const jvm_vm *vm, const jvm_method *method);
