/* Wick's end of the channel, while it is being made. */
#pragma once

#include "host.h"
#include "wick/agent_loader.h"

typedef struct {
    const wk_host *host;
    uint64_t control; /* the address of the agent's wk_agent_control */
    uint64_t key, rendezvous;
    int listener, socket;
} wk_connection;

/* Listens, if the agent's socket cannot be taken from it. Call wk_connection_clear either way. */
bool wk_connection_begin(wk_connection *connection, const wk_host *host, GError **error);
void wk_connection_clear(wk_connection *connection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wk_connection, wk_connection_clear)

/* For each system call of the borrowed thread. Takes a wk_connection. */
void wk_connection_take_offer(void *context);

/* Checks the peer, proves who Wick is, and sends the configuration. */
bool wk_connection_greet(wk_connection *connection, const wk_agent_request *request,
                         GError **error);
