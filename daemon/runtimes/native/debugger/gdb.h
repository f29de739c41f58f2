/* Starts gdb with the driver in it: the Python modules in driver/, which do all the debugging. */
#pragma once

#include "wick/debug_backend.h"

/* Returns the pid of a child to wait for, or -1. `channel` becomes a socket to the driver, which
 * takes and gives one JSON object a line, and whose end makes gdb detach and quit. Never signal gdb
 * instead: that can kill the job. */
pid_t native_gdb_start(const wk_debug_terms *terms, int *channel, GError **error);

bool native_gdb_send(int channel, const json_t *message);
