/* Gets the agent into a Node that is running, through its inspector.
 *
 * An inspector that Wick opens lets any local user run code, and only the job can close it. So this
 * is the work of a process of its own, which finishes even if Wick is killed. */
#pragma once

#include "process.h"
#include "script.h"

/* Refuses what can be told in no time. */
bool node_entry_is_likely(const node_process *node, GError **error);

/* Starts that process, and returns a socket on which it sends one packet for each of these,
 * followed by a sentence. Closing the socket calls the entry off, if it is not too late. The caller
 * reaps `helper`. */
int node_entry_start(const node_process *node, const node_order *order, pid_t *helper,
                     GError **error);

/* That process is Wick's own program, run under this name. */
#define NODE_ENTRY_NAME "wick-node-entry"
void node_entry_main(void);

enum {
    NODE_ENTRY_HELD_UP = 'h',
    NODE_ENTRY_REFUSED = 'r',
    NODE_ENTRY_GONE = 'g',
    NODE_ENTRY_DONE = 'd',
};

/* Moves the calling thread into the network namespace of the process. */
bool node_join_network(pid_t pid, GError **error);
