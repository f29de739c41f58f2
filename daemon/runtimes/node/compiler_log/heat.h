/* V8's profiler samples lines, never instructions. This sums them, and gives them to views. */
#pragma once

#include "wick/code.h"
#include "wick/recording.h"

typedef struct node_heat node_heat;

/* It listens to the recording. */
node_heat *node_heat_new(wk_recording *recording);
void node_heat_free(node_heat *heat);

/* By function name, for the caller to release: its samples as the innermost frame, plus one. Every
 * function that was on a stack is there. The names belong to the recording. */
GHashTable *node_heat_by_name(const node_heat *heat);

/* Gives the view its frame, and the samples of one process. Its sources
 * must have been read. Returns whether its function was on any stack. */
bool node_heat_apply(const node_heat *heat, wk_code *code, pid_t pid);
