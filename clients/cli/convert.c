#include "command.h"
#include "input.h"
#include "output.h"
#include "sources.h"
#include "terminal.h"
#include "wick/attachments.h"

static int convert(const cli_options *options, GError **error) {
    if (!options->outputs->len) {
        wk_fail(error, WK_ERROR_INVALID, "convert needs a file to write; add -o FILE");
        return CLI_EXIT_ERROR;
    }
    g_autoptr(GPtrArray) outputs = cli_outputs_new(options, NULL, error);
    g_autoptr(wk_profile) input = outputs ? cli_read_any_input(options, error) : NULL;
    g_autoptr(wk_profile) profile =
        input ? cli_with_sources_asked_for(input, options, error) : NULL;
    if (!profile ||
        (wk_profile_is_only_code(profile) && !cli_outputs_all_hold_code(outputs, error)))
        return CLI_EXIT_ERROR;
    if (wk_profile_has_code(profile) && cli_outputs_any_holds_code(outputs))
        cli_say("keeping the input's code views, which hold the source of their functions");
    cli_outputs_set_pid(outputs, profile->processes->len ? wk_profile_process(profile, 0)->pid : 0);
    for (guint i = 0; i < outputs->len; i++)
        cli_output_write_undisturbed(outputs->pdata[i], profile, options->clock);
    cli_outputs_hint_at_clock(outputs, profile, options->clock);

    g_autoptr(cli_tally) tally = cli_tally_new();
    cli_tally_add(tally, profile);
    int64_t dropped = wk_batch_gap_count(profile, WK_GAP_DROPPED);
    return cli_outputs_tell(outputs, tally, dropped) ? 0 : CLI_EXIT_ERROR;
}

const cli_command cli_convert_command = {
    .name = "convert",
    .usage = "[OPTIONS] FILE... -o FILE",
    .summary = "write saved profiles in another format; several merge",
    .details = "Writes saved profiles in the format of the output's extension. Several inputs\n"
               "merge, each keeping its own processes; - is standard input.",
    .syntax = {CLI_OUTPUT | CLI_FORMAT | CLI_THREAD | CLI_CLOCK | CLI_SOURCES | CLI_SOURCE_ROOT,
               CLI_OPERANDS_FILES, 1, CLI_ANY_NUMBER},
    .run = convert,
};
