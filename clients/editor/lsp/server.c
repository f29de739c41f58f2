#include "server.h"

#include <string.h>

#include "../channel.h"
#include "requests.h"
#include "wick/json_members.h"
#include "wick/version.h"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    NOT_INITIALIZED = -32002,
};

enum {
    FULL_SYNC = 1, /* each change has the whole text, so a lost one spoils no later one */
    REFRESH_PERIOD_MS = 1000,
    LOADING_PATIENCE_MS = 10000,
    MOST_HELD_MESSAGES = 256,
};

/* The requests that ask the editor to ask again. Each is its own id. */
static const struct {
    const char *capability, *method;
} REFRESHES[] = {{"inlayHint", "workspace/inlayHint/refresh"},
                 {"codeLens", "workspace/codeLens/refresh"}};

struct lsp_server {
    const lsp_command_line *command_line;
    editor_channel *channel;
    lsp_settings settings;
    lsp_feed *feed; /* NULL until it is initialized */
    json_t *capabilities;
    GHashTable *documents; /* by URI */

    /* An editor that cannot refresh would keep an answer given before the data came. */
    bool is_loading, has_input_ended;
    GQueue held; /* messages */

    uv_timer_t timer; /* for loading, and then for refreshes */
    bool needs_refresh[G_N_ELEMENTS(REFRESHES)], awaits_refresh[G_N_ELEMENTS(REFRESHES)];
    bool is_shut_down;
    int exit_status;
};

static void send_message(const lsp_server *self, json_t *message) {
    json_object_set_new(message, "jsonrpc", json_string("2.0"));
    editor_channel_send(self->channel, message);
}

static void reply(const lsp_server *self, json_t *id, json_t *result) {
    send_message(self, json_pack("{sO so}", "id", id, "result", result));
}

static void refuse(const lsp_server *self, json_t *id, int code, const char *reason) {
    send_message(self,
                 json_pack("{sO? s{si ss}}", "id", id, "error", "code", code, "message", reason));
}

/* Some editors make a link of [text](target). */
static void show_message(lsp_message_type type, const char *text, void *data) {
    g_autoptr(GString) line = g_string_new("wick: ");
    lsp_append_name(line, text);
    g_string_replace(line, "](", "] (", 0);
    send_message(data,
                 json_pack("{ss s{si ss}}", "method",
                           type == LSP_MESSAGE_LOG ? "window/logMessage" : "window/showMessage",
                           "params", "type", type, "message", line->str));
}

/* A slow editor is not asked again before it has answered. */
static void refresh(uv_timer_t *timer) {
    lsp_server *self = timer->data;
    const json_t *workspace = json_object_get(self->capabilities, "workspace");
    for (size_t i = 0; i < G_N_ELEMENTS(REFRESHES); i++) {
        const json_t *support = json_object_get(workspace, REFRESHES[i].capability);
        if (!self->needs_refresh[i] || self->awaits_refresh[i] || self->is_shut_down ||
            !json_is_true(json_object_get(support, "refreshSupport")))
            continue;
        self->needs_refresh[i] = false;
        self->awaits_refresh[i] = true;
        send_message(
            self, json_pack("{ss ss}", "id", REFRESHES[i].method, "method", REFRESHES[i].method));
    }
}

static void note_change(void *data) {
    lsp_server *self = data;
    for (size_t i = 0; i < G_N_ELEMENTS(REFRESHES); i++)
        self->needs_refresh[i] = true;
}

static void take_response(lsp_server *self, const json_t *id) {
    for (size_t i = 0; i < G_N_ELEMENTS(REFRESHES); i++)
        if (!g_strcmp0(json_string_value(id), REFRESHES[i].method))
            self->awaits_refresh[i] = false;
}

static void end_session(lsp_server *self) {
    if (self->exit_status < 0)
        self->exit_status = !self->is_shut_down;
    uv_stop(self->timer.loop);
}

static void dispatch(lsp_server *self, json_t *message);

static void stop_holding(void *data) {
    lsp_server *self = data;
    if (!self->is_loading)
        return;
    self->is_loading = false;
    uv_timer_start(&self->timer, refresh, REFRESH_PERIOD_MS, REFRESH_PERIOD_MS);
    while (self->held.length) {
        json_auto_t *message = g_queue_pop_head(&self->held);
        dispatch(self, message);
    }
    if (self->has_input_ended)
        end_session(self);
}

static void lose_patience(uv_timer_t *timer) {
    stop_holding(timer->data);
}

static void initialize(lsp_server *self, json_t *id, const json_t *parameters) {
    g_autoptr(GError) error = NULL;
    if (!lsp_settings_read(&self->settings, self->command_line, parameters, &error)) {
        lsp_settings_clear(&self->settings);
        refuse(self, id, INVALID_PARAMS, error->message);
        return;
    }
    lsp_feed_options options = self->settings.feed;
    options.on_loaded = stop_holding;
    options.on_change = note_change;
    options.on_message = show_message;
    options.data = self;
    self->feed = lsp_feed_new(self->timer.loop, &options);
    self->capabilities = json_incref(json_object_get(parameters, "capabilities"));
    self->is_loading = true;
    uv_timer_start(&self->timer, lose_patience, LOADING_PATIENCE_MS, 0);
    reply(self, id,
          json_pack("{s{ss s{sb si} sb s{sb} sb s{s[ss]}} s{ss ss}}", "capabilities",
                    "positionEncoding", "utf-16", "textDocumentSync", "openClose", true, "change",
                    FULL_SYNC, "inlayHintProvider", true, "codeLensProvider", "resolveProvider",
                    false, "hoverProvider", true, "codeActionProvider", "codeActionKinds",
                    LSP_ACTION_FOR_FUNCTION, LSP_ACTION_FOR_FILE, "serverInfo", "name", "wick",
                    "version", WK_VERSION));
}

static const char *uri_of(const json_t *parameters) {
    return json_string_value(json_object_get(json_object_get(parameters, "textDocument"), "uri"));
}

static void take_notification(lsp_server *self, const char *method, const json_t *parameters) {
    const char *uri = uri_of(parameters);
    const json_t *described = json_object_get(parameters, "textDocument");
    lsp_document *document = uri ? g_hash_table_lookup(self->documents, uri) : NULL;
    if (uri && g_str_equal(method, "textDocument/didOpen")) {
        if (!document && (document = lsp_document_new(uri)))
            g_hash_table_insert(self->documents, document->uri, document);
        if (document)
            lsp_document_set_text(document, json_object_get(described, "text"));
    } else if (document && g_str_equal(method, "textDocument/didChange")) {
        const json_t *changes = json_object_get(parameters, "contentChanges");
        const json_t *last = json_array_get(changes, json_array_size(changes) - 1);
        if (last || !json_is_array(changes))
            lsp_document_set_text(document, json_is_object(json_object_get(last, "range"))
                                                ? NULL
                                                : json_object_get(last, "text"));
    } else if (document && g_str_equal(method, "textDocument/didClose")) {
        lsp_document_close(document);
    }
    if (document && json_object_get(described, "version"))
        document->version = wk_member_integer(described, "version");
}

typedef struct {
    const char *method;
    json_t *(*answer)(const lsp_view *view, const lsp_query *query);
    const char *place; /* the parameter that says where, or NULL */
    json_t *(*nothing)(void);
} feature;

static const feature FEATURES[] = {
    {"textDocument/inlayHint", lsp_inlay_hints, "range", json_array},
    {"textDocument/codeLens", lsp_code_lenses, NULL, json_array},
    {"textDocument/hover", lsp_hover, "position", json_null},
    {"textDocument/codeAction", lsp_code_actions, "range", json_array},
};

static bool read_line(const json_t *position, uint32_t *line) {
    const json_t *number = json_object_get(position, "line");
    *line = (uint32_t)CLAMP(json_integer_value(number), 0, INT32_MAX) + 1;
    return json_is_integer(number) && json_integer_value(number) >= 0;
}

static bool read_place(const feature *asked, lsp_query *query) {
    if (!asked->place)
        return true;
    const json_t *place = json_object_get(query->parameters, asked->place);
    bool is_range = g_str_equal(asked->place, "range");
    return read_line(is_range ? json_object_get(place, "start") : place, &query->first) &&
           read_line(is_range ? json_object_get(place, "end") : place, &query->last);
}

static void explain_missing_lines(lsp_server *self, const lsp_view *view, lsp_file *file) {
    lsp_document *document = view->document;
    if (view->match != LSP_MATCH_NAMES)
        document->is_told_of_change = false;
    if (view->match != LSP_MATCH_NAMES || !g_hash_table_size(file->lines) ||
        (lsp_document_lacks_original(document, file) && lsp_feed_fetch_source(self->feed, file)) ||
        document->is_told_of_change)
        return;
    document->is_told_of_change = true;
    g_autofree char *name = g_filename_display_basename(document->path);
    g_autofree char *text = g_strdup_printf(
        "%s may have changed since it ran, so its lines have no times; run and record it again",
        name);
    show_message(LSP_MESSAGE_INFO, text, self);
}

static void answer(lsp_server *self, json_t *id, const feature *asked, const json_t *parameters) {
    lsp_query query = {1, UINT32_MAX, parameters, self->capabilities};
    if (!uri_of(parameters) || !read_place(asked, &query)) {
        g_autofree char *reason =
            g_strdup_printf("bad parameters for %s; give textDocument.uri%s%s", asked->method,
                            asked->place ? " and " : "", asked->place ? asked->place : "");
        refuse(self, id, INVALID_PARAMS, reason);
        return;
    }
    lsp_document *document = g_hash_table_lookup(self->documents, uri_of(parameters));
    lsp_profile *profile = lsp_feed_profile(self->feed);
    lsp_file *file =
        profile && document && document->current ? lsp_profile_file(profile, document->path) : NULL;
    g_autoptr(lsp_view) view = file ? lsp_view_new(document, profile, file) : NULL;
    if (view)
        explain_missing_lines(self, view, file);
    reply(self, id, view ? asked->answer(view, &query) : asked->nothing());
}

static void take_request(lsp_server *self, json_t *id, const char *method,
                         const json_t *parameters) {
    const feature *asked = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(FEATURES); i++)
        if (g_str_equal(method, FEATURES[i].method))
            asked = &FEATURES[i];
    bool is_initialize = g_str_equal(method, "initialize");
    if (!self->feed && is_initialize) {
        initialize(self, id, parameters);
    } else if (!self->feed) {
        refuse(self, id, NOT_INITIALIZED, "the session has not begun; send initialize first");
    } else if (self->is_shut_down) {
        refuse(self, id, INVALID_REQUEST, "the session has been shut down; send exit");
    } else if (is_initialize) {
        refuse(self, id, INVALID_REQUEST, "the session has begun already; send initialize once");
    } else if (g_str_equal(method, "shutdown")) {
        self->is_shut_down = true;
        reply(self, id, json_null());
    } else if (asked) {
        answer(self, id, asked, parameters);
    } else {
        refuse(self, id, METHOD_NOT_FOUND,
               "Wick has no such method; the reply to initialize lists what it offers");
    }
}

static void dispatch(lsp_server *self, json_t *message) {
    json_t *id = json_object_get(message, "id");
    bool has_good_id = json_is_integer(id) || json_is_string(id);
    const char *method = json_string_value(json_object_get(message, "method"));
    const json_t *parameters = json_object_get(message, "params");
    if (self->exit_status >= 0)
        return;
    if (!method && (json_object_get(message, "result") || json_object_get(message, "error")))
        take_response(self, id);
    else if (!method || (id && !has_good_id))
        refuse(self, has_good_id ? id : NULL, INVALID_REQUEST,
               "the message is no request; send an object with a string \"method\" and an integer "
               "or string \"id\"");
    else if (id)
        take_request(self, id, method, parameters);
    else if (g_str_equal(method, "exit"))
        end_session(self);
    else if (self->feed)
        take_notification(self, method, parameters);
}

static void take_message(json_t *message, void *data) {
    lsp_server *self = data;
    if (self->held.length == MOST_HELD_MESSAGES)
        stop_holding(self);
    if (self->is_loading)
        g_queue_push_tail(&self->held, json_incref(message));
    else
        dispatch(self, message);
}

static void forget_text(void *uri G_GNUC_UNUSED, void *document, void *data G_GNUC_UNUSED) {
    lsp_document_set_text(document, NULL);
}

static void take_fault(editor_fault fault, const char *reason, const char *body, void *data) {
    lsp_server *self = data;
    if (strstr(body, "didChange") || strstr(body, "contentChanges"))
        g_hash_table_foreach(self->documents, forget_text, NULL);
    refuse(self, NULL, fault == EDITOR_FAULT_SYNTAX ? PARSE_ERROR : INVALID_REQUEST, reason);
}

static void note_end(void *data) {
    lsp_server *self = data;
    self->has_input_ended = true;
    if (!self->held.length)
        end_session(self);
}

lsp_server *lsp_server_new(uv_loop_t *loop, const lsp_command_line *command_line) {
    lsp_server *self = g_new(lsp_server, 1);
    *self = (lsp_server){.command_line = command_line,
                         .documents = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                                            (GDestroyNotify)lsp_document_free),
                         .exit_status = -1};
    self->channel = editor_channel_new(
        loop, &(editor_channel_handlers){take_message, take_fault, note_end, self});
    uv_timer_init(loop, &self->timer);
    self->timer.data = self;
    return self;
}

static void release(uv_handle_t *timer) {
    g_free(timer->data);
}

void lsp_server_free(lsp_server *server) {
    g_clear_pointer(&server->feed, lsp_feed_free);
    editor_channel_free(server->channel);
    lsp_settings_clear(&server->settings);
    json_decref(server->capabilities);
    g_hash_table_unref(server->documents);
    while (server->held.length)
        json_decref(g_queue_pop_head(&server->held));
    uv_close((uv_handle_t *)&server->timer, release);
}

int lsp_server_exit_status(const lsp_server *server) {
    return server->exit_status;
}
