/* The instructions of each CPython version, as its own dis module describes them. */
#pragma once

#include <stdint.h>

/* What an instruction's argument stands for. */
typedef enum {
    PY_OPERAND_NONE,
    PY_OPERAND_NUMBER,
    PY_OPERAND_EXTENSION, /* the high bits of the next one's */
    PY_OPERAND_CONSTANT,
    PY_OPERAND_NAME, /* name `argument >> scale`, for the "@" in the text that the low bits pick */
    PY_OPERAND_LOCAL,
    PY_OPERAND_LOCAL_PAIR, /* four bits each */
    PY_OPERAND_CELL,       /* before 3.11 */
    PY_OPERAND_CHOICE,     /* the text that `argument >> scale` picks */
    PY_OPERAND_RELATIVE,   /* `argument * scale` bytes from the instruction's end */
    PY_OPERAND_ABSOLUTE,   /* or from the start of the code */
} py_operand;

typedef enum {
    PY_FLOW_ON,
    PY_FLOW_BRANCH,
    PY_FLOW_JUMP,
    PY_FLOW_EXIT,
    PY_FLOW_POINTS_BACK, /* its argument only says where control came from */
    PY_FLOW_TRY,         /* before 3.11: its argument is the handler until the next row's */
    PY_FLOW_END_TRY,
    /* These stand in for another instruction, which is kept elsewhere. */
    PY_FLOW_LINE_HOOK,
    PY_FLOW_INSTRUCTION_HOOK,
    PY_FLOW_EXECUTOR,
} py_flow;

typedef struct {
    const char *name; /* NULL if there is no such opcode */
    uint8_t base;     /* the opcode that the compiler wrote; only its row has the rest */
    uint8_t caches;   /* the units that follow it */
    py_flow flow;
    py_operand operand;
    int8_t scale;
    const char *texts; /* separated by tabs; picking wraps around */
} py_opcode;

enum {
    PY_OPCODE_COUNT = 256
};

/* The table of a minor version that has a layout. */
const py_opcode *py_opcodes_of(int32_t minor);
