/* Choosing the runtime that samples a process, which is the native one when another refuses. */
#pragma once

#include "sampled_process.h"

/* Fills in the context's attachment and starts its agent, if it needs one. */
bool wk_attach_runtime(wk_process_context *context, wk_native_policy policy, GError **error);
