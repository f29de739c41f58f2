#include "dump.h"

#include "command.h"
#include "terminal.h"

static int dump(const cli_options *options, GError **error) {
    wk_dump_options wanted = {.engine = cli_engine_options(options),
                              .with_locals = (options->given & CLI_LOCALS) != 0};
    g_autoptr(wk_stack_dump) found =
        wk_take_dump((const pid_t *)options->pids->data, options->pids->len, &wanted, error);
    if (!found)
        return CLI_EXIT_ERROR;
    if (!found->threads->len && options->thread_glob) {
        wk_fail(error, WK_ERROR_NOT_FOUND,
                "no thread's name matches '%s'; leave out --thread to see them all",
                options->thread_glob);
        return CLI_EXIT_ERROR;
    }
    for (guint i = 0; i < found->profile->notices->len; i++)
        cli_say("%s", (const char *)found->profile->notices->pdata[i]);
    if (options->given & CLI_JSON)
        cli_print_dump_json(found);
    else
        cli_print_dump_text(found);
    return 0;
}

const cli_command cli_dump_command = {
    .name = "dump",
    .usage = "[OPTIONS] PID...",
    .summary = "print every thread's stack and state now",
    .details = "Prints every thread's state and stack, innermost call first, without stopping the\n"
               "processes or their children. Equal stacks are grouped, and odd ones come first.",
    .syntax = {CLI_TARGET_OPTIONS | CLI_LOCALS | CLI_JSON, CLI_OPERANDS_PIDS, 1, CLI_ANY_NUMBER},
    .run = dump,
};
