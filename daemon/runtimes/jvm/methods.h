/* Names and line tables of a JVM's methods, by the address of their Method. */
#pragma once

#include "vm.h"
#include "wick/stack_table.h"

/* A cached copy is checked again when it is this old, since unloading frees addresses for reuse. */
#define JVM_RECHECK_NS (100 * WK_MILLISECOND)

typedef struct {
    uint32_t frame;
    uint64_t code; /* the address of its bytecode */
    uint32_t code_size;
    GArray *lines;
    uint64_t identity[3];
    int64_t checked_ns;
} jvm_method;

typedef struct jvm_methods jvm_methods;

jvm_methods *jvm_methods_new(const jvm_vm *vm, wk_stack_table *table);
void jvm_methods_free(jvm_methods *methods);

/* NULL if no method is there. The result is good until the next call. */
const jvm_method *jvm_methods_find(jvm_methods *methods, uint64_t address, int64_t now_ns);

/* The line of a bytecode index, or 0. */
uint32_t jvm_method_line(const jvm_method *method, uint32_t index);
