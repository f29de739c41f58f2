/* Where the exceptions of a code object's instructions go. */
#pragma once

#include "../../listing.h"
#include "instructions.h"

void py_list_handlers(listing *to, const py_interpreter *python, uint64_t code,
                      const GArray *instructions);
