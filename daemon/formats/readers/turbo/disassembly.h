/* V8's printout of a function's machine code. */
#pragma once

#include "turbo.h"

typedef struct {
    int32_t offset, size;
    char *text;
    GString *note;
    int32_t target;      /* of a jump within the function, or TURBO_NONE */
    turbo_position exit; /* for a call that deoptimises: where the interpreter takes over */
} turbo_instruction;

typedef struct {
    GArray *instructions;
    GArray *positions; /* turbo_pair: from this offset on, code is for that one in some script */
} turbo_disassembly;

turbo_disassembly turbo_parse_disassembly(const char *text);
void turbo_disassembly_clear(turbo_disassembly *disassembly);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(turbo_disassembly, turbo_disassembly_clear)
