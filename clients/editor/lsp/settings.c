#include "settings.h"

#include "../connection.h"

#define DEFAULT_FILE "wick.html" /* what `wick record` writes */

/* NULL if the editor has no folder open. */
static char *find_workspace(const json_t *parameters) {
    const json_t *folder = json_array_get(json_object_get(parameters, "workspaceFolders"), 0);
    const char *uri = json_string_value(folder ? json_object_get(folder, "uri")
                                               : json_object_get(parameters, "rootUri"));
    return uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
}

/* An editor's settings give null or "" for one that is not set. */
static const json_t *option(const json_t *options, const char *name) {
    const json_t *value = json_object_get(options, name);
    return json_is_null(value) || (json_is_string(value) && !json_string_length(value)) ? NULL
                                                                                        : value;
}

static bool refuse(GError **error, const char *name, const char *wanted) {
    return wk_fail(error, WK_ERROR_INVALID, "bad initialization option %s; give %s", name, wanted);
}

static bool read_source(lsp_settings *settings, const json_t *options, const char *workspace,
                        GError **error) {
    const json_t *url = option(options, "url"), *file = option(options, "file");
    const json_t *pid = option(options, "pid");
    if ((url != NULL) + (file != NULL) + (pid != NULL) > 1)
        return wk_fail(error, WK_ERROR_INVALID,
                       "the initialization options have several of url, file and pid; give one");
    if (url) {
        settings->feed.url = json_string_value(url);
        return settings->feed.url || refuse(error, "url", "the ws:// URL that Wick printed");
    }
    if (pid) {
        json_int_t number = json_integer_value(pid);
        g_autofree char *words = g_strdup_printf("attach %" JSON_INTEGER_FORMAT, number);
        settings->arguments = g_strsplit(words, " ", -1);
        return number > 0 || refuse(error, "pid", "a process id, as a number");
    }
    if (file && !json_is_string(file))
        return refuse(error, "file", "the path of a recording");
    settings->feed.may_be_absent = !file;
    settings->file =
        g_canonicalize_filename(file ? json_string_value(file) : DEFAULT_FILE, workspace);
    return true;
}

static bool read_measures(lsp_settings *settings, const lsp_command_line *command_line,
                          const json_t *options, GError **error) {
    const json_t *clock = option(options, "clock"), *types = option(options, "types");
    const char *name = json_string_value(clock);
    if (clock && !(name && g_strv_contains((const char *[]){"cpu", "wall", NULL}, name)))
        return refuse(error, "clock", "\"cpu\" or \"wall\"");
    bool wants_all = !g_strcmp0(json_string_value(types), "all");
    if (types && !wants_all && !json_is_boolean(types))
        return refuse(error, "types", "true, false or \"all\"");
    settings->feed.clock = command_line->clock ? command_line->clock : name;
    if (wants_all || json_is_true(types))
        settings->types = json_pack("{sb}", "everyCall", wants_all);
    settings->feed.types = command_line->types ? command_line->types : settings->types;
    return true;
}

bool lsp_settings_read(lsp_settings *settings, const lsp_command_line *command_line,
                       const json_t *parameters, GError **error) {
    const json_t *options = json_object_get(parameters, "initializationOptions");
    g_autofree char *workspace = find_workspace(parameters);
    settings->paths = editor_paths_new(options, workspace, error);
    if (!settings->paths || !read_measures(settings, command_line, options, error))
        return false;
    if (command_line->arguments)
        settings->arguments = g_strdupv((char **)command_line->arguments);
    else if (command_line->source && editor_is_url(command_line->source))
        settings->feed.url = command_line->source;
    else if (command_line->source)
        settings->file = g_canonicalize_filename(command_line->source, NULL);
    else if (!read_source(settings, options, workspace, error))
        return false;
    settings->feed.paths = settings->paths;
    settings->feed.file = settings->file;
    settings->feed.arguments = (const char *const *)settings->arguments;
    return true;
}

void lsp_settings_clear(lsp_settings *settings) {
    g_clear_pointer(&settings->paths, editor_paths_free);
    g_free(settings->file);
    g_strfreev(settings->arguments);
    json_decref(settings->types);
    *settings = (lsp_settings){0};
}
