/* The agent's text, and the two ways in which a job gets it. */
#pragma once

#include "process.h"
#include "wick/runtime.h"

/* What lets Wick, and only Wick, talk to one agent. */
typedef struct {
    char address[80]; /* of the abstract socket where the agent listens */
    char key[40];
    pid_t wick_pid; /* 0 if the job is in another pid namespace */
} node_order;

node_order node_order_new(void);

/* An expression for the inspector, which starts the agent and gives '' or why it could not. The
 * caller frees it. `debug_port` is the setting to put back, or 0. */
char *node_start_expression(const node_order *order, bool closes_inspector, uint16_t debug_port);

/* Makes every Node of a job start the agent by itself. */
char **node_prepare_launch(char **environment, const wk_launch_terms *terms);

/* True once, for the first Node of a job that is to wait for its debugger. */
bool node_claim_start(void);

/* Whether the process was started so by this Wick. There is an error only if it was, and cannot
 * start the agent. */
bool node_inherited_order(const node_process *node, node_order *order, GError **error);
