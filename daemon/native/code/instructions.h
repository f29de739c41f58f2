/* Machine instructions. One file implements this for each processor. */
#pragma once

#include "../frame_tables.h"
#include "wick/error.h"

extern const char nt_instruction_set[];

typedef enum {
    NT_FLOW_ON,
    NT_FLOW_CALL,
    NT_FLOW_BRANCH, /* jumps, or runs on */
    NT_FLOW_JUMP,
    NT_FLOW_STOP,
    NT_FLOW_UNKNOWN, /* bytes of which it is not known how many instructions they are */
} nt_flow;

/* Enough of an operand to follow a jump table. Registers are capstone's numbers, or 0. */
typedef struct {
    uint16_t reg, base;
    uint8_t scale; /* 0 unless it is memory with an index */
    bool is_constant;
    int64_t value; /* the constant or the displacement */
} nt_operand;

typedef struct {
    nt_range range;
    const char *text;
    nt_flow flow;
    bool is_decoded;
    uint64_t target;    /* of a direct call or jump, or 0 */
    uint64_t reference; /* the fixed address of a memory operand, or 0 */
    uint32_t operation; /* capstone's number */
    nt_operand operands[2];
} nt_instruction;

/* Appends to a GArray of nt_instruction those that cover `range`, with their texts in `strings`.
 * After bytes of unknown length it goes on only at one of `known_starts`, a GArray of uint64_t to
 * which it adds the targets that it finds. */
bool nt_disassemble(wk_module *module, nt_range range, GArray *known_starts, GArray *instructions,
                    GStringChunk *strings, GError **error);

/* The slot that a stub for calls into other modules jumps through, or 0. */
uint64_t nt_slot_of_stub(wk_module *module, uint64_t address);

/* For the jump at `index` that has no direct target: the entries of its table, as a GArray of
 * uint64_t that are all among `instructions`. NULL if there is no telling. */
GArray *nt_read_jump_table(wk_module *module, const GArray *instructions, guint index);
