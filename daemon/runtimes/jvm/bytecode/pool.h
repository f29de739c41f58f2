/* The constants of a loaded class. */
#pragma once

#include "../vm.h"

/* What the pool holds at an index; 0 if it cannot be read. */
uint64_t jvm_pool_word(const jvm_vm *vm, uint64_t pool, uint64_t index);

/* The rest return what the caller frees, or NULL. This gives the JVM's own bytes, which are nearly
 * UTF-8. */
char *jvm_pool_text(const jvm_vm *vm, uint64_t pool, uint64_t index);

/* The name of the class that a pool belongs to. */
char *jvm_pool_class(const jvm_vm *vm, uint64_t pool);

/* As in a comment of javap's, such as `Method java/lang/Object."<init>":()V`. */
char *jvm_describe_constant(const jvm_vm *vm, uint64_t pool, uint32_t index);
