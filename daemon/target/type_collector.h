/* The engine's part that collects types. It lives on the loop, and leaves all that blocks, which is
 * every exchange with an agent, to threads of its own. */
#pragma once

#include "wick/engine.h"
#include "wick/naming.h"

typedef struct wk_type_collector wk_type_collector;

wk_type_collector *wk_type_collector_new(uv_loop_t *loop, wk_recording *recording,
                                         const wk_engine_options *options);

/* Gives up every claim. Once the last types are in the recording it calls `done`, and is freed. */
void wk_type_collector_close(wk_type_collector *collector, void (*done)(void *data), void *data);

/* Learns from the sampler's batches which processes there are. While `is_held_up`, as when the
 * debugger traces a job's start, it loads no agent. */
void wk_type_collector_observe(wk_type_collector *collector, const wk_batch *batch,
                               bool is_held_up);

/* What the claims ask of native functions, whose types the sampler finds. */
wk_declaring wk_type_collector_declaring(const wk_type_collector *collector);

/* Adds the types seen so far to the recording, without flushing it. */
void wk_type_collector_read(wk_type_collector *collector);

/* As wk_engine_start_types and wk_engine_stop_types. */
uint32_t wk_type_collector_start(wk_type_collector *collector, const wk_types_options *options,
                                 wk_engine_callback *done, void *data);
void wk_type_collector_stop(wk_type_collector *collector, uint32_t claim_id,
                            wk_engine_callback *done, void *data);

/* Whether there is a claim. */
bool wk_type_collector_is_wanted(const wk_type_collector *collector);

/* wk_launch, for a job that is to wait for its hooks. */
pid_t wk_type_collector_launch(wk_type_collector *collector, const wk_launch_options *options,
                               GError **error);
