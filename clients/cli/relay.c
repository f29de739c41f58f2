#include "../editor/relay.h"
#include "command.h"
#include "loop.h"

static int relay(const cli_options *options, GError **error) {
    g_autoptr(cli_loop) loop = cli_loop_new(error);
    if (!loop)
        return CLI_EXIT_ERROR;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, cli_serve_command.name);
    g_strv_builder_addv(builder, (const char **)options->operands);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(editor_relay) self = editor_relay_new(&loop->uv, (const char *const *)words, error);
    while (self && !loop->interrupted && !editor_relay_has_ended(self, error))
        cli_loop_step(loop);
    return *error ? CLI_EXIT_ERROR : 0;
}

const cli_command cli_relay_command = {
    .name = "relay",
    .usage = "[-- OPTIONS OF SERVE]",
    .summary = "serve the protocol on standard input and output, for an editor",
    .details = "Runs `wick serve` and carries its protocol on standard input and output, each\n"
               "message after a Content-Length header. It works through ssh or kubectl exec with\n"
               "no forwarded port, and detaches when its input ends.",
    .syntax = {0, CLI_OPERANDS_FILES, 0, CLI_ANY_NUMBER},
    .run = relay,
};
