/* Code views of Java methods. A unit is a method, and an address an index into the code that its
 * class file has. */
#pragma once

#include "../methods.h"
#include "wick/sites.h"

extern const wk_code_operations jvm_code_operations;

/* `vm` is in a GLib atomic rc box. */
uint32_t jvm_intern_unit(wk_stack_table *table, jvm_vm *vm, const jvm_method *method);
