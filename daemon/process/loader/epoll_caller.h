/* Knows the code that does not need an interrupted epoll wait to be hidden from it. */
#pragma once

#include "host.h"

/* For a thread that is blocked in the C library at `sp` and `pc`: true if the caller answers EINTR
 * by waiting again until its own deadline. */
bool wk_epoll_caller_retries(const wk_host *host, uint64_t sp, uint64_t pc);
