#include "debugging.h"
#include "wick/trace_events.h"

typedef struct {
    uint32_t number;
    uint32_t line;           /* that was asked for, and then the one that it is bound to */
    const wk_script *script; /* NULL unless it is bound or was set by script */
    bool is_by_url;
} setting;

static void reply_with_breakpoint(wk_call *call) {
    const setting *made = call->data;
    wk_json *json = wk_call_reply(call);
    wk_write_id(json, "breakpointId", made->number);
    if (!made->is_by_url) {
        wk_write_location(json, "actualLocation", made->script, made->line);
        return;
    }
    wk_json_begin_array(json, "locations");
    if (made->script)
        wk_write_location(json, NULL, made->script, made->line);
    wk_json_end_array(json);
}

static void announce_and_reply(wk_call *call) {
    wk_debugger_announce(call, reply_with_breakpoint);
}

static void take_binding(const wk_debug_answer *answer, const GError *error, void *data) {
    wk_call *call = data;
    setting *made = call->data;
    wk_debugging *debugging = wk_debugging_join(call);
    void *key = GUINT_TO_POINTER(made->number);
    if (error) {
        g_hash_table_remove(debugging->files, key);
    } else if (answer->line) {
        made->line = answer->line;
        made->script =
            wk_debugging_script(call, g_hash_table_lookup(debugging->files, key), answer->pid);
    }
    wk_debugging_resume_or_warn(answer, error, call);
}

/* From 1, or 0 after failing the call. */
static uint32_t read_line(wk_call *call, const json_t *holder) {
    json_int_t line = json_integer_value(json_object_get(holder, "lineNumber"));
    if (line >= 0 && line < INT32_MAX)
        return (uint32_t)line + 1;
    wk_call_fail(call, WK_RPC_INVALID_PARAMS, "\"lineNumber\" is out of range; it counts from 0");
    return 0;
}

static char **read_log(const json_t *list) {
    g_autoptr(GStrvBuilder) expressions = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(list); i++)
        g_strv_builder_add(expressions, json_string_value(json_array_get(list, i)));
    return g_strv_builder_end(expressions);
}

static void add(wk_call *call, const char *file, setting wanted) {
    wk_debugging *debugging = wanted.line ? wk_debugging_join(call) : NULL;
    if (!debugging)
        return;
    g_autofree char *condition = NULL;
    g_auto(GStrv) log = NULL;
    wk_read_condition(wk_call_string(call, "condition") ?: "", &condition, &log);
    if (!log && wk_call_has(call, "log"))
        log = read_log(json_object_get(call->params, "log"));
    wanted.number = wk_debug_add_breakpoint(debugging->client,
                                            &(wk_breakpoint){file, wanted.line, condition, log},
                                            take_binding, wk_call_await(call, announce_and_reply));
    wk_call_set_data(call, g_memdup2(&wanted, sizeof wanted), g_free);
    g_hash_table_insert(debugging->files, GUINT_TO_POINTER(wanted.number), g_strdup(file));
}

/* DevTools sends a file's URL as a pattern without anchors, which also matches longer ones. */
static char *file_matching(const wk_scripts *scripts, const char *pattern) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    const char *shortest = NULL;
    for (uint32_t i = 0; regex && i < wk_scripts_count(scripts); i++) {
        const char *file = wk_scripts_at(scripts, i)->file;
        g_autofree char *url = wk_script_url(file);
        if ((!shortest || strlen(file) < strlen(shortest)) && g_regex_match(regex, url, 0, NULL))
            shortest = file;
    }
    return g_strdup(shortest);
}

void wk_set_breakpoint_by_url(wk_call *call) {
    const char *url = wk_call_string(call, "url"), *pattern = wk_call_string(call, "urlRegex");
    g_autofree char *file = url       ? g_filename_from_uri(url, NULL, NULL) ?: g_strdup(url)
                                  : pattern ? file_matching(call->service->scripts, pattern)
                                      : NULL;
    if (file && *file)
        add(call, file, (setting){.line = read_line(call, call->params), .is_by_url = true});
    else
        wk_call_fail(call, WK_RPC_INVALID_PARAMS,
                     "no file is named; give a \"url\", or a \"urlRegex\" that matches a script");
}

static const wk_script *read_script(wk_call *call, const json_t *location) {
    const wk_script *script =
        wk_scripts_find(call->service->scripts, wk_debugging_id(location, "scriptId"));
    if (!script)
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "no script has this id; take one from Debugger.scriptParsed");
    return script;
}

void wk_set_breakpoint(wk_call *call) {
    const json_t *location = json_object_get(call->params, "location");
    const wk_script *script = read_script(call, location);
    if (script)
        add(call, script->file, (setting){.line = read_line(call, location), .script = script});
}

void wk_continue_to_location(wk_call *call) {
    const json_t *location = json_object_get(call->params, "location");
    const wk_script *script = read_script(call, location);
    uint32_t line = script ? read_line(call, location) : 0;
    wk_debugging *debugging = line ? wk_debugging_join(call) : NULL;
    if (debugging)
        wk_debug_run_to(debugging->client, script->file, line, wk_debugging_resume,
                        wk_call_await(call, NULL));
}

void wk_remove_breakpoint(wk_call *call) {
    wk_debugging *debugging = wk_debugging_join(call);
    uint32_t number = wk_debugging_id(call->params, "breakpointId");
    if (debugging && g_hash_table_remove(debugging->files, GUINT_TO_POINTER(number)))
        wk_debug_remove_breakpoint(debugging->client, number);
}

void wk_set_breakpoints_active(wk_call *call) {
    wk_debugging *debugging = wk_debugging_join(call);
    if (debugging)
        wk_debug_activate_breakpoints(debugging->client,
                                      json_is_true(json_object_get(call->params, "active")));
}

void wk_set_pause_on_exceptions(wk_call *call) {
    const char *state = wk_call_string(call, "state");
    wk_exception_mode mode = g_str_equal(state, "all")        ? WK_EXCEPTIONS_ALL
                             : g_str_equal(state, "caught")   ? WK_EXCEPTIONS_CAUGHT
                             : g_str_equal(state, "uncaught") ? WK_EXCEPTIONS_UNCAUGHT
                                                              : WK_EXCEPTIONS_NONE;
    wk_debugging *debugging = wk_debugging_join(call);
    if (debugging)
        wk_debug_stop_on_exceptions(debugging->client, mode, wk_debugging_resume_or_warn,
                                    wk_call_await(call, NULL));
}
