/* Reads the source files that a recording names, by the same rules as the server's methods. */
#pragma once

#include "wick/engine.h"

typedef struct wk_source_collector wk_source_collector;

/* A live target's files are opened through `engine`, and a saved profile's only under
 * `source_root`; the other is NULL. It listens to the recording, so make it before a live one has
 * samples, and free it before the engine closes. */
wk_source_collector *wk_source_collector_new(wk_recording *recording, wk_engine *engine,
                                             wk_file_access *source_root);
void wk_source_collector_free(wk_source_collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_source_collector, wk_source_collector_free)

typedef struct {
    GArray *rows; /* wk_attachment_row, which frees their strings; the caller releases it */
    uint32_t missed;
    GError *first_miss; /* the caller frees it */
} wk_collected_sources;

/* Blocks while it reads every file in which the recording knows a line. */
wk_collected_sources wk_source_collector_read(const wk_source_collector *collector);
