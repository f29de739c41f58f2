#include "command.h"
#include "serving.h"
#include "terminal.h"

static int attach(const cli_options *options, GError **error) {
    g_autoptr(cli_loop) loop = cli_loop_new(error);
    if (!loop)
        return CLI_EXIT_ERROR;
    g_autoptr(cli_live) live = cli_live_new(loop, options, WK_WINDOW_LIVE);
    g_autoptr(cli_server) server =
        cli_server_new(loop, options, live->recording, live->engine, NULL, error);
    if (!server || !cli_live_attach(live, options->pids, error))
        return CLI_EXIT_ERROR;
    cli_live_start_types(live, options);
    cli_server_announce(server);
    cli_live_show_progress(live);
    while (!loop->interrupted && !loop->expired && !live->idle)
        cli_loop_step(loop);
    if (live->idle)
        cli_say("the target has ended or been detached; serving what was recorded until Ctrl-C");
    cli_server_run(server);
    return 0;
}

const cli_command cli_attach_command = {
    .name = "attach",
    .usage = "[OPTIONS] PID...",
    .summary = "serve running processes live, to a browser and to DevTools",
    .details = "Samples running processes and serves them live. Open the Client URL in a browser,\n"
               "or the DevTools URL in Chrome. Ctrl-C detaches, and the processes run on.",
    .syntax = {CLI_SAMPLING_OPTIONS | CLI_PORT, CLI_OPERANDS_PIDS, 1, CLI_ANY_NUMBER},
    .run = attach,
};
