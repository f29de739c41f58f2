/* Wick's hold on one service of the agent in a JVM. */
#pragma once

#include "agent/shared.h"
#include "vm.h"

/* How the agent gets into a JVM that lacks it. */
typedef enum {
    JVM_BY_LISTENER, /* which may take a signal */
    JVM_BY_STARTER,
    JVM_BY_SAMPLER /* it is left to the link for stacks */
} jvm_way;

typedef struct {
    jvm_service service;
    jvm_way way;
    jvm_shared *shared; /* NULL while not open */
} jvm_link;

/* Fails, with the fix, in a build that has no agent. */
bool jvm_agent_is_built(GError **error);

/* Returns a memory file that holds the agent, or -1. */
int jvm_agent_open(void);

bool jvm_agent_is_loaded(pid_t pid);

/* Says whether there is a link for stacks, or will be, so that the others know whether to wait. */
void jvm_link_announce(pid_t pid, bool is_sampled);

/* Loads the agent unless it is there, and takes the service. It blocks; see listener.h. */
bool jvm_link_open(jvm_link *link, const jvm_vm *vm, const int *cancelled, GError **error);

/* Starts the service, once what it needs is in the shared memory. */
bool jvm_link_start(const jvm_link *link, const jvm_vm *vm, const int *cancelled, GError **error);

/* A JVM that is held at its start need wait no longer for this service. */
void jvm_link_release(const jvm_link *link);

/* Has the agent look at the shared memory now. */
void jvm_link_ring(const jvm_link *link);

/* Rings, and blocks until the agent has put `asked` in `*answered`. */
bool jvm_link_await(const jvm_link *link, const jvm_vm *vm, const uint32_t *answered,
                    uint32_t asked, int64_t patience_ns, GError **error);

/* The agent then stops the service. Closing twice is harmless. */
void jvm_link_close(jvm_link *link);
