/* The formats that are JSON. Their members may come in any order, and one may be of any size, so
 * the start of a file cannot tell them apart. Each is offered the outermost members instead. */
#pragma once

#include "cursor.h"

typedef struct {
    void *(*begin)(wk_import *import);
    /* Takes the member if it knows it, and returns whether that shows the file to be its own. */
    bool (*read_member)(void *state, wk_cursor *json);
    void (*build)(void *state);
    GDestroyNotify free;
} wk_json_format;

extern const wk_json_format wk_trace_json, wk_cpuprofile_json, wk_speedscope_json, wk_turbo_json;
