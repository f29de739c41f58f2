/* The shapes of the JVM's instructions, for the agent that rewrites them and for Wick, which lists
 * them. It needs no JDK's headers. */
#pragma once

#include "bytes.h"

typedef enum {
    JVM_SHAPE_INVALID = '?',
    JVM_SHAPE_PLAIN = '.',
    JVM_SHAPE_EXIT = 'x', /* a return or a throw */
    JVM_SHAPE_BYTE = 'b',
    JVM_SHAPE_SHORT = 's',
    JVM_SHAPE_LOCAL = 'v',
    JVM_SHAPE_INCREMENT = '+',
    JVM_SHAPE_WIDE = 'w',
    JVM_SHAPE_ARRAY_TYPE = 'a',
    JVM_SHAPE_BRANCH = 'j',
    JVM_SHAPE_LONG_BRANCH = 'J',
    JVM_SHAPE_TABLE_SWITCH = 't',
    JVM_SHAPE_LOOKUP_SWITCH = 'l',
    /* These start with an index into the constants: of one byte for the first, and else of two. */
    JVM_SHAPE_NEAR_CONSTANT = 'k',
    JVM_SHAPE_CONSTANT = 'K',
    JVM_SHAPE_FIELD = 'f',
    JVM_SHAPE_CALL = 'm',
    JVM_SHAPE_INTERFACE_CALL = 'i',
    JVM_SHAPE_DYNAMIC_CALL = 'd',
    JVM_SHAPE_DIMENSIONS = 'n',
} jvm_shape;

static inline jvm_shape jvm_shape_of(uint32_t opcode) {
    static const char SHAPES[] = "................" /* 0x00 */
                                 "bskKKvvvvv......"
                                 "................"
                                 "......vvvvv....."
                                 "................" /* 0x40 */
                                 "................"
                                 "................"
                                 "................"
                                 "....+..........." /* 0x80 */
                                 ".........jjjjjjj"
                                 "jjjjjjjjjvtlxxxx"
                                 "xxffffmmmidKaK.x"
                                 "KK..wnjjJJ"; /* 0xc0 */
    return opcode < sizeof SHAPES - 1 ? (jvm_shape)SHAPES[opcode] : JVM_SHAPE_INVALID;
}

/* Between the opcode of a switch at this offset and its operands. */
static inline uint32_t jvm_switch_padding(uint32_t offset) {
    return 3 - offset % 4;
}

/* Moves past the instruction that a method's code is at. */
static inline void jvm_skip_instruction(reader *code) {
    uint32_t start = code->at;
    jvm_shape shape = jvm_shape_of(take(code, 1));
    if (shape == JVM_SHAPE_TABLE_SWITCH || shape == JVM_SHAPE_LOOKUP_SWITCH) {
        take_part(code, jvm_switch_padding(start) + 4);
        uint32_t first = take(code, 4);
        uint32_t cases = shape == JVM_SHAPE_TABLE_SWITCH ? take(code, 4) - first + 1 : first;
        code->failed |= cases > code->size;
        take_part(code, cases * (shape == JVM_SHAPE_TABLE_SWITCH ? 4 : 8));
    } else if (shape == JVM_SHAPE_WIDE) {
        take_part(code, jvm_shape_of(take(code, 1)) == JVM_SHAPE_INCREMENT ? 4 : 2);
    } else {
        static const char *const BY_OPERAND_BYTES[] = {".x", "bvak", "s+jKfm", "n", "Jid"};
        uint32_t size = 0;
        while (size <= 4 && !strchr(BY_OPERAND_BYTES[size], (int)shape))
            size++;
        take_part(code, size <= 4 ? size : UINT32_MAX);
    }
}
