/* How many samples, threads and tasks a recording has, counted batch by batch. */
#pragma once

#include "wick/profile.h"

typedef struct cli_tally cli_tally;

cli_tally *cli_tally_new(void);
void cli_tally_free(cli_tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_tally, cli_tally_free)

/* Takes a whole profile, or a recording's batches in order from its first. */
void cli_tally_add(cli_tally *tally, const wk_batch *batch);

/* Those of the rows that totals cover; see wk_totalled_threads. */
int64_t cli_tally_samples(const cli_tally *tally);

/* "12,000 samples of 3 threads", with " (with 40 tasks)" if totals leave some out. */
char *cli_tally_text(const cli_tally *tally);
