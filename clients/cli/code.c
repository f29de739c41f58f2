#include <string.h>

#include "command.h"
#include "output.h"
#include "serving.h"
#include "terminal.h"
#include "view.h"
#include "wick/code_store.h"
#include "wick/phrase.h"

#define EXPECTED                                                                                   \
    "expected a turbo-NAME.json file from `node --trace-turbo`, or a recording from `wick record " \
    "--code NAME`"

/* A reader's own advice, which ends its message, is about profiles. */
static void say_what_was_expected(GError *error) {
    const char *advice = g_strrstr(error->message, "; ");
    if (error->code != WK_ERROR_INVALID || !advice)
        return;
    g_autofree char *message = error->message;
    error->message = g_strdup_printf("%.*s; " EXPECTED, (int)(advice - message), message);
}

/* A profile with nothing but the files' views, on the first of which the client opens. */
static wk_profile *read_views(const cli_options *options, GError **error) {
    g_autoptr(wk_recording) views = wk_recording_new(0, WK_WINDOW_ALL);
    for (char **path = options->operands; *path; path++) {
        g_autoptr(wk_profile) profile = wk_profile_read(*path, error);
        if (!profile) {
            say_what_was_expected(*error);
            return NULL;
        }
        if (!wk_profile_has_code(profile)) {
            wk_fail(error, WK_ERROR_INVALID, "%s is a profile with no code views; " EXPECTED,
                    *path);
            return NULL;
        }
        for (guint i = 0; !profile->threads->len && i < profile->notices->len; i++)
            cli_say("%s: %s", *path, (const char *)profile->notices->pdata[i]);
        const wk_attachment_row *rows = (const wk_attachment_row *)profile->attachments->data;
        for (guint i = 0; i < profile->attachments->len; i++)
            if (wk_attachment_is_code(&rows[i]))
                wk_recording_add_attachment(views, &rows[i]);
    }
    return wk_recording_snapshot(views);
}

/* The first view, with the others as one more member. */
static bool print_json(const wk_profile *profile, const GArray *views, GError **error) {
    for (guint i = 0; i < views->len; i++) {
        g_autofree char *text =
            wk_load_stored_code(profile, &g_array_index(views, wk_stored_code, i), error);
        if (!text)
            return false;
        fputs(i == 0 ? "" : i == 1 ? ",\"others\":[" : ",", stdout);
        fwrite(text, 1, strlen(text) - (i == 0), stdout);
    }
    puts(views->len > 1 ? "]}" : "}");
    return true;
}

static bool write_files(const GPtrArray *outputs, const wk_profile *profile, guint count) {
    bool all_written = true;
    for (guint i = 0; i < outputs->len; i++) {
        cli_output *output = outputs->pdata[i];
        cli_output_write_undisturbed(output, profile, WK_CLOCK_CPU);
        if (output->written)
            cli_say("wrote %s: %s", output->destination->name,
                    wk_count_phrase(count, "code view").text);
        all_written &= output->written;
    }
    return all_written;
}

static int show_code(const cli_options *options, GError **error) {
    g_autoptr(GPtrArray) outputs =
        options->outputs->len ? cli_outputs_new(options, NULL, error) : g_ptr_array_new();
    if (!outputs || !cli_outputs_all_hold_code(outputs, error))
        return CLI_EXIT_ERROR;
    g_autoptr(wk_profile) profile = read_views(options, error);
    if (!profile)
        return CLI_EXIT_ERROR;
    if (!outputs->len && !(options->given & CLI_JSON))
        return cli_serve_saved(g_steal_pointer(&profile), options, error);
    g_autoptr(GArray) views = wk_list_stored_code(profile);
    if (options->given & CLI_JSON && !print_json(profile, views, error))
        return CLI_EXIT_ERROR;
    return write_files(outputs, profile, views->len) ? 0 : CLI_EXIT_ERROR;
}

const cli_command cli_code_command = {
    .name = "code",
    .usage = "[OPTIONS] FILE...",
    .summary = "show a function as source, compiler phases and machine code",
    .details = "Takes what `node --trace-turbo` wrote, or a recording from `wick record --code`.\n"
               "Serves the view until Ctrl-C, unless --json is given, or -o with an .html or\n"
               ".wick file.",
    .syntax = {CLI_OUTPUT | CLI_FORMAT | CLI_JSON | CLI_SERVER_OPTIONS | CLI_DURATION,
               CLI_OPERANDS_FILES, 1, CLI_ANY_NUMBER},
    .run = show_code,
};
