#include "view.h"

#include "command.h"
#include "input.h"
#include "serving.h"

static wk_recording *as_recording(const wk_profile *profile) {
    wk_recording *recording = wk_recording_new(profile->origin_unix_us, WK_WINDOW_ALL);
    g_autoptr(wk_feed) feed = wk_feed_new(recording);
    wk_feed_append(feed, profile);
    wk_recording_flush(recording);
    return recording;
}

int cli_serve_saved(wk_profile *profile, const cli_options *options, GError **error) {
    g_autoptr(wk_recording) recording = as_recording(profile);
    wk_batch_unref(profile);
    g_autoptr(wk_file_access) sources = NULL;
    if (options->source_root) {
        sources = wk_file_access_for_directory(options->source_root, error);
        if (!sources)
            return CLI_EXIT_ERROR;
    }
    g_autoptr(cli_loop) loop = cli_loop_new(error);
    if (!loop)
        return CLI_EXIT_ERROR;
    g_autoptr(cli_server) server = cli_server_new(loop, options, recording, NULL, sources, error);
    if (!server)
        return CLI_EXIT_ERROR;
    cli_server_announce(server);
    cli_server_run(server);
    return 0;
}

static int view(const cli_options *options, GError **error) {
    wk_profile *profile = cli_read_any_input(options, error);
    return profile ? cli_serve_saved(profile, options, error) : CLI_EXIT_ERROR;
}

const cli_command cli_view_command = {
    .name = "view",
    .usage = "[OPTIONS] FILE...",
    .summary = "serve saved profiles, to a browser and to DevTools",
    .details = "Serves saved profiles until Ctrl-C. Several files merge; - is standard input.",
    .syntax = {CLI_SERVER_OPTIONS | CLI_DURATION | CLI_THREAD | CLI_CLOCK | CLI_SOURCE_ROOT,
               CLI_OPERANDS_FILES, 1, CLI_ANY_NUMBER},
    .run = view,
};
