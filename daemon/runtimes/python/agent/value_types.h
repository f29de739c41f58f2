/* Finds the type of a value by reading memory: it runs no Python code and keeps no reference. */
#pragma once

#include "messages.h"
#include "text.h"

/* How many values have been looked at, which is most of what a hook costs. */
extern uint64_t values_seen;

/* For each new journal. False with an exception set. */
bool value_types_reset(void);

/* These give ids in the journal, and 0 once it is full. */
uint32_t value_type(py_object *value);
uint32_t any_type(void);

typedef struct {
    uint32_t count;
    uint32_t ids[PY_MOST_MEMBERS]; /* distinct and rising */
} type_set;

/* The types among the elements of *args, or among the values of **kwargs. */
type_set variadic_types(py_object *tuple_or_dict);

/* The `__module__` that a class made at run time holds, or NULL. */
py_object *class_module(py_object *type);

void text_add_class(text *out, py_object *type);
