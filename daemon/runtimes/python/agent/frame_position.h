/* For the hooks before 3.12. */
#pragma once

#include "hooks.h"
#include "interpreter.h"
#include "recorder.h"

/* Where the frame is in its code; negative before its first instruction. */
static inline int64_t position_of(py_frame *frame) {
    if (layout.minor < 11)
        return MEMBER(int, frame, frame_instruction);
    py_object *code = code_of(frame);
    return (MEMBER(char *, frame, frame_instruction) - &MEMBER(char, code, code_size)) / 2 -
           MEMBER(int, code, code_first_traceable) - 1;
}
