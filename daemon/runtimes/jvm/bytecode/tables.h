/* What HotSpot keeps behind a method's code. */
#pragma once

#include "../vm.h"

/* Both are laid out as in the JVM. */
typedef struct {
    uint16_t start, end, target, class_index;
} jvm_handler;

typedef struct {
    uint16_t start, length, name_index, descriptor_index, signature_index, slot;
} jvm_variable;

/* Sets both to a new GArray, of jvm_handler and of jvm_variable. `constant` is the address of a
 * ConstMethod. */
void jvm_read_tables(const jvm_vm *vm, uint64_t constant, GArray **handlers, GArray **variables);
