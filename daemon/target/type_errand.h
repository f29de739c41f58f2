/* One blocking exchange with the agent of one process. It touches nothing but its own structure. */
#pragma once

#include "wick/runtime.h"
#include "wick/start_gate.h"

typedef struct {
    pid_t pid;
    bool is_farewell;
    wk_types_options options; /* it owns `include` */
    wk_start_gate *gate;      /* that the process may wait at, or NULL; the errand releases it */

    /* NULL before the first errand, which sets them if it gets so far. */
    const wk_types_operations *operations;
    void *collection;

    bool script_has_begun;
    GError *error; /* after which the collection is disconnected, as after a farewell */
} wk_type_errand;

void wk_type_errand_run(wk_type_errand *errand);

/* For a gate that holds each process once its runtime could take an agent. */
wk_gate_verdict wk_type_errand_judge(pid_t pid);
