/* Type rows as the result of Profiler.takeTypeProfile, which places them in their sources. */
#pragma once

#include "call.h"

/* Takes over a GArray of the recording's wk_type_row. It announces their scripts and then replies,
 * and is the last thing that a step does. */
void wk_reply_type_entries(wk_call *call, GArray *rows);
