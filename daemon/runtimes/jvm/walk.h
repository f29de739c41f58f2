/* Turns a copy of a JVM thread's machine stack into Java frames. */
#pragma once

#include "agent/shared.h"
#include "code.h"
#include "wick/runtime.h"

typedef struct {
    const jvm_vm *vm;
    wk_stack_table *table;
    jvm_methods *methods;
    jvm_code *code;
    GArray *frames; /* jvm_frame, innermost first */
    bool is_virtual;
} jvm_walker;

void jvm_walker_init(jvm_walker *walker, const jvm_vm *vm, wk_stack_table *table);
void jvm_walker_clear(jvm_walker *walker);

/* Leaves what it found in `frames`. `stack` has `moment->size` bytes. */
wk_stack_outcome jvm_walk(jvm_walker *walker, const jvm_moment *moment, const void *stack,
                          int64_t now_ns);

/* The frames of the last walk, which was whole or truncated. */
uint32_t jvm_walker_intern(const jvm_walker *walker, wk_stack_outcome outcome);
