/* Qualified names on 3.9 and 3.10, found where the sampler finds them (see ../qualified_names.h),
 * but from inside, since a short job may have ended before Wick hears of a function. */
#pragma once

#include "code_notes.h"
#include "text.h"

/* Adds the name of the code that `frame` runs; the bare name if no other is found. */
void text_add_function_name(text *out, code_note *note, py_frame *frame);
