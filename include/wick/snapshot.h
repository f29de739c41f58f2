/* A copy of the parts of a target's memory that one walk needs, made at nearly one instant.
 *
 * It learns which parts those are. Whatever was used in recent rounds is planned into the next
 * round's single vectored read; anything else is read when it is asked for. So a walk that goes
 * where earlier ones went takes no system call of its own, and allocates nothing.
 */
#pragma once

#include <glib.h>

#include "wick/memory.h"

typedef struct wk_snapshot wk_snapshot;

wk_snapshot *wk_snapshot_new(pid_t pid);
void wk_snapshot_free(wk_snapshot *snapshot);

/* A round: append the plan to a GArray of wk_memory_range, read that, and hand it back. */
void wk_snapshot_plan(wk_snapshot *snapshot, GArray *ranges);
void wk_snapshot_take(wk_snapshot *snapshot, const GArray *ranges);

/* NULL if the bytes cannot be read. The pointer is good until the next call. */
const uint8_t *wk_snapshot_get(wk_snapshot *snapshot, uint64_t address, size_t size);

/* The same without counting as a use, for what may never be needed again. */
const uint8_t *wk_snapshot_fetch(wk_snapshot *snapshot, uint64_t address, size_t size);

/* The same, but only from what is already copied. */
const uint8_t *wk_snapshot_peek(wk_snapshot *snapshot, uint64_t address, size_t size);

/* Whether the round's main read copied this byte. */
bool wk_snapshot_was_planned(wk_snapshot *snapshot, uint64_t address);

/* Counts as a use without reading now, so that later rounds hold these bytes. */
void wk_snapshot_want(wk_snapshot *snapshot, uint64_t address, size_t size);

/* Drops all from the plan but the leaders below. */
void wk_snapshot_forget(wk_snapshot *snapshot);

/* Later rounds copy the memory around these addresses first and in this order, so that it is
 * closest in time. */
enum {
    WK_SNAPSHOT_LEADERS = 3
};
void wk_snapshot_lead_with(wk_snapshot *snapshot, const uint64_t addresses[WK_SNAPSHOT_LEADERS]);
