/* A profile as Chrome trace events, which give DevTools one named track for each thread.
 *
 * Here and in the cpuprofile format, a frame's scriptId is its `file_id` and its url is
 * wk_script_url of its file, so that both match the scripts that the Debugger domain announces.
 */
#pragma once

#include "wick/stream.h"

/* Gives `consume` JSON arrays of events, each of bounded size. Tracks show wall-clock time. */
void wk_trace_events(const wk_profile *profile, wk_json_consumer *consume, void *data);

/* A file:// URL for an absolute path, and otherwise the text itself. The caller frees it. */
char *wk_script_url(const char *file);
