/* The names of the JVM's opcodes, and HotSpot's own forms of them. */
#pragma once

#include <stdint.h>

enum {
    JVM_OP_ACONST_NULL = 1,
    JVM_OP_ILOAD_0 = 26,
    JVM_OP_ALOAD_3 = 45,
    JVM_OP_ISTORE_0 = 59,
    JVM_OP_ASTORE_3 = 78,
    JVM_OP_GOTO = 167,
    JVM_OP_RET = 169,
    JVM_OP_INVOKESTATIC = 184,
    JVM_OP_GOTO_W = 200,
    JVM_OP_BREAKPOINT = 202,
};

/* "?" for what no class file has. */
const char *jvm_opcode_name(uint8_t opcode);

/* The opcode that a quick one has replaced; any other is itself. */
uint8_t jvm_standard_opcode(uint8_t opcode);
