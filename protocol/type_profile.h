/* The Profiler domain's type profile: what one client has not yet taken. */
#pragma once

#include "type_claim.h"

/* Starts as zeros, in a domain's state. */
typedef struct {
    wk_type_claim claim;
    wk_recording *recording; /* NULL unless it has been started */
    GHashTable *untaken;     /* a set of wk_type_row */
} wk_type_profile;

/* Each is the last thing that a step does. */
void wk_type_profile_start(wk_type_profile *profile, wk_call *call);
void wk_type_profile_take(wk_type_profile *profile, wk_call *call);
void wk_type_profile_stop(wk_type_profile *profile, wk_call *call);

void wk_type_profile_clear(wk_type_profile *profile);
