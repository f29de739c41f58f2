/* The Debugger domain. Each file of the recording is a script; debugging/ has the other methods. */
#include "../debugging/debugging.h"
#include "../sources.h"
#include "wick/clock.h"
#include "wick/trace_events.h"

enum {
    MAX_ANNOUNCED_BYTES = 32 << 20, /* of text at one time; further files go without their maps */
    SEARCH_SECONDS = 5,
};

typedef struct {
    wk_session *session; /* NULL unless enabled */
    uint32_t announced;  /* how many of the scripts */
    bool scheduled;
} debugger_state;

/* It stands in for a call's data while scripts are announced. */
typedef struct {
    GArray *sources;
    wk_step *next;
    void *data;
    GDestroyNotify free_data;
} announcement;

static debugger_state *state_of(wk_call *call) {
    return wk_session_state(call->session, &wk_debugger_domain);
}

static void append_bytes(const char *text, size_t length, void *string) {
    g_string_append_len(string, text, (gssize)length);
}

/* DevTools colours a script as JavaScript, but a source map's files by their extensions. So each
 * line maps to itself in a file of the same name. */
static void write_source_map(wk_json *json, const char *url, const char *text, size_t last_line) {
    g_autoptr(GString) mappings = g_string_new("AAAA");
    for (size_t line = 0; line < last_line; line++)
        g_string_append(mappings, ";AACA");
    g_autoptr(wk_json_buffer) buffer = wk_json_buffer_new();
    wk_json *map = &buffer->json;
    wk_json_begin_object(map, NULL);
    wk_json_int(map, "version", 3);
    wk_json_begin_array(map, "sources");
    wk_json_string(map, NULL, url);
    wk_json_end_array(map);
    wk_json_begin_array(map, "sourcesContent");
    wk_json_string(map, NULL, text);
    wk_json_end_array(map);
    wk_json_string(map, "mappings", mappings->str);
    wk_json_end_object(map);

    g_autoptr(GString) document = g_string_new(NULL);
    wk_json_buffer_hand_over(buffer, append_bytes, document);
    g_autofree char *encoded = g_base64_encode((const uint8_t *)document->str, document->len);
    g_autofree char *map_url =
        g_strconcat("data:application/json;charset=utf-8;base64,", encoded, NULL);
    wk_json_string(json, "sourceMapURL", map_url);
}

/* `text` is NULL for a file that was not read. */
static void write_script(wk_call *call, const wk_script *script, const char *text) {
    size_t last_line = 0;
    const char *line_start = text ? text : "";
    for (const char *newline; (newline = strchr(line_start, '\n')); last_line++)
        line_start = newline + 1;
    g_autofree char *id = g_strdup_printf("%u", script->id);
    g_autofree char *url = wk_script_url(script->file);
    g_autofree char *hash =
        text ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1) : g_strdup("");

    wk_json *json = wk_call_event(call, "Debugger.scriptParsed");
    wk_json_string(json, "scriptId", id);
    wk_json_string(json, "url", url);
    wk_json_int(json, "startLine", 0);
    wk_json_int(json, "startColumn", 0);
    wk_json_int(json, "endLine", (int64_t)last_line);
    wk_json_int(json, "endColumn", g_utf8_strlen(line_start, -1));
    wk_json_int(json, "executionContextId", WK_CONTEXT_ID);
    wk_json_string(json, "hash", hash);
    if (text)
        write_source_map(json, url, text, last_line);
}

static void write_scripts(wk_call *call) {
    const GArray *sources = ((announcement *)call->data)->sources;
    size_t bytes = 0;
    for (guint i = 0; i < sources->len; i++) {
        const wk_source *from = &g_array_index(sources, wk_source, i);
        g_autofree char *text = bytes < MAX_ANNOUNCED_BYTES ? wk_source_read(from, NULL) : NULL;
        bytes += text ? strlen(text) : 0;
        write_script(call, &from->script, text);
    }
}

static bool has_news(const debugger_state *state) {
    return state->session &&
           state->announced < wk_scripts_count(wk_session_service(state->session)->scripts);
}

bool wk_debugger_has_news(wk_call *call) {
    return has_news(state_of(call));
}

static void free_announcement(void *data) {
    announcement *news = data;
    if (news->free_data)
        news->free_data(news->data);
    g_array_unref(news->sources);
    g_free(news);
}

static void after_announcement(wk_call *call) {
    announcement *news = call->data;
    announcement saved = *news;
    news->free_data = NULL;
    wk_call_set_data(call, saved.data, saved.free_data);
    if (saved.next)
        saved.next(call);
}

void wk_debugger_announce(wk_call *call, wk_step *next) {
    debugger_state *state = state_of(call);
    announcement *news = g_new(announcement, 1);
    *news = (announcement){wk_sources_new(), next, call->data, call->free_data};
    call->data = news;
    call->free_data = free_announcement;
    while (has_news(state))
        wk_sources_add(news->sources, call->service,
                       wk_scripts_at(call->service->scripts, state->announced++));
    wk_call_offload(call, write_scripts, after_announcement);
}

static void announce_news(wk_call *call) {
    state_of(call)->scheduled = false;
    wk_debugger_announce(call, NULL);
}

static void watch_scripts(const wk_batch *batch G_GNUC_UNUSED, void *data) {
    debugger_state *state = data;
    if (has_news(state) && !state->scheduled) {
        state->scheduled = true;
        wk_session_schedule(state->session, announce_news, NULL);
    }
}

static void clear_state(void *data) {
    debugger_state *state = data;
    if (state->session)
        wk_recording_unlisten(wk_session_service(state->session)->options.recording, watch_scripts,
                              state);
    *state = (debugger_state){0};
}

static void reply_with_id(wk_call *call) {
    wk_json_string(wk_call_reply(call), "debuggerId", call->service->id);
}

static void enable(wk_call *call) {
    debugger_state *state = state_of(call);
    if (!state->session)
        wk_recording_listen(call->service->options.recording, watch_scripts, state);
    state->session = call->session;
    wk_debugging_enable(call);
    wk_debugger_announce(call, reply_with_id);
}

static void disable(wk_call *call) {
    wk_debugging_disable(call);
    clear_state(state_of(call));
}

static void write_source(wk_call *call) {
    g_autoptr(GError) error = NULL;
    g_autofree char *text =
        wk_source_read(&g_array_index((GArray *)call->data, wk_source, 0), &error);
    if (text)
        wk_json_string(wk_call_reply(call), "scriptSource", text);
    else
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "%s", error->message);
}

static void write_matches(wk_call *call) {
    const char *query = wk_call_string(call, "query");
    bool is_regex = json_is_true(json_object_get(call->params, "isRegex"));
    bool is_exact = json_is_true(json_object_get(call->params, "caseSensitive"));
    g_autofree char *pattern = is_regex ? g_strdup(query) : g_regex_escape_string(query, -1);
    g_autoptr(GError) error = NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, is_exact ? 0 : G_REGEX_CASELESS, 0, &error);
    g_autofree char *text =
        regex ? wk_source_read(&g_array_index((GArray *)call->data, wk_source, 0), &error) : NULL;
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(guint));
    int64_t due_ns = wk_now_ns() + SEARCH_SECONDS * WK_SECOND;
    for (guint i = 0; !error && lines[i]; i++) {
        if (g_str_has_suffix(lines[i], "\r"))
            lines[i][strlen(lines[i]) - 1] = '\0';
        if (wk_now_ns() > due_ns)
            wk_fail(&error, WK_ERROR_FAILED, "the search takes over %d seconds; simplify the query",
                    SEARCH_SECONDS);
        else if (g_regex_match_full(regex, lines[i], -1, 0, 0, NULL, &error))
            g_array_append_val(found, i);
    }
    if (error) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "%.1000s", error->message);
        return;
    }
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "result");
    for (guint i = 0; i < found->len; i++) {
        wk_json_begin_object(json, NULL);
        wk_json_int(json, "lineNumber", g_array_index(found, guint, i));
        wk_json_string(json, "lineContent", lines[g_array_index(found, guint, i)]);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

/* Runs `work` with the source of the parameter "scriptId" as the call's data. */
static void offload_with_source(wk_call *call, wk_step *work) {
    guint64 id = 0;
    g_ascii_string_to_unsigned(wk_call_string(call, "scriptId"), 10, 0, UINT32_MAX, &id, NULL);
    const wk_script *script = wk_scripts_find(call->service->scripts, (uint32_t)id);
    if (!script) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "no script has this id; take one from Debugger.scriptParsed");
        return;
    }
    wk_call_set_data(call, wk_sources_new(), (GDestroyNotify)g_array_unref);
    wk_sources_add(call->data, call->service, script);
    wk_call_offload(call, work, NULL);
}

static void get_script_source(wk_call *call) {
    offload_with_source(call, write_source);
}

static void search_in_content(wk_call *call) {
    offload_with_source(call, write_matches);
}

static const wk_method methods[] = {
    {"enable", enable},
    {"disable", disable},
    {"getScriptSource", get_script_source},
    {"searchInContent", search_in_content},
    {"setBreakpoint", wk_set_breakpoint},
    {"setBreakpointByUrl", wk_set_breakpoint_by_url},
    {"removeBreakpoint", wk_remove_breakpoint},
    {"setBreakpointsActive", wk_set_breakpoints_active},
    {"setPauseOnExceptions", wk_set_pause_on_exceptions},
    {"pause", wk_request_pause},
    {"resume", wk_resume},
    {"stepInto", wk_step_into},
    {"stepOver", wk_step_over},
    {"stepOut", wk_step_out},
    {"continueToLocation", wk_continue_to_location},
    {"restartFrame", wk_restart_frame},
    {"evaluateOnCallFrame", wk_evaluate},
    {"setVariableValue", wk_set_variable_value},
    {0},
};

const wk_domain wk_debugger_domain = {"Debugger", methods, sizeof(debugger_state), clear_state};
