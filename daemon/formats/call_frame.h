/* The DevTools protocol's Runtime.CallFrame, which cpuprofiles and trace events share. */
#pragma once

#include "wick/flame_tree.h"
#include "wick/json_writer.h"

/* Both write the member "callFrame". A marker belongs to no script. */
void wk_write_call_frame(wk_json *json, const wk_profile *profile, const wk_flame_node *node);
void wk_write_marker_frame(wk_json *json, const char *name);

/* A copy of `name` that reads the same, but that DevTools does not take for one of its own. */
char *wk_disguise_name(const char *name);
