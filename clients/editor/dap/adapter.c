/* Checks the editor's requests, hands each to its part, and writes responses and events. */
#include <string.h>

#include "session.h"

enum {
    ERROR_MALFORMED = 1,
    ERROR_FAILED = 2,
    MOST_ARGUMENTS = 6,
};

static void send_message(dap_adapter *self, json_t *message) {
    json_object_set_new(message, "seq", json_integer(++self->last_seq));
    if (self->channel)
        editor_channel_send(self->channel, message);
    else
        json_decref(message);
}

void dap_send_event(dap_adapter *adapter, const char *name, json_t *body) {
    send_message(adapter, json_pack("{ss ss so*}", "type", "event", "event", name, "body", body));
}

/* The reason is a variable, since braces in a format would be read as one. */
static void send_error(dap_adapter *self, json_int_t seq, const char *command, int id,
                       const char *reason) {
    g_autofree char *valid = g_utf8_make_valid(reason, -1);
    /* Editors show an expression's failure where it was typed, and keep quiet about the rest. */
    bool is_shown =
        g_strv_contains((const char *[]){"launch", "attach", "pause", "next", "stepIn", "stepOut",
                                         "restartFrame", "setVariable", NULL},
                        command);
    json_t *error = json_pack("{si ss s{ss} sb}", "id", id, "format", "{reason}", "variables",
                              "reason", valid, "showUser", is_shown);
    send_message(self, json_pack("{ss sI ss sb ss s{so}}", "type", "response", "request_seq", seq,
                                 "command", command, "success", false, "message", valid, "body",
                                 "error", error));
}

static void free_request(dap_request *request) {
    json_decref(request->message);
    json_decref(request->kept);
    g_free(request);
}

void dap_respond(dap_request *request, json_t *body) {
    send_message(request->adapter, json_pack("{ss sI ss sb so*}", "type", "response", "request_seq",
                                             wk_member_integer(request->message, "seq"), "command",
                                             wk_member_text(request->message, "command"), "success",
                                             true, "body", body));
    free_request(request);
}

void dap_fail(dap_request *request, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    send_error(request->adapter, wk_member_integer(request->message, "seq"),
               wk_member_text(request->message, "command"), ERROR_FAILED, reason);
    free_request(request);
}

void dap_call(dap_adapter *adapter, const char *method, json_t *parameters,
              editor_reply_handler *on_reply, void *data) {
    if (adapter->connection) {
        editor_connection_call(adapter->connection, method, parameters, on_reply, data);
        return;
    }
    json_decref(parameters);
    if (on_reply)
        on_reply(NULL, "the debugging session has ended", data);
}

static void take_result(json_t *result, const char *failure, void *data) {
    dap_request *request = data;
    if (failure)
        dap_fail(request, "%s", failure);
    else if (request->next)
        request->next(request, result);
    else
        dap_respond(request, NULL);
}

void dap_forward(dap_request *request, const char *method, json_t *parameters,
                 dap_continuation *next) {
    request->next = next;
    dap_call(request->adapter, method, parameters, take_result, request);
}

static void go_on(json_t *result G_GNUC_UNUSED, const char *failure G_GNUC_UNUSED, void *request) {
    ((dap_request *)request)->next(request, NULL);
}

/* The daemon answers in order, so any method without an effect will do. */
void dap_await_earlier_calls(dap_request *request, dap_continuation *next) {
    request->next = next;
    dap_call(request->adapter, "Runtime.getIsolateId", NULL, go_on, request);
}

static void initialize(dap_request *request) {
    static const char *const CAPABILITIES[] = {
        "supportsConfigurationDoneRequest",
        "supportsConditionalBreakpoints",
        "supportsLogPoints",
        "supportsSetVariable",
        "supportsRestartFrame",
        "supportsExceptionInfoRequest",
        "supportsDelayedStackTraceLoading",
        "supportsTerminateRequest",
    };
    dap_adapter *self = request->adapter;
    self->first_line = !json_is_false(json_object_get(request->arguments, "linesStartAt1"));
    self->first_column = !json_is_false(json_object_get(request->arguments, "columnsStartAt1"));
    self->uses_uris = g_str_equal(wk_member_text(request->arguments, "pathFormat"), "uri");
    json_t *body =
        json_pack("{s[{ss ss} {ss ss}]}", "exceptionBreakpointFilters", "filter", "caught", "label",
                  "Caught Exceptions", "filter", "uncaught", "label", "Uncaught Exceptions");
    for (size_t i = 0; i < G_N_ELEMENTS(CAPABILITIES); i++)
        json_object_set_new(body, CAPABILITIES[i], json_true());
    dap_respond(request, body);
}

typedef struct {
    const char *name;
    json_type type; /* JSON_TRUE for a boolean */
    bool is_optional;
} argument;

typedef struct {
    const char *name;
    dap_handler *handle;
    bool needs_target;
    argument arguments[MOST_ARGUMENTS];
} command;

/* clang-format off */
static const command COMMANDS[] = {
    {"initialize", initialize, false, {{0}}},
    {"launch", dap_launch, false, {{"command", JSON_ARRAY, false}, {"cwd", JSON_STRING, true},
        {"env", JSON_OBJECT, true}, {"stopOnEntry", JSON_TRUE, true}, {"noDebug", JSON_TRUE, true}}},
    {"attach", dap_attach, false, {{"url", JSON_STRING, true}, {"stopOnEntry", JSON_TRUE, true},
        {"pauseLimit", JSON_INTEGER, true}}},
    {"disconnect", dap_disconnect, false, {{0}}},
    {"terminate", dap_terminate, true, {{0}}},
    {"configurationDone", dap_configuration_done, true, {{0}}},
    {"setBreakpoints", dap_set_breakpoints, true,
        {{"source", JSON_OBJECT, false}, {"breakpoints", JSON_ARRAY, true}}},
    {"setExceptionBreakpoints", dap_set_exception_breakpoints, true,
        {{"filters", JSON_ARRAY, false}}},
    {"threads", dap_threads, false, {{0}}},
    {"pause", dap_pause, true, {{"threadId", JSON_INTEGER, false}}},
    {"continue", dap_continue, true, {{0}}},
    {"next", dap_next, true, {{"threadId", JSON_INTEGER, false}}},
    {"stepIn", dap_step_in, true, {{"threadId", JSON_INTEGER, false}}},
    {"stepOut", dap_step_out, true, {{"threadId", JSON_INTEGER, false}}},
    {"restartFrame", dap_restart_frame, true, {{"frameId", JSON_INTEGER, false}}},
    {"exceptionInfo", dap_exception_info, true, {{"threadId", JSON_INTEGER, false}}},
    {"stackTrace", dap_stack_trace, true, {{"threadId", JSON_INTEGER, false},
        {"startFrame", JSON_INTEGER, true}, {"levels", JSON_INTEGER, true}}},
    {"scopes", dap_scopes, true, {{"frameId", JSON_INTEGER, false}}},
    {"variables", dap_variables, true, {{"variablesReference", JSON_INTEGER, false}}},
    {"setVariable", dap_set_variable, true, {{"variablesReference", JSON_INTEGER, false},
        {"name", JSON_STRING, false}, {"value", JSON_STRING, false}}},
    {"evaluate", dap_evaluate, true,
        {{"expression", JSON_STRING, false}, {"frameId", JSON_INTEGER, true}}},
    {"source", dap_source, true,
        {{"sourceReference", JSON_INTEGER, true}, {"source", JSON_OBJECT, true}}},
};
/* clang-format on */

static bool fits(const argument *wanted, const json_t *value) {
    if (!value || json_is_null(value))
        return wanted->is_optional;
    if (json_is_string(value) && strlen(json_string_value(value)) != json_string_length(value))
        return false;
    /* Lua cannot tell an empty list from an empty object. */
    bool is_empty = (json_is_array(value) && !json_array_size(value)) ||
                    (json_is_object(value) && !json_object_size(value));
    return is_empty ? wanted->type == JSON_ARRAY || wanted->type == JSON_OBJECT
                    : wanted->type == (json_is_false(value) ? JSON_TRUE : json_typeof(value));
}

static void run_command(const command *found, dap_request *request) {
    static const char *const TYPES[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "a string without NUL",
                                        [JSON_INTEGER] = "an integer",
                                        [JSON_TRUE] = "true or false"};
    for (const argument *each = found->arguments; each->name; each++) {
        if (!fits(each, json_object_get(request->arguments, each->name))) {
            dap_fail(request, "\"%s\" of %s must be %s", each->name, found->name,
                     TYPES[each->type]);
            return;
        }
    }
    if (found->needs_target && request->adapter->phase <= DAP_STARTING)
        dap_fail(request, "there is no job yet; launch or attach, and wait for \"initialized\"");
    else
        found->handle(request);
}

static void on_message(json_t *message, void *data) {
    dap_adapter *self = data;
    const char *name = wk_member_text(message, "command");
    if (!json_is_integer(json_object_get(message, "seq")) || !*name ||
        !g_str_equal(wk_member_text(message, "type"), "request")) {
        send_error(self, wk_member_integer(message, "seq"), name, ERROR_MALFORMED,
                   "the message is no request; give \"type\": \"request\", an integer \"seq\" and "
                   "a \"command\"");
        return;
    }
    dap_request *request = g_new(dap_request, 1);
    *request = (dap_request){self, json_incref(message),
                             .arguments = json_object_get(message, "arguments")};
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        if (g_str_equal(COMMANDS[i].name, name)) {
            run_command(&COMMANDS[i], request);
            return;
        }
    }
    dap_fail(request, "Wick has no such request; the response to initialize lists what it can do");
}

static void on_fault(editor_fault fault G_GNUC_UNUSED, const char *reason,
                     const char *body G_GNUC_UNUSED, void *self) {
    send_error(self, 0, "", ERROR_MALFORMED, reason);
}

static void on_end(void *self) {
    dap_adapter_leave(self);
}

static void drop_json(void *value) {
    json_decref(value);
}

dap_adapter *dap_adapter_new(uv_loop_t *loop, const char *url) {
    dap_adapter *self = g_new(dap_adapter, 1);
    *self = (dap_adapter){.loop = loop,
                          .default_url = url,
                          .first_line = 1,
                          .first_column = 1,
                          .thread_pids = g_hash_table_new(NULL, NULL),
                          .handles = g_hash_table_new_full(NULL, NULL, NULL, drop_json),
                          .breakpoints = g_ptr_array_new_with_free_func(dap_breakpoint_release),
                          .templates = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                             (GDestroyNotify)g_strfreev),
                          .unfinished = {g_string_new(NULL), g_string_new(NULL)}};
    uv_timer_init(loop, &self->watch);
    self->watch.data = self;
    self->channel =
        editor_channel_new(loop, &(editor_channel_handlers){on_message, on_fault, on_end, self});
    return self;
}

bool dap_adapter_has_left(const dap_adapter *adapter) {
    return adapter->has_left;
}

void dap_adapter_close(dap_adapter *adapter) {
    dap_release_target(adapter);
    g_clear_pointer(&adapter->channel, editor_channel_free);
    uv_close((uv_handle_t *)&adapter->watch, NULL);
}

void dap_adapter_free(dap_adapter *adapter) {
    g_clear_pointer(&adapter->paths, editor_paths_free);
    json_decref(adapter->pause);
    json_decref(adapter->paused_threads);
    g_hash_table_unref(adapter->thread_pids);
    g_hash_table_unref(adapter->handles);
    g_hash_table_unref(adapter->templates);
    g_ptr_array_unref(adapter->breakpoints);
    for (size_t i = 0; i < G_N_ELEMENTS(adapter->unfinished); i++)
        g_string_free(adapter->unfinished[i], true);
    g_free(adapter);
}
