/* The instructions of a code object, as the interpreter has them now. */
#pragma once

#include "../objects.h"
#include "opcodes.h"

typedef struct {
    uint32_t offset, size; /* in bytes, with its caches */
    uint32_t argument;
    int64_t target; /* -1 if its argument is no offset */
    const py_opcode *opcode, *base;
    const py_opcode *stand_in; /* what has taken its place in memory, or NULL */
} py_instruction;

/* A GArray of py_instruction, or NULL if they cannot be read or do not check out. Of the threads'
 * copies in a free-threaded build, it is the one that has been specialised most. */
GArray *py_read_instructions(const py_interpreter *python, uint64_t code, uint32_t unit_count);
