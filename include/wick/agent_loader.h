/* Puts one of Wick's agents into a running process, and connects to it. docs/agents.md explains
 * how; agent.h is the other end. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "wick/error.h"

enum {
    WK_AGENT_LONGEST_CONFIGURATION = 1024 * 1024
};

/* For a thread that is blocked in the C library's epoll_wait at `sp` and `pc`: true if its caller
 * answers EINTR by waiting again until its own deadline. */
typedef bool wk_epoll_judge(pid_t pid, uint64_t sp, uint64_t pc);

typedef struct {
    const void *image; /* built by the `agent` rule of daemon/process/agent/rules.mk */
    size_t image_size;
    const void *configuration; /* handed to wk_agent_main */
    size_t configuration_size;
    /* Optional: any address in the library that should supply the imports when several could. The
     * main program still comes first, because it may hold the live copy of a library's data. */
    uint64_t preferred_library;
    /* Optional: asked when the loader cannot tell how much of a timeout is left. */
    wk_epoll_judge *retries_epoll;
} wk_agent_request;

/* Starts the agent's wk_agent_main on a new thread of the process. Returns a connected, blocking,
 * close-on-exec Unix stream socket, or -1. What the agent sends is untrusted, like all of a target.
 * Closing the socket, or Wick's death, tells the agent to leave.
 *
 * Takes milliseconds as a rule and several seconds at worst, so never call it on the loop or a
 * sampler. The error is NOT_READY if the process is still starting or had no thread that could be
 * borrowed safely, and NOT_FOUND if it is gone.
 *
 * If the process is Wick's own child, Wick gets SIGCHLD meanwhile, and waitpid on any thread may
 * report a stop even without WUNTRACED. That is not the child's end. */
int wk_agent_load(pid_t pid, const wk_agent_request *request, GError **error);

/* Blocks, for seconds at worst, until a process that was just forked can bear an agent. */
bool wk_agent_wait_until_settled(pid_t pid, GError **error);
