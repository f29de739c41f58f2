#include "diff.h"

#include <string.h>

#include "client_page.h"
#include "command.h"
#include "input.h"
#include "sink.h"
#include "terminal.h"
#include "wick/html.h"

static bool is_html(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && g_ascii_strcasecmp(extension, ".html") == 0;
}

/* A job summary's file has no extension. */
static bool is_markdown(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    const char *extension = strrchr(name, '.');
    return !extension || g_ascii_strcasecmp(extension, ".md") == 0;
}

static cli_destination *open_output(const char *path, const cli_options *options, GError **error) {
    if (!is_html(path) && !is_markdown(path)) {
        wk_fail(error, WK_ERROR_INVALID,
                "cannot tell which form of diff to write to %s; end its name in .html or .md",
                path);
        return NULL;
    }
    g_autoptr(cli_destination) destination = cli_destination_new(path, error);
    if (destination && destination->is_stdout && options->given & CLI_JSON) {
        wk_fail(error, WK_ERROR_INVALID,
                "--json and -o %s both go to standard output; give -o a file", path);
        return NULL;
    }
    return g_steal_pointer(&destination);
}

static GPtrArray *open_outputs(const cli_options *options, GError **error) {
    g_autoptr(GPtrArray) opened =
        g_ptr_array_new_with_free_func((GDestroyNotify)cli_destination_free);
    for (guint i = 0; i < options->outputs->len; i++) {
        cli_destination *destination = open_output(options->outputs->pdata[i], options, error);
        if (!destination)
            return NULL;
        g_ptr_array_add(opened, destination);
    }
    return g_steal_pointer(&opened);
}

/* A job that stopped early looks faster than it is. NULL if the profile is of a whole, good run. */
static char *describe_flaw(const wk_profile *profile) {
    if (profile->cut_off)
        return g_strdup("was cut off");
    for (guint id = 0; id < profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(profile, id);
        if (process->exit_status > 0)
            return g_strdup_printf("is of a job that failed with status %d", process->exit_status);
    }
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);)
        if (each.weight.cpu_ns || each.weight.wall_ns)
            return NULL;
    return g_strdup("has no samples");
}

static wk_profile *read_side(const cli_options *options, int index, GError **error) {
    g_autoptr(wk_profile) profile = wk_profile_read(options->operands[index], error);
    if (profile && options->thread_glob) {
        g_autoptr(wk_profile) whole = profile;
        profile = cli_select_threads(whole, options->thread_glob, error);
    }
    g_autofree char *flaw = profile ? describe_flaw(profile) : NULL;
    if (flaw && options->given & CLI_FAIL_OVER) {
        wk_fail(error, WK_ERROR_INVALID,
                "%s %s, so it cannot pass or fail; record it again, or leave out --fail-over to "
                "see the changes",
                options->operands[index], flaw);
        return NULL;
    }
    if (flaw)
        cli_say("%s %s", options->operands[index], flaw);
    return g_steal_pointer(&profile);
}

/* The page opens on the clock that shows the first row. */
static wk_clock telling_clock(const wk_diff *diff) {
    bool waits =
        diff->functions->len &&
        g_array_index(diff->functions, wk_function_change, 0).measure == WK_MEASURE_WAITING;
    return waits ? WK_CLOCK_WALL : WK_CLOCK_CPU;
}

static bool write_output(const cli_comparison *compared, const char *path,
                         cli_destination *destination) {
    g_autoptr(cli_sink) sink = cli_sink_new(destination, false);
    wk_write_options page = {.clock = telling_clock(compared->diff),
                             .html_template = cli_client_page()};
    if (!sink->lost && is_html(path))
        wk_write_html_comparison(compared->old, compared->new, &page, sink->out);
    else if (!sink->lost)
        cli_diff_markdown(compared, sink->out);
    cli_sink_commit(sink);
    if (sink->failure)
        cli_say("%s", sink->failure->message);
    else if (!destination->is_stdout)
        cli_say("wrote %s", destination->name);
    return !sink->failure;
}

static int present(const cli_comparison *compared, const cli_options *options,
                   const GPtrArray *destinations) {
    bool all_written = true, stdout_is_taken = false;
    for (guint i = 0; i < destinations->len; i++) {
        cli_destination *destination = destinations->pdata[i];
        all_written &= write_output(compared, options->outputs->pdata[i], destination);
        stdout_is_taken |= destination->is_stdout;
    }
    if (options->given & CLI_JSON)
        cli_diff_json(compared);
    else if (!stdout_is_taken)
        cli_diff_text(compared);
    fflush(stdout); /* so that a log of both streams ends with the verdict */
    if (cli_diff_has_gate(compared->diff))
        cli_diff_say_verdict(compared);
    if (!all_written)
        return CLI_EXIT_ERROR;
    return compared->diff->verdict == WK_VERDICT_FAILED ? CLI_EXIT_CHECK_FAILED : 0;
}

static bool check_operands(const cli_options *options, GError **error) {
    if (options->operand_count < 2)
        return wk_fail(error, WK_ERROR_INVALID, "diff needs two files; write wick diff OLD NEW");
    return !g_str_equal(options->operands[0], "-") || !g_str_equal(options->operands[1], "-") ||
           wk_fail(error, WK_ERROR_INVALID, "only one file can be standard input; name the other");
}

static int diff(const cli_options *options, GError **error) {
    g_autoptr(GPtrArray) destinations =
        check_operands(options, error) ? open_outputs(options, error) : NULL;
    g_autoptr(wk_profile) old = destinations ? read_side(options, 0, error) : NULL;
    g_autoptr(wk_profile) new = old ? read_side(options, 1, error) : NULL;
    if (!new)
        return CLI_EXIT_ERROR;
    wk_diff_options rules = {.absolute = (options->given & CLI_ABSOLUTE) != 0,
                             .threshold =
                                 options->given & CLI_FAIL_OVER ? options->fail_over : INFINITY};
    if (rules.absolute && old->untimed != new->untimed) {
        wk_fail(error, WK_ERROR_INVALID,
                "%s has counts of samples and %s has times; leave out --absolute to compare shares",
                options->operands[new->untimed], options->operands[old->untimed]);
        return CLI_EXIT_ERROR;
    }
    g_autoptr(wk_diff) result = wk_diff_new(old, new, &rules);
    cli_comparison compared = {options->operands[0], options->operands[1], old, new, result};
    return present(&compared, options, destinations);
}

const cli_command cli_diff_command = {
    .name = "diff",
    .usage = "[OPTIONS] OLD NEW",
    .summary = "list what changed between two profiles; can fail a CI job",
    .details =
        "Lists the functions whose CPU time or waiting changed most. With --fail-over it\n"
        "exits 1 if one grew by more than that and by more than sampling noise explains.\n"
        "-o FILE.html writes a red and blue flame graph; -o FILE.md or -o - a Markdown table.",
    .syntax = {CLI_OUTPUT | CLI_JSON | CLI_THREAD | CLI_FAIL_OVER | CLI_ABSOLUTE,
               CLI_OPERANDS_FILES, 0, 2},
    .run = diff,
};
