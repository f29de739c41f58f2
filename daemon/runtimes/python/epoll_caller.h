/* Tells the select module's epoll waits from those of other code in a Python process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The `retries_epoll` of a wk_agent_request. The select module retries by PEP 475. */
bool py_retries_epoll(pid_t pid, uint64_t sp, uint64_t pc);
