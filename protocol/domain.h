/* A domain is one file in domains/, one row in dispatch.c, and its part of schemas/protocol.json,
 * which also says which methods a view client may call. */
#pragma once

#include "call.h"

typedef struct {
    const char *name;
    wk_step *run; /* NULL for a method that succeeds and has no effect */
} wk_method;

typedef struct {
    const char *name;
    const wk_method *methods; /* ending with an empty row */
    size_t state_size;        /* of what it keeps for each session */
    void (*clear_state)(void *state);
} wk_domain;

extern const wk_domain wk_debugger_domain, wk_profiler_domain, wk_runtime_domain, wk_schema_domain,
    wk_tracing_domain, wk_wick_domain, wk_wick_debugging_domain;

/* Every domain, by name, ending with NULL. A large one may have several rows. */
extern const wk_domain *const wk_domains[];

enum {
    WK_CONTEXT_ID = 1 /* of the one execution context */
};

/* Announces the scripts that a client with the Debugger domain enabled has not heard of, and then
 * runs `next`, which may be NULL. The call's data is there again by then. */
void wk_debugger_announce(wk_call *call, wk_step *next);
bool wk_debugger_has_news(wk_call *call);
