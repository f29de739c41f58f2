#include <errno.h>
#include <unistd.h>

#include "../editor/connection.h"
#include "../editor/lsp/server.h"
#include "command.h"
#include "loop.h"

enum {
    ATTACH_OPTIONS = CLI_RATE | CLI_THREAD | CLI_NATIVE | CLI_NO_CHILDREN | CLI_NO_INJECT
};

static bool check_source(const cli_options *options, GError **error) {
    const char *source = options->operand_count ? options->operands[0] : NULL;
    if (source && options->pids->len)
        return wk_fail(error, WK_ERROR_INVALID, "give either a URL, a file or -p PID");
    if (options->given & ATTACH_OPTIONS && !options->pids->len)
        return wk_fail(error, WK_ERROR_INVALID,
                       "only a process that lsp samples itself takes such options; add -p PID");
    if (!source || editor_is_url(source))
        return true;
    if (g_str_equal(source, "-"))
        return wk_fail(error, WK_ERROR_INVALID, "standard input is the editor's; give a file");
    if (options->given & CLI_TYPES)
        return wk_fail(error, WK_ERROR_INVALID,
                       "a file has the types that it was recorded with; leave out --types");
    return access(source, R_OK) == 0 || wk_fail_errno(error, errno, "cannot read %s", source);
}

static void add_option(GPtrArray *words, const cli_options *options, cli_option bit, char *word) {
    if (options->given & bit)
        g_ptr_array_add(words, word);
    else
        g_free(word);
}

/* The words for `wick attach`, ending with NULL. */
static GPtrArray *attach_words(const cli_options *options) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup(cli_attach_command.name));
    add_option(words, options, CLI_RATE, g_strdup_printf("--rate=%u", options->rate_hz));
    add_option(words, options, CLI_THREAD, g_strconcat("--thread=", options->thread_glob, NULL));
    add_option(words, options, CLI_NATIVE, g_strdup("--native"));
    add_option(words, options, CLI_NO_CHILDREN, g_strdup("--no-children"));
    add_option(words, options, CLI_NO_INJECT, g_strdup("--no-inject"));
    for (guint i = 0; i < options->pids->len; i++)
        g_ptr_array_add(words, g_strdup_printf("%d", g_array_index(options->pids, pid_t, i)));
    g_ptr_array_add(words, NULL);
    return words;
}

static json_t *types_parameters(const cli_options *options) {
    if (!(options->given & CLI_TYPES))
        return NULL;
    json_t *packages = json_array();
    for (char **package = (char **)options->includes->pdata; *package; package++)
        json_array_append_new(packages, json_string(*package));
    return json_pack("{sb sb so}", "everyCall", options->all_types, "inspectInternal",
                     (options->given & CLI_INTERNAL) != 0, "include", packages);
}

static int lsp(const cli_options *options, GError **error) {
    g_autoptr(cli_loop) loop = check_source(options, error) ? cli_loop_new(error) : NULL;
    if (!loop)
        return CLI_EXIT_ERROR;
    g_autoptr(GPtrArray) words = attach_words(options);
    json_auto_t *types = types_parameters(options);
    lsp_command_line command_line = {
        .source = options->operand_count ? options->operands[0] : NULL,
        .arguments = options->pids->len ? (const char *const *)words->pdata : NULL,
        .clock = options->given & CLI_CLOCK ? wk_clock_name(options->clock) : NULL,
        .types = types};
    g_autoptr(lsp_server) server = lsp_server_new(&loop->uv, &command_line);
    while (!loop->interrupted && lsp_server_exit_status(server) < 0)
        cli_loop_step(loop);
    return MAX(lsp_server_exit_status(server), 0);
}

const cli_command cli_lsp_command = {
    .name = "lsp",
    .usage = "[OPTIONS] [URL | FILE | -p PID]",
    .summary = "show times and types in an editor, as a language server",
    .details = "Speaks the Language Server Protocol on standard input and output, for an editor\n"
               "to start. It reads a daemon's ws:// URL, a saved profile or a running process;\n"
               "with none of them, the wick.html of the workspace.",
    .syntax = {ATTACH_OPTIONS | CLI_TYPES_OPTIONS | CLI_PID | CLI_CLOCK, CLI_OPERANDS_FILES, 0, 1},
    .run = lsp,
};
