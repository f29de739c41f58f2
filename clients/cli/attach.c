#include "command.h"
#include "serving.h"

const cli_command cli_attach_command = {
    .name = "attach",
    .usage = "[OPTIONS] PID...",
    .summary = "serve running processes live, to a browser and to DevTools",
    .details = "Samples running processes and serves them live. Open the Client URL in a browser,\n"
               "or the DevTools URL in Chrome. Ctrl-C detaches, and the processes run on.",
    .syntax = {CLI_SAMPLING_OPTIONS | CLI_SERVER_OPTIONS | CLI_PAUSE_LIMIT, CLI_OPERANDS_PIDS, 1,
               CLI_ANY_NUMBER},
    .run = cli_serve_live,
};
