#include "report.h"
#include "command.h"
#include "input.h"

static int report(const cli_options *options, GError **error) {
    g_autoptr(wk_profile) profile = cli_read_input(options, error);
    if (!profile)
        return CLI_EXIT_ERROR;
    g_autoptr(wk_summary) summary = wk_summarize(profile, options->clock);
    if (options->given & CLI_JSON)
        cli_report_json(profile, summary);
    else
        cli_report_text(profile, summary);
    return 0;
}

const cli_command cli_report_command = {
    .name = "report",
    .usage = "[OPTIONS] FILE...",
    .summary = "print a saved profile's hottest functions",
    .details = "Prints the hottest functions, overall and for each thread, with the time spent in\n"
               "each state. --json lists every function and thread. Several files merge; - is\n"
               "standard input.",
    .syntax = {CLI_JSON | CLI_THREAD | CLI_CLOCK, CLI_OPERANDS_FILES, 1, CLI_ANY_NUMBER},
    .run = report,
};
