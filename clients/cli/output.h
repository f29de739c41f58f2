/* The files that -o names, each with its format. */
#pragma once

#include "options.h"
#include "sink.h"
#include "tally.h"

typedef struct {
    const char *pattern; /* as given, with any %p */
    const wk_format *format;
    cli_destination *destination;
    bool written; /* in full, and where it was asked for */

    /* For record, while it writes this output batch by batch. */
    cli_sink *sink;
    wk_wick_writer *writer;
    bool failure_told;
} cli_output;

/* A GPtrArray of cli_output, one for each -o, or `default_name` if there is none. Each has a known
 * format and can be written. */
GPtrArray *cli_outputs_new(const cli_options *options, const char *default_name, GError **error);

/* Replaces %p. If the new name cannot be written, it says so and keeps the one that can. */
void cli_outputs_set_pid(GPtrArray *outputs, pid_t pid);

/* Writes the whole profile and sets `written`, or says why not. */
void cli_output_write(cli_output *output, const wk_profile *profile, wk_clock clock);

/* The same for a command with no loop. A signal waits until the file is in place, as it would leave
 * the temporary one behind. */
void cli_output_write_undisturbed(cli_output *output, const wk_profile *profile, wk_clock clock);

bool cli_outputs_all_hold_code(const GPtrArray *outputs, GError **error);
bool cli_outputs_any_holds_code(const GPtrArray *outputs);

/* Says which outputs were written, and what they hold. Returns whether all were. */
bool cli_outputs_tell(const GPtrArray *outputs, const cli_tally *tally, int64_t dropped);

bool cli_format_is(const wk_format *format, const char *extension);

/* Says so if a written output has only CPU time, of which the profile has next to none. */
void cli_outputs_hint_at_clock(const GPtrArray *outputs, const wk_profile *profile, wk_clock clock);
