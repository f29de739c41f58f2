/* Inserts code into a method, and moves all that refers to a place in it. */
#pragma once

#include "bytes.h"

/* Both are straight-line code that leaves the operand stack as it was. Their sizes are multiples of
 * four, so the padding of switches stays. */
typedef struct {
    reader at_start, before_return;
} insertions;

typedef struct {
    uint32_t size;   /* of the old code */
    uint32_t *moved; /* for each old offset and the end; for the owner to free */
} relocation;

/* Writes the new code with its length. False if it would be too long, or is malformed. */
bool relocate_code(reader code, const insertions *added, writer *to, relocation *result);

/* Each copies a table, with its count. A bad offset fails `from`. */
void relocate_handlers(const relocation *map, reader *from, writer *to);
void relocate_lines(const relocation *map, reader *from, writer *to);
void relocate_variables(const relocation *map, reader *from, writer *to);
void relocate_stack_map(const relocation *map, reader *from, writer *to);
