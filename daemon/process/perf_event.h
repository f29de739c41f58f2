/* What all of Wick's perf events have in common. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "wick/error.h"

/* A software event that an ordinary user may open, with times on the monotonic clock. */
struct perf_event_attr wk_perf_attributes(uint64_t config);

/* For sample_regs_user. A sample then has one word for each bit. */
uint64_t wk_perf_register_mask(void);

/* Returns a descriptor, or -1 with errno set. */
int wk_perf_open(struct perf_event_attr *attributes, pid_t tid, int core);

/* The error for a failure to open one, with errno value `number`. Returns false. */
bool wk_fail_perf(GError **error, int number);
