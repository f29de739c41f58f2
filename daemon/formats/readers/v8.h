/* V8's CPU profiles, which come alone in a .cpuprofile, and whole or in pieces in a trace. */
#pragma once

#include "cursor.h"

typedef struct {
    GArray *nodes, *edges;
    GArray *samples, *lines; /* uint32_t: a node's id, and the line in its function */
    GArray *times;           /* int64_t nanoseconds */
    GArray *pieces;
    bool times_are_absolute; /* and not each the step from the one before */
    bool has_start, has_end;
    bool in_seconds; /* `start` and `end`, and not in microseconds */
    long double start, end;
} wk_v8_profile;

wk_v8_profile *wk_v8_profile_new(void);
void wk_v8_profile_clear(wk_v8_profile *profile);
void wk_v8_profile_free(wk_v8_profile *profile);

/* Takes the cursor's member if it is one of a profile, or of a trace event's "data". */
void wk_v8_read_member(wk_v8_profile *profile, wk_cursor *json);

/* Moves all that `piece` has to `whole`, where it is placed by `time_ns`. */
void wk_v8_move_piece(wk_v8_profile *whole, wk_v8_profile *piece, int64_t time_ns);

/* The file's time at which the profile starts. */
int64_t wk_v8_start_ns(wk_import *import, const wk_v8_profile *profile);

/* In a trace that Wick wrote, "(idle)" fills the time without samples, and a span's line is on the
 * sample that ends it. */
void wk_v8_build(wk_import *import, wk_v8_profile *profile, uint32_t thread, bool written_by_wick);
