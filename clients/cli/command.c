#include "command.h"

const cli_command *const cli_commands[] = {
    &cli_record_command, &cli_dump_command,   &cli_attach_command,
    &cli_run_command,    &cli_serve_command,  &cli_view_command,
    &cli_report_command, &cli_types_command,  &cli_convert_command,
    &cli_diff_command,   &cli_code_command,   &cli_bench_command,
    &cli_trace_command,  &cli_lsp_command,    &cli_dap_command,
    &cli_relay_command,  &cli_doctor_command, NULL,
};
