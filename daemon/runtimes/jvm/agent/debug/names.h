/* What a name in an expression stands for, in the task's frame. */
#pragma once

#include "values.h"

typedef struct {
    jclass class;
    jobject object; /* NULL where there is no instance */
} enclosure;

enum {
    MOST_ENCLOSURES = 16
};

/* The frame's class and those around it, innermost first. Returns how many. */
int list_enclosures(task *self, enclosure result[MOST_ENCLOSURES]);

/* Of an object or its class, or with no object, of the class alone. NULL if there is none. */
const place *find_field(task *self, enclosure of, const char *name);

/* A variable, or a field of an enclosure. */
const place *find_variable(task *self, const char *name);

/* By a name as source code has it, simple or with dots. It is initialized. */
jclass find_class(task *self, const char *name);
jclass find_nested_class(task *self, jclass outer, const char *name);
