/* Takes a live recording to record's outputs. A .wick file grows batch by batch, so it survives
 * SIGKILL; the other formats are written whole. What cannot be written is saved elsewhere. */
#pragma once

#include "output.h"

typedef struct cli_recorder cli_recorder;

/* How much of the recording these outputs need to be kept in memory. */
size_t cli_recorder_window(const GPtrArray *outputs);

/* The recording must be new, and both must outlive the recorder. */
cli_recorder *cli_recorder_new(wk_recording *recording, GPtrArray *outputs, wk_clock clock);
void cli_recorder_free(cli_recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_recorder, cli_recorder_free)

/* No output is touched before this, so a failed attach leaves old files alone. */
void cli_recorder_start(cli_recorder *recorder);

/* Whether every output has failed for good, so that there is no point in recording on. */
bool cli_recorder_is_hopeless(const cli_recorder *recorder);

/* Writes what there is so far to the files that can be replaced later. */
void cli_recorder_checkpoint(cli_recorder *recorder);

/* Completes every output, and sets its `written`. */
void cli_recorder_finish(cli_recorder *recorder);

/* Gives the files that are written from now on these sources, a GArray of wk_attachment_row that it
 * takes over. */
void cli_recorder_set_sources(cli_recorder *recorder, GArray *sources);
