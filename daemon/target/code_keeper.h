/* Copies of code that may be gone by the time that its view is made. A runtime may rewrite code as
 * it runs, so each is taken again, ever more rarely. For the loop's thread. */
#pragma once

#include <uv.h>

#include "code_survey.h"

typedef struct wk_code_keeper wk_code_keeper;

wk_code_keeper *wk_code_keeper_new(uv_loop_t *loop);

/* Frees it, and calls `done` from the loop. */
void wk_code_keeper_close(wk_code_keeper *keeper, void (*done)(void *data), void *data);

void wk_code_keeper_add(wk_code_keeper *keeper, const wk_code_survey *news);

/* A new reference to the last copy of a unit, or NULL. */
GBytes *wk_code_keeper_find(const wk_code_keeper *keeper, uint32_t unit);

/* For a worker: what the unit's `describe` takes, from the newest origin that still has it. */
GBytes *wk_copy_unit(const wk_unit_survey *unit, GError **error);
