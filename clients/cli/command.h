/* A command is one file, which defines a cli_command, and one row in the table in command.c.
 * The help, the man page and the shells' completion all come from that table. */
#pragma once

#include "options.h"

enum {
    CLI_EXIT_CHECK_FAILED = 1,
    CLI_EXIT_ERROR = 2,
    /* The numbers of env and timeout, which keep clear of the job's own. */
    CLI_EXIT_ERROR_WITH_JOB = 125,
    CLI_EXIT_CANNOT_RUN = 126,
    CLI_EXIT_NOT_FOUND = 127,
    /* Plus a signal's number: Wick ends by that signal, as its job did. */
    CLI_EXIT_BY_SIGNAL = 256,
};

typedef struct {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const char *details;
    cli_syntax syntax;
    int error_status_with_job; /* 0 for CLI_EXIT_ERROR */

    /* Returns the exit status. If it sets `error`, that is printed, and a status of 0 or
     * CLI_EXIT_ERROR becomes the command's status for errors. */
    int (*run)(const cli_options *options, GError **error);
} cli_command;

extern const cli_command cli_attach_command, cli_run_command, cli_serve_command, cli_record_command,
    cli_dump_command, cli_view_command, cli_report_command, cli_types_command, cli_convert_command,
    cli_diff_command, cli_code_command, cli_bench_command, cli_trace_command, cli_lsp_command,
    cli_dap_command, cli_relay_command, cli_doctor_command;

/* Ends with NULL. */
extern const cli_command *const cli_commands[];
