#include "command.h"
#include "serving.h"

const cli_command cli_serve_command = {
    .name = "serve",
    .usage = "[OPTIONS]",
    .summary = "serve with no target; clients attach over the protocol",
    .details = "Runs the daemon with no target. A client that has the ws:// URL lists processes\n"
               "with Wick.listProcesses and attaches with Wick.attach.",
    .syntax = {CLI_SAMPLING_OPTIONS | CLI_SERVER_OPTIONS | CLI_PAUSE_LIMIT, CLI_OPERANDS_FILES, 0,
               0},
    .run = cli_serve_live,
};
