/* Finds the type of a value by reading memory: it runs no Python code and keeps no reference. */
#pragma once

#include "messages.h"
#include "text.h"

/* How many values have been looked at, which is most of what a hook costs. */
extern OWN uint64_t values_seen;

/* For each new journal. False with an exception set. */
bool value_types_reset(void);

/* These give ids in the journal, and 0 once it is full. */
uint32_t value_type(py_object *value);
uint32_t any_type(void);

/* True if every instance has the type that value_type gave for one, for as long as the class at
 * that address has the same `class_version`. */
bool is_settled_class(py_object *type);

/* Python never gives a version twice, and drops it when the class changes. So a later class at the
 * same address is not mistaken for this one. */
static inline uint32_t class_version(py_object *type) {
    return MEMBER(uint32_t, type, type_version);
}

typedef struct {
    uint32_t count;
    uint32_t ids[PY_MOST_MEMBERS]; /* distinct and rising */
} type_set;

/* The types among the elements of *args, or among the values of **kwargs. */
void find_variadic_types(py_object *tuple_or_dict, type_set *elements);

/* The `__module__` that a class made at run time holds, or NULL. */
py_object *class_module(py_object *type);

void text_add_class(text *out, py_object *type);
