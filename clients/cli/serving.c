#include "serving.h"

#include <malloc.h>

#include "client_page.h"
#include "command.h"
#include "terminal.h"
#include "wick/server.h"

enum {
    TRIMMING_PERIOD_MS = 10000
};

struct cli_server {
    cli_loop *loop;
    wk_server *server; /* NULL once closed */
    uint64_t duration_ms;
    char *view_token; /* NULL unless it is from a file */
    bool awaits_targets, can_debug;
    uv_timer_t *trimming;
};

/* Exports and departed targets leave holes in the heap, which malloc would keep for good. */
static void trim_heap(uv_timer_t *timer) {
    (void)timer;
    malloc_trim(0);
}

cli_server *cli_server_new(cli_loop *loop, const cli_options *options, wk_recording *recording,
                           wk_engine *engine, wk_file_access *source_root, GError **error) {
    g_autofree char *view_token = NULL;
    if (options->token_file) {
        view_token = wk_token_from_file(options->token_file, error);
        if (!view_token)
            return NULL;
    }
    wk_server_options settings = {.port = CLI_DEFAULT_PORT,
                                  .host = options->host,
                                  .view_token = view_token,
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
    *server = (cli_server){loop,
                           listening,
                           options->duration_ms,
                           g_steal_pointer(&view_token),
                           .awaits_targets = engine && !options->operand_count,
                           .can_debug = engine && !(options->given & CLI_NO_INJECT),
                           .trimming = cli_timer_new(loop, NULL)};
    uv_timer_start(server->trimming, trim_heap, TRIMMING_PERIOD_MS, TRIMMING_PERIOD_MS);
    return server;
}

static void note_closed(void *data) {
    cli_server *server = data;
    server->server = NULL;
    uv_stop(&server->loop->uv);
}

void cli_server_free(cli_server *server) {
    cli_timer_free(server->trimming);
    wk_server_close(server->server, note_closed, server);
    while (server->server)
        cli_loop_step(server->loop);
    g_free(server->view_token);
    g_free(server);
}

void cli_server_announce(const cli_server *server) {
    const wk_server_urls *urls = wk_server_get_urls(server->server);
    if (server->awaits_targets)
        fprintf(stderr, "Start page: %s\n", urls->start_page);
    if (urls->remote)
        fprintf(stderr, "Remote: %s\npprof: %s\n", urls->remote, urls->pprof);
    fprintf(stderr, "Client: %s\nDevTools: %s\n", urls->client, urls->devtools);
    if (server->can_debug)
        fprintf(stderr, "Debug in DevTools: %s\n", urls->debugger);
    fprintf(stderr, "Debugger listening on %s\n", urls->control);
    cli_loop_limit_time(server->loop, server->duration_ms);
}

void cli_server_run(const cli_server *server) {
    while (!server->loop->interrupted && !server->loop->expired)
        cli_loop_step(server->loop);
}

int cli_serve_live(const cli_options *options, GError **error) {
    g_autoptr(cli_loop) loop = cli_loop_new(error);
    if (!loop)
        return CLI_EXIT_ERROR;
    g_autoptr(cli_live) live = cli_live_new(loop, options, WK_WINDOW_LIVE);
    g_autoptr(cli_server) server =
        cli_server_new(loop, options, live->recording, live->engine, NULL, error);
    bool has_targets = options->pids->len > 0;
    if (!server || (has_targets && !cli_live_attach(live, options->pids, error)))
        return CLI_EXIT_ERROR;
    cli_live_start_types(live, options);
    cli_server_announce(server);
    cli_live_show_progress(live);
    while (!loop->interrupted && !loop->expired && !live->idle)
        cli_loop_step(loop);
    if (has_targets && live->idle)
        cli_say("the target has ended or been detached; serving what was recorded until Ctrl-C");
    cli_server_run(server);
    return 0;
}
