/* The declarations of native functions, as rows of the types table. */
#pragma once

#include "wick/recording.h"
#include "wick/symbolizer.h"

typedef struct native_declarations native_declarations;

/* Without `internal`, only the job's own functions count. */
native_declarations *native_declarations_new(wk_recording *recording, bool internal);
void native_declarations_free(native_declarations *declarations);

/* `symbol` has a signature and belongs to `module`. `frame` is its function in the table. */
void native_declarations_note(native_declarations *declarations, uint32_t frame, wk_module *module,
                              const wk_symbol_frame *symbol);

/* Gives the recording those on a stack that it has a sample of, once each. */
void native_declarations_add(native_declarations *declarations, uint32_t stack);
