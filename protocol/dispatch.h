/* From the text of a request to its method. */
#pragma once

#include "call.h"

/* The first step of every request. A method runs only if the client may call it and its parameters
 * fit the schema. */
void wk_dispatch(wk_call *call);
