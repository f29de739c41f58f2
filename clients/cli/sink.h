/* Bytes on their way to a destination. A sink remembers why a write failed, which a FILE does not,
 * and can carry a recording over to another disk without its writer noticing. */
#pragma once

#include <stdio.h>

#include "destination.h"

typedef struct {
    FILE *out;
    cli_destination *destination; /* the one given, or `rescue` */
    cli_destination *rescue;
    bool may_move;
    int rescue_attempt;
    int64_t written;
    GError *failure; /* the first; with a `rescue`, the bytes are safe all the same */
    bool lost;       /* some bytes went nowhere */
} cli_sink;

/* Begins the destination, which must outlive the sink. With `may_move`, a failure moves all that
 * was written to a rescue file, and the rest follows it there. */
cli_sink *cli_sink_new(cli_destination *destination, bool may_move);

/* The same, for bytes that have only a rescue file to go to. */
cli_sink *cli_sink_for_rescue(void);

/* Flushes, and commits the destination unless bytes were lost. */
void cli_sink_commit(cli_sink *sink);

/* Ends the destination. */
void cli_sink_free(cli_sink *sink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_sink, cli_sink_free)
