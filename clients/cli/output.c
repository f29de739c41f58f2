#include "output.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "client_page.h"
#include "terminal.h"
#include "wick/summary.h"

bool cli_format_is(const wk_format *format, const char *extension) {
    return g_str_equal(format->extension, extension);
}

static void free_output(void *data) {
    cli_output *output = data;
    g_clear_pointer(&output->destination, cli_destination_free);
    g_free(output);
}

static char *name_with_pid(const char *pattern, pid_t pid) {
    g_autofree char *number = g_strdup_printf("%d", pid);
    GString *name = g_string_new(pattern);
    g_string_replace(name, "%p", number, 0);
    return g_string_free(name, false);
}

static bool add_output(GPtrArray *outputs, const char *pattern, const cli_options *options,
                       GError **error) {
    cli_output *output = g_new0(cli_output, 1);
    g_ptr_array_add(outputs, output);
    output->pattern = pattern;
    if (!options->format && g_str_equal(pattern, "-"))
        return wk_fail(error, WK_ERROR_INVALID,
                       "-o - has no extension to pick a format; add one, as in --format folded");
    output->format = options->format ? options->format : wk_format_for_path(pattern, error);
    if (!output->format)
        return false;
    /* A job has no pid yet, so its name is tried as it stands. */
    g_autofree char *name = options->pids->len
                                ? name_with_pid(pattern, g_array_index(options->pids, pid_t, 0))
                                : g_strdup(pattern);
    output->destination = cli_destination_new(name, error);
    if (!output->destination)
        return false;
    if (cli_format_is(output->format, ".wick") && isatty(output->destination->descriptor))
        return wk_fail(error, WK_ERROR_INVALID,
                       "will not write compressed data to a terminal; redirect it or name a file");
    return true;
}

static guint count_holding_text(const GPtrArray *outputs) {
    guint count = 0;
    for (guint i = 0; i < outputs->len; i++) {
        const wk_format *format = ((const cli_output *)outputs->pdata[i])->format;
        count += cli_format_is(format, ".html") || cli_format_is(format, ".wick");
    }
    return count;
}

bool cli_outputs_any_holds_code(const GPtrArray *outputs) {
    return count_holding_text(outputs) > 0;
}

bool cli_outputs_all_hold_code(const GPtrArray *outputs, GError **error) {
    return count_holding_text(outputs) == outputs->len ||
           wk_fail(error, WK_ERROR_INVALID,
                   "only .html and .wick files hold code views; name such a file after -o");
}

GPtrArray *cli_outputs_new(const cli_options *options, const char *default_name, GError **error) {
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func(free_output);
    if (!options->outputs->len && !add_output(outputs, default_name, options, error))
        return NULL;
    for (guint i = 0; i < options->outputs->len; i++)
        if (!add_output(outputs, options->outputs->pdata[i], options, error))
            return NULL;
    if (options->given & (CLI_SOURCES | CLI_CODE) && !count_holding_text(outputs)) {
        const char *what = options->given & CLI_SOURCES ? "sources" : "code";
        wk_fail(error, WK_ERROR_INVALID,
                "only .html and .wick files hold %s; add such an -o, or leave out --%s", what,
                what);
        return NULL;
    }
    return g_steal_pointer(&outputs);
}

void cli_outputs_set_pid(GPtrArray *outputs, pid_t pid) {
    for (guint i = 0; i < outputs->len; i++) {
        cli_output *output = outputs->pdata[i];
        if (!strstr(output->pattern, "%p"))
            continue;
        g_autofree char *name = name_with_pid(output->pattern, pid);
        g_autoptr(GError) error = NULL;
        cli_destination *destination = cli_destination_new(name, &error);
        if (!destination) {
            cli_say("%s; using %s", error->message, output->pattern);
            continue;
        }
        cli_destination_free(output->destination);
        output->destination = destination;
    }
}

void cli_output_write(cli_output *output, const wk_profile *profile, wk_clock clock) {
    g_autoptr(cli_sink) sink = cli_sink_new(output->destination, false);
    if (!sink->lost)
        output->format->write(profile, &(wk_write_options){clock, cli_client_page()}, sink->out);
    cli_sink_commit(sink);
    output->written = !sink->failure;
    if (sink->failure)
        cli_say("%s", sink->failure->message);
}

void cli_output_write_undisturbed(cli_output *output, const wk_profile *profile, wk_clock clock) {
    sigset_t held, before;
    sigemptyset(&held);
    if (output->destination->path)
        sigfillset(&held);
    sigprocmask(SIG_BLOCK, &held, &before);
    cli_output_write(output, profile, clock);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

bool cli_outputs_tell(const GPtrArray *outputs, const cli_tally *tally, int64_t dropped) {
    g_autoptr(GString) names = g_string_new(NULL);
    guint written = 0;
    for (guint i = 0; i < outputs->len; i++) {
        const cli_output *output = outputs->pdata[i];
        if (output->written)
            g_string_append_printf(names, "%s%s", written++ ? ", " : "", output->destination->name);
    }
    g_autofree char *held = cli_tally_text(tally);
    if (written)
        cli_say("wrote %s: %s, %" PRId64 " dropped", names->str, held, dropped);
    return written == outputs->len;
}

/* Its CPU time is under a twentieth of the time for which its longest thread was seen. */
static bool only_waited(const wk_profile *profile) {
    g_autofree int64_t *wall_ns = g_new0(int64_t, profile->threads->len);
    g_autofree bool *totalled = wk_totalled_threads(profile);
    int64_t cpu_ns = 0, longest_ns = 0;
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);) {
        cpu_ns += totalled[each.weight.thread] ? each.weight.cpu_ns : 0;
        wall_ns[each.weight.thread] += each.weight.wall_ns;
        longest_ns = MAX(longest_ns, wall_ns[each.weight.thread]);
    }
    return cpu_ns < longest_ns / 20;
}

void cli_outputs_hint_at_clock(const GPtrArray *outputs, const wk_profile *profile,
                               wk_clock clock) {
    for (guint i = 0; clock == WK_CLOCK_CPU && i < outputs->len; i++) {
        const cli_output *output = outputs->pdata[i];
        if (!output->written || cli_format_is(output->format, ".wick") ||
            cli_format_is(output->format, ".html"))
            continue;
        if (only_waited(profile))
            cli_say("the job did little but wait, and %s has only CPU time; add --clock wall to "
                    "see where it waited",
                    output->destination->name);
        return;
    }
}
