#include "command.h"
#include "serving.h"

static int serve(const cli_options *options, GError **error) {
    g_autoptr(cli_loop) loop = cli_loop_new(error);
    if (!loop)
        return CLI_EXIT_ERROR;
    g_autoptr(cli_live) live = cli_live_new(loop, options, WK_WINDOW_LIVE);
    g_autoptr(cli_server) server =
        cli_server_new(loop, options, live->recording, live->engine, NULL, error);
    if (!server)
        return CLI_EXIT_ERROR;
    cli_live_start_types(live, options);
    cli_server_announce(server);
    cli_live_show_progress(live);
    cli_server_run(server);
    return 0;
}

const cli_command cli_serve_command = {
    .name = "serve",
    .usage = "[OPTIONS]",
    .summary = "serve with no target; clients attach over the protocol",
    .details = "Runs the daemon with no target. A client that has the ws:// URL lists processes\n"
               "with Wick.listProcesses and attaches with Wick.attach.",
    .syntax = {CLI_SAMPLING_OPTIONS | CLI_PORT, CLI_OPERANDS_FILES, 0, 0},
    .run = serve,
};
