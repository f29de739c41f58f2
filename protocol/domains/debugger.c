/* The Debugger domain, as far as showing sources: each file of the recording is a script. */
#include "../session.h"
#include "wick/trace_events.h"

enum {
    BYTE_ORDER_MARK = 0xfeff,
    MAX_SOURCE_BYTES = 8 << 20,
    MAX_ANNOUNCED_BYTES = 32 << 20, /* of text at one time; further files go without their maps */
};

typedef struct {
    wk_session *session; /* NULL unless enabled */
    uint32_t announced;  /* how many of the scripts */
    bool scheduled;
} debugger_state;

/* All that the work queue needs to read a script. */
typedef struct {
    wk_script script;
    wk_file_access *access; /* NULL if there is nowhere to read it from */
} source;

static debugger_state *state_of(wk_call *call) {
    return wk_session_state(call->session, &wk_debugger_domain);
}

static void clear_source(void *data) {
    g_clear_pointer(&((source *)data)->access, wk_file_access_unref);
}

/* Gives the call an empty GArray of sources as its data. */
static void begin_sources(wk_call *call) {
    GArray *sources = g_array_new(false, false, sizeof(source));
    g_array_set_clear_func(sources, clear_source);
    wk_call_set_data(call, sources, (GDestroyNotify)g_array_unref);
}

static void add_source(wk_call *call, const wk_script *script) {
    const wk_server_options *options = &call->service->options;
    wk_file_access *access = options->engine ? wk_engine_file_access(options->engine, script->pid)
                                             : options->source_root;
    source row = {*script, access ? wk_file_access_ref(access) : NULL};
    g_array_append_val((GArray *)call->data, row);
}

static char *read_text(const source *from, GError **error) {
    g_autoptr(GBytes) content =
        wk_file_access_read(from->access, from->script.file, MAX_SOURCE_BYTES, error);
    if (!content)
        return NULL;
    size_t size;
    const char *bytes = g_bytes_get_data(content, &size);
    g_autofree char *text = g_utf8_make_valid(size ? bytes : "", (gssize)size);
    return g_strdup(g_utf8_get_char(text) == BYTE_ORDER_MARK ? g_utf8_next_char(text) : text);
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
    const GArray *sources = call->data;
    size_t bytes = 0;
    for (guint i = 0; i < sources->len; i++) {
        const source *from = &g_array_index(sources, source, i);
        g_autofree char *text =
            from->access && bytes < MAX_ANNOUNCED_BYTES ? read_text(from, NULL) : NULL;
        bytes += text ? strlen(text) : 0;
        write_script(call, &from->script, text);
    }
}

static bool has_news(const debugger_state *state) {
    return state->session &&
           state->announced < wk_scripts_count(wk_session_service(state->session)->scripts);
}

void wk_debugger_announce(wk_call *call, wk_step *next) {
    debugger_state *state = state_of(call);
    begin_sources(call);
    while (has_news(state))
        add_source(call, wk_scripts_at(call->service->scripts, state->announced++));
    wk_call_offload(call, write_scripts, next);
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
    wk_debugger_announce(call, reply_with_id);
}

static void disable(wk_call *call) {
    clear_state(state_of(call));
}

static void write_source(wk_call *call) {
    const source *from = &g_array_index((GArray *)call->data, source, 0);
    g_autoptr(GError) error = NULL;
    g_autofree char *text = from->access ? read_text(from, &error) : NULL;
    if (text)
        wk_json_string(wk_call_reply(call), "scriptSource", text);
    else if (error)
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "%s", error->message);
    else if (call->service->options.engine)
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "cannot read %s: the files of process %d are out of reach", from->script.file,
                     from->script.pid);
    else
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "cannot read %s: a saved profile has no sources; pass --source-root DIRECTORY",
                     from->script.file);
}

static void get_script_source(wk_call *call) {
    guint64 id = 0;
    g_ascii_string_to_unsigned(wk_call_string(call, "scriptId"), 10, 0, UINT32_MAX, &id, NULL);
    const wk_script *script = wk_scripts_find(call->service->scripts, (uint32_t)id);
    if (!script) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "no script has this id; take one from Debugger.scriptParsed");
        return;
    }
    begin_sources(call);
    add_source(call, script);
    wk_call_offload(call, write_source, NULL);
}

static const wk_method methods[] = {
    {"enable", enable},
    {"disable", disable},
    {"getScriptSource", get_script_source},
    {0},
};

const wk_domain wk_debugger_domain = {"Debugger", methods, sizeof(debugger_state), clear_state};
