/* The two ways to be told of calls. Each function needs the GIL, unless it says otherwise. */
#pragma once

#include "cpython.h"
#include "messages.h"

#define MILLISECOND INT64_C(1000000)

typedef struct {
    /* Also for a change of options. A refusal leaves no hook, and says why in `reply` or by an
     * exception. */
    bool (*install)(bool every_call, py_reply *reply);

    /* Harmless if there are none. In a forked child it must be quick. */
    void (*remove)(bool in_child);

    /* Without the GIL: how long until `tend` is due, or until it is worth asking again. */
    int64_t (*patience_ns)(void);
    void (*tend)(void);

    /* The interpreter is about to shut down, and `tend` will not be called again. May be NULL. */
    void (*exiting)(void);
} hook_operations;

extern const hook_operations monitoring_hooks;       /* from 3.12 */
extern const hook_operations profile_function_hooks; /* before */

/* A clock such as CLOCK_THREAD_CPUTIME_ID. */
int64_t clock_ns(int clock);

/* Between 3/4 and 5/4 of it, so that a periodic job is not always met in the same phase. */
int64_t jittered(int64_t period_ns);
