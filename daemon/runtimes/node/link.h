/* The connection to one agent. A thread of its own reaches the agent and parses what it sends, so
 * nothing here blocks unless it says so. A link is reference-counted, and suits any thread. */
#pragma once

#include <jansson.h>

#include "process.h"
#include "wick/debug_backend.h"
#include "wick/delivery.h"

typedef struct node_link node_link;

node_link *node_link_open(const node_process *node, const wk_terms *terms, GError **error);

/* Sets the error that says why a process's JavaScript is out of reach. Returns false. */
bool node_fail_to_reach(pid_t pid, const char *reason, GError **error);

/* The link by which a process is being sampled, as a new reference, or NULL. */
node_link *node_link_find(pid_t pid);

/* Waits some seconds for the agent of a process that is being sampled. Returns a new reference. */
node_link *node_link_await(pid_t pid, GError **error);
void node_link_unref(node_link *link);

/* Cuts the connection, after which the agent leaves, and drops the opener's reference. */
void node_link_close(node_link *link);

/* Messages that came before a state are in their queue when it shows. `reason` may be NULL. */
wk_link_state node_link_state(node_link *link, GError **reason);

pid_t node_link_pid(const node_link *link);

/* Inner ids. The agent's is 0 until it has answered. */
pid_t node_link_main_tid(const node_link *link);
pid_t node_link_agent_tid(node_link *link);

/* One line of JSON. It is lost if there is no agent yet. A long one may block for a moment. */
void node_link_send(node_link *link, const char *line);
void node_link_send_json(node_link *link, const json_t *message);

/* Says where the agent's debugger delivers, or NULL. Returns the number that its messages must
 * bear.
 */
int node_link_set_debugger(node_link *link, const wk_debug_terms *terms);

typedef enum {
    NODE_QUEUE_SAMPLES,
    NODE_QUEUE_TYPES,
    NODE_QUEUE_REPLIES,
    NODE_QUEUE_LOOKS,
    NODE_QUEUE_COUNT
} node_queue;

/* The next message, which is untrusted, or NULL if none comes in that time. */
json_t *node_link_take(node_link *link, node_queue queue, int64_t patience_ns);
