/* Where the exceptions of a code object's instructions go. */
#pragma once

#include "instructions.h"
#include "wick/listing.h"

void py_list_handlers(wk_listing *to, const py_interpreter *python, uint64_t code,
                      const GArray *instructions);
