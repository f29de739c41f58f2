/* Gives the agent to a job that is itself a JVM, on its command line. */
#pragma once

#include "wick/runtime.h"

/* A wk_runtime's `prepare_command`. */
char **jvm_prepare_command(const wk_launch_terms *terms, int *file);
