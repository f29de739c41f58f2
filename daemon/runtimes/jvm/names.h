/* Java's names as Wick shows them. Class names come in as the JVM writes them, with slashes. */
#pragma once

#include <stdbool.h>

#include "sources.h"
#include "wick/stack_table.h"

/* With dots, and without the counters and addresses of generated classes. The caller frees it. */
char *jvm_class_name(const char *internal);

/* Likewise from a descriptor, where "" is null's. */
char *jvm_type_name(const char *descriptor);

/* NULL unless the letter is that of a primitive or of void. */
const char *jvm_primitive_name(char letter);

/* With the fewest digits that give the number back, as Java prints it. The caller frees it. */
char *jvm_real_text(double number, bool is_float);

/* `source` is the bare name of the class's source file, or "". */
uint32_t jvm_intern_method(wk_stack_table *table, jvm_sources *sources, const char *class_name,
                           const char *method, const char *source, uint32_t first_line);

/* The main class, jar or source file on a command line, for the caller to free, or NULL. */
char *jvm_script_name(char *const *arguments);
