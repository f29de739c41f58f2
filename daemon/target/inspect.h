/* Turns a profile of one tick into a dump, by asking each runtime for the rest. */
#pragma once

#include "wick/dump.h"
#include "wick/runtime.h"

/* Takes over the profile. */
wk_stack_dump *wk_stack_dump_new(wk_profile *profile);

/* The attachment must intern its frames in the profile's table. */
void wk_stack_dump_inspect(wk_stack_dump *dump, const wk_process *process,
                           const wk_attachment *attachment, bool with_locals);
