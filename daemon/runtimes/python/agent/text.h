/* Text in a buffer of fixed size, made without allocating or raising. What does not fit is cut. */
#pragma once

#include "cpython.h"

typedef struct {
    char *bytes; /* always ends with a NUL */
    size_t length, capacity;
} text;

#define TEXT_IN(array) ((array)[0] = 0, (text){(array), 0, sizeof(array)})

void text_add_byte(text *out, char byte);
void text_add(text *out, const char *more);

/* As UTF-8. Anything but a str, NULL included, adds nothing. */
void text_add_string(text *out, py_object *string);

/* The same, but gives the main module of a multiprocessing worker its name in the parent. */
void text_add_module(text *out, py_object *name);
