/* The Wick domain's code views. */
#pragma once

#include "../call.h"

/* Answers Wick.getCode. */
void wk_get_code(wk_call *call);
