#include "serving.h"

#include "client_page.h"
#include "terminal.h"
#include "wick/server.h"

struct cli_server {
    cli_loop *loop;
    wk_server *server; /* NULL once closed */
    uint64_t duration_ms;
};

cli_server *cli_server_new(cli_loop *loop, const cli_options *options, wk_recording *recording,
                           wk_engine *engine, wk_file_access *source_root, GError **error) {
    wk_server_options settings = {.port = CLI_DEFAULT_PORT,
                                  .clock = options->clock,
                                  .client_html = cli_client_page(),
                                  .types = cli_types_options(options),
                                  .dumps = cli_engine_options(options),
                                  .recording = recording,
                                  .engine = engine,
                                  .source_root = source_root};
    wk_server *listening =
        options->given & CLI_PORT ? NULL : wk_server_new(&loop->uv, &settings, NULL);
    if (!listening) {
        settings.port = options->port; /* 0 unless it was given */
        listening = wk_server_new(&loop->uv, &settings, error);
    }
    if (!listening)
        return NULL;
    cli_server *server = g_new(cli_server, 1);
    *server = (cli_server){loop, listening, options->duration_ms};
    return server;
}

static void note_closed(void *data) {
    cli_server *server = data;
    server->server = NULL;
    uv_stop(&server->loop->uv);
}

void cli_server_free(cli_server *server) {
    wk_server_close(server->server, note_closed, server);
    while (server->server)
        cli_loop_step(server->loop);
    g_free(server);
}

void cli_server_announce(const cli_server *server) {
    fprintf(stderr, "Client: %s\nDevTools: %s\nDebugger listening on %s\n",
            wk_server_client_url(server->server), wk_server_devtools_url(server->server),
            wk_server_control_url(server->server));
    cli_loop_limit_time(server->loop, server->duration_ms);
}

void cli_server_run(const cli_server *server) {
    while (!server->loop->interrupted && !server->loop->expired)
        cli_loop_step(server->loop);
}
