/* What attach, run, serve and view share: the server, and the lines that say where it is. */
#pragma once

#include "live.h"

enum {
    CLI_SERVER_OPTIONS = CLI_PORT | CLI_HOST | CLI_TOKEN_FILE
};

typedef struct cli_server cli_server;

/* `engine` is NULL for saved profiles, and `source_root` is only for those. Free the server before
 * what it serves. */
cli_server *cli_server_new(cli_loop *loop, const cli_options *options, wk_recording *recording,
                           wk_engine *engine, wk_file_access *source_root, GError **error);
void cli_server_free(cli_server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_server, cli_server_free)

/* Prints the URLs, which scripts take as the sign that Wick is ready, and starts --duration. */
void cli_server_announce(const cli_server *server);

/* Until a signal or the end of --duration. */
void cli_server_run(const cli_server *server);

/* All of attach and serve, which differ only in having pids. Returns the exit status. */
int cli_serve_live(const cli_options *options, GError **error);
