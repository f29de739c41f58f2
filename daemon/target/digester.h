/* Adds a digest of each sampled source file to a live recording; see wick/digest.h. */
#pragma once

#include "wick/engine.h"

typedef struct wk_digester wk_digester;

/* Listens to the recording, and reads files on the work queue. */
wk_digester *wk_digester_new(uv_loop_t *loop, wk_recording *recording, wk_engine *engine);

/* Waits until all that it has begun is in the recording, frees it, and calls `done`. */
void wk_digester_close(wk_digester *digester, void (*done)(void *data), void *data);
