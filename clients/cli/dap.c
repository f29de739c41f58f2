#include "../editor/connection.h"
#include "../editor/dap/adapter.h"
#include "command.h"
#include "loop.h"

static int dap(const cli_options *options, GError **error) {
    const char *url = options->operand_count ? options->operands[0] : NULL;
    if (url && !editor_is_url(url)) {
        wk_fail(error, WK_ERROR_INVALID,
                "dap takes only a ws:// URL; a pid or command goes in the editor's configuration");
        return CLI_EXIT_ERROR;
    }
    cli_loop *loop = cli_loop_new(error);
    if (!loop)
        return CLI_EXIT_ERROR;
    dap_adapter *adapter = dap_adapter_new(&loop->uv, url);
    while (!dap_adapter_has_left(adapter)) {
        cli_loop_step(loop);
        if (loop->interrupted)
            dap_adapter_leave(adapter);
    }
    dap_adapter_close(adapter);
    cli_loop_free(loop);
    dap_adapter_free(adapter);
    return 0;
}

const cli_command cli_dap_command = {
    .name = "dap",
    .usage = "[URL]",
    .summary = "debug a job from an editor, as a debug adapter",
    .details = "Speaks the Debug Adapter Protocol on standard input and output, for an editor to\n"
               "start. The editor launches a command or attaches to a pid. With a daemon's\n"
               "ws:// control URL, it attaches through that daemon.",
    .syntax = {0, CLI_OPERANDS_FILES, 0, 1},
    .run = dap,
};
