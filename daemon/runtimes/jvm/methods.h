/* Names and line tables of a JVM's methods, by the address of their Method. */
#pragma once

#include "vm.h"
#include "wick/stack_table.h"

/* A cached copy is checked again when it is this old, since unloading frees addresses for reuse. */
#define JVM_RECHECK_NS (100 * WK_MILLISECOND)

typedef struct {
    uint64_t constant, holder; /* the addresses of its ConstMethod and its class */
    uint64_t code;             /* and of its bytecode */
    uint32_t code_size;
    uint32_t first_line;
    GArray *lines;
    GArray *probes; /* see jvm_find_probes */
    uint64_t key;   /* equal for equal code in any process, with probes or without */
    /* The rest is set only in the cache. */
    uint32_t frame, unit;
    uint64_t identity[3];
    int64_t checked_ns;
} jvm_method;

/* One frame of a stack. */
typedef struct {
    uint32_t frame, line;
    uint32_t unit, index; /* its site; the unit is 0 if that is unknown */
} jvm_frame;

/* A copy of the caller's own, or NULL if no ConstMethod is there. Any thread may call it. */
jvm_method *jvm_method_read(const jvm_vm *vm, uint64_t constant);
void jvm_method_free(jvm_method *method);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jvm_method, jvm_method_free)

/* The address of the name of the ConstMethod, which is equal for equal names. */
uint64_t jvm_method_name_symbol(const jvm_vm *vm, uint64_t constant);

typedef struct jvm_methods jvm_methods;

jvm_methods *jvm_methods_new(const jvm_vm *vm, wk_stack_table *table);
void jvm_methods_free(jvm_methods *methods);

/* NULL if no method is there. The result is good until the next call. */
const jvm_method *jvm_methods_find(jvm_methods *methods, uint64_t address, int64_t now_ns);

/* The line of a bytecode index, or 0. */
uint32_t jvm_method_line(const jvm_method *method, uint32_t index);

jvm_frame jvm_method_frame(const jvm_method *method, uint32_t index);
