/* One client's wish for types, from its start until it stops or leaves. */
#pragma once

#include "call.h"

/* Starts as zeros, in a domain's state. */
typedef struct {
    wk_engine *engine;
    uint32_t id; /* 0 unless the engine holds it */
    wk_types_options options;
} wk_type_claim;

/* These two are the last thing that a step does, and they replace the call's data.
 *
 * Starting takes the options from the call's parameters, or from the daemon's for those that are
 * absent. A claim that is replaced lasts until the new one
 * holds, and stays if that fails. Serving saved profiles, it only notes the options. */
void wk_type_claim_start(wk_type_claim *claim, wk_call *call);
void wk_type_claim_stop(wk_type_claim *claim, wk_call *call);

/* Gives it up without waiting. */
void wk_type_claim_clear(wk_type_claim *claim);
