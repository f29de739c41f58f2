/* Counting a process's calls. It goes over the debugger's link, so it belongs to a client of
 * debug.h, follows the rules there, and ends when that client leaves. A client counts in one
 * process at a time, and a process has one such client. */
#pragma once

#include <jansson.h>

#include "wick/debug.h"

/* `reply` is a back end's (debug_backend.h), unchecked, and NULL with an error. */
typedef void wk_coverage_callback(pid_t pid, json_t *reply, const GError *error, void *data);

typedef struct {
    bool counts; /* or else only whether code has run */
    bool blocks; /* within functions, where the runtime can */
} wk_coverage_options;

/* Counts from zero, even if it had started. */
void wk_coverage_start(wk_debug_client *client, pid_t pid, wk_coverage_options options,
                       wk_coverage_callback *done, void *data);

/* What has run since the start or the last take. */
void wk_coverage_take(wk_debug_client *client, wk_coverage_callback *done, void *data);

/* What is known to have run. It needs no start, and resets nothing. */
void wk_coverage_peek(wk_debug_client *client, pid_t pid, wk_coverage_callback *done, void *data);
