#include <errno.h>
#include <getopt.h>

#include "command.h"
#include "destination.h"
#include "terminal.h"
#include "trace_job.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/phrase.h"

static const cli_syntax CHECK_SYNTAX = {CLI_SOURCE | CLI_JUNIT, CLI_OPERANDS_JOB, 1,
                                        CLI_ANY_NUMBER};
static const cli_syntax RECORD_SYNTAX = {CLI_SOURCE | CLI_BREAK_LINE | CLI_OUTPUT, CLI_OPERANDS_JOB,
                                         1, CLI_ANY_NUMBER};

static wk_trace *read_trace(const char *path, GError **error) {
    g_autoptr(FILE) file = fopen(path, "re");
    g_autoptr(GString) text = g_string_new(NULL);
    char block[65536];
    while (file && !feof(file) && !ferror(file) && text->len <= WK_LONGEST_TRACE)
        g_string_append_len(text, block, (gssize)fread(block, 1, sizeof block, file));
    if (!file || ferror(file))
        wk_fail_errno(error, errno, "cannot read the trace %s", path);
    else if (text->len > WK_LONGEST_TRACE)
        wk_fail(error, WK_ERROR_INVALID, "%s is longer than the %d MiB that a trace may be", path,
                WK_LONGEST_TRACE >> 20);
    return *error ? NULL : wk_trace_parse(path, text->str, text->len, error);
}

static bool write_text(cli_destination *destination, const GString *text, GError **error) {
    if (!cli_destination_begin(destination, error))
        return false;
    if (dprintf(destination->descriptor, "%s", text->str) < 0)
        return cli_destination_fail(destination, errno, error);
    return cli_destination_commit(destination, error);
}

static void print_report(const wk_trace_report *report, const char *path) {
    for (guint i = 0; i < report->cases->len; i++) {
        const GPtrArray *mismatches = g_array_index(report->cases, wk_trace_case, i).mismatches;
        for (guint j = 0; j < mismatches->len; j++)
            cli_say("%s:%s", path, (const char *)mismatches->pdata[j]);
    }
    cli_say("%s %s: %u of %s and %u of %s hold", path, report->holds ? "passes" : "fails",
            report->stops_held, wk_count_phrase(report->stops, "stop").text, report->members_held,
            wk_count_phrase(report->members, "member").text);
}

static int check(const char *path, const cli_options *options, GError **error) {
    g_autoptr(wk_trace) trace = read_trace(path, error);
    g_autoptr(cli_destination) junit =
        trace && options->junit ? cli_destination_new(options->junit, error) : NULL;
    if (*error)
        return CLI_EXIT_ERROR;
    int64_t start_ns = wk_now_ns();
    g_autoptr(cli_trace_job) job = cli_trace_job_start(options, junit && junit->is_stdout, error);
    g_autoptr(wk_trace_report) report = job ? wk_trace_check(job->run, trace, error) : NULL;
    if (job && job->loop->interrupted) {
        g_clear_error(error);
        wk_fail(error, WK_ERROR_FAILED, "interrupted before %s was checked", path);
    }
    if (!report || *error)
        return CLI_EXIT_ERROR;
    print_report(report, path);
    g_autoptr(GString) xml =
        wk_trace_report_junit(report, path, (double)(wk_now_ns() - start_ns) / WK_SECOND);
    if (junit && !write_text(junit, xml, error))
        return CLI_EXIT_ERROR;
    return report->holds ? 0 : CLI_EXIT_CHECK_FAILED;
}

static int record(const cli_options *options, GError **error) {
    if (!options->break_lines->len || options->outputs->len != 1) {
        wk_fail(error, WK_ERROR_INVALID,
                "trace record needs a --break LINE and one -o TRACE; see `wick trace --help`");
        return CLI_EXIT_ERROR;
    }
    g_autoptr(cli_destination) output = cli_destination_new(options->outputs->pdata[0], error);
    g_autoptr(cli_trace_job) job =
        output ? cli_trace_job_start(options, output->is_stdout, error) : NULL;
    g_autoptr(wk_trace) trace = job ? wk_trace_record(job->run, options->break_lines, error) : NULL;
    if (!trace)
        return CLI_EXIT_ERROR;
    if (job->loop->interrupted)
        wk_trace_cut_short(trace);
    g_autoptr(GString) text = wk_trace_text(trace);
    if (!text->len)
        wk_fail(error, WK_ERROR_INVALID,
                "the program never stopped, so no trace was written; choose lines that run, or "
                "name their file with --source");
    if (*error || !write_text(output, text, error))
        return CLI_EXIT_ERROR;
    cli_say("wrote %s", output->name);
    return 0;
}

/* `words` ends with NULL. */
static bool parse(const cli_syntax *syntax, GPtrArray *words, cli_options *options,
                  GError **error) {
    optind = 0;
    return cli_parse_options(syntax, (int)words->len - 1, (char **)words->pdata, options, error);
}

/* Takes the trace out of the words, since options may come on either side of it. */
static const char *take_trace_path(GPtrArray *words, GError **error) {
    cli_syntax syntax = CHECK_SYNTAX;
    syntax.least_operands = 0;
    g_auto(cli_options) before = {0};
    if (!parse(&syntax, words, &before, error) || before.given & CLI_HELP)
        return NULL;
    if (before.operand_count && !g_str_equal(before.operands[-1], "--"))
        return g_ptr_array_steal_index(words, before.operands - (char **)words->pdata);
    wk_fail(error, WK_ERROR_INVALID,
            "trace check needs a trace before its --; see `wick trace --help`");
    return NULL;
}

static int run(const cli_options *outer, GError **error) {
    const char *verb = outer->operand_count ? outer->operands[0] : "";
    bool checks = g_str_equal(verb, "check");
    if (outer->given || (!checks && !g_str_equal(verb, "record"))) {
        wk_fail(error, WK_ERROR_INVALID,
                "trace needs `check` or `record` as its first word; see `wick trace --help`");
        return CLI_EXIT_ERROR;
    }
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_ptr_array_add(words, checks ? "trace check" : "trace record");
    for (int i = 1; i <= outer->operand_count; i++)
        g_ptr_array_add(words, outer->operands[i]);
    const char *path = checks ? take_trace_path(words, error) : NULL;
    if (*error)
        return CLI_EXIT_ERROR;
    g_auto(cli_options) options = {0};
    if (!parse(checks ? &CHECK_SYNTAX : &RECORD_SYNTAX, words, &options, error))
        return CLI_EXIT_ERROR;
    if (!(options.given & CLI_HELP))
        return checks ? check(path, &options, error) : record(&options, error);
    printf("Usage: wick trace %s\n\n%s\n\n", cli_trace_command.usage, cli_trace_command.details);
    cli_print_option_help(checks ? &CHECK_SYNTAX : &RECORD_SYNTAX, stdout);
    return 0;
}

const cli_command cli_trace_command = {
    .name = "trace",
    .usage = "check TRACE [OPTIONS] -- COMMAND [ARGUMENT]...\n"
             "       wick trace record --break LINE... -o TRACE [OPTIONS] -- COMMAND [ARGUMENT]...",
    .summary = "check a program against a debugger trace, or record one",
    .details =
        "A trace lists where a debugger must stop and what it must show there. `check` exits\n"
        "with 1 if the program differs from it, and with 2 if the trace is malformed.",
    .syntax = {CLI_SOURCE | CLI_JUNIT | CLI_BREAK_LINE | CLI_OUTPUT, CLI_OPERANDS_JOB, 0,
               CLI_ANY_NUMBER},
    .run = run,
};
