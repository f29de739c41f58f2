/* Wick's hold on one service of the agent in a JVM. */
#pragma once

#include "agent/shared.h"
#include "vm.h"

typedef struct {
    jvm_shared *shared; /* NULL while not open */
} jvm_link;

/* Fails, with the fix, in a build that has no agent. */
bool jvm_agent_is_built(GError **error);

/* Loads the agent unless it is there, and takes the service. It blocks; see listener.h. */
bool jvm_link_open(jvm_link *link, const jvm_vm *vm, jvm_service service, bool may_signal,
                   const int *cancelled, GError **error);

/* Starts the service, once what it needs is in the shared memory. */
bool jvm_link_start(const jvm_link *link, const jvm_vm *vm, const int *cancelled, GError **error);

/* Has the agent look at the shared memory now. */
void jvm_link_ring(const jvm_link *link);

/* The agent then stops the service. Closing twice is harmless. */
void jvm_link_close(jvm_link *link);
