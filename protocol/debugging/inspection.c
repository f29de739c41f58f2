/* An objectId is a wk_debug_id, and for the rest of a long list, a colon and where that starts. */
#include "debugging.h"

static void write_exception(wk_json *json, const wk_debug_value *exception) {
    wk_json_begin_object(json, "exceptionDetails");
    wk_json_int(json, "exceptionId", 1);
    wk_json_string(json, "text", "Uncaught");
    wk_json_int(json, "lineNumber", 0);
    wk_json_int(json, "columnNumber", 0);
    wk_write_remote_object(json, "exception", exception);
    wk_json_end_object(json);
}

static void reply_with_value(wk_call *call, const wk_debug_value *value, bool threw) {
    wk_json *json = wk_call_reply(call);
    wk_write_remote_object(json, "result", value);
    if (threw)
        write_exception(json, value);
}

static void take_value(const wk_debug_answer *answer, const GError *error, void *call) {
    if (answer)
        reply_with_value(call, answer->values, answer->threw);
    wk_call_resume(error, call);
}

/* VS Code's JavaScript debugger asks these of whatever it connects to. It retries after an
 * exception, and may later kill a process whose id it gets. Nor is connecting a reason to load an
 * agent into the job. */
static bool is_editors_probe(const char *expression) {
    return g_regex_match_simple(
        "^(typeof (process|Deno) ?==|require\\('module'\\)\\.builtinModules\n)", expression, 0, 0);
}

void wk_evaluate(wk_call *call) {
    const char *expression = wk_call_string(call, "expression");
    if (json_is_true(json_object_get(call->params, "throwOnSideEffect"))) {
        wk_debug_value refusal = {.type = "EvalError",
                                  .text = "EvalError: Possible side-effect in debug-evaluate"};
        reply_with_value(call, &refusal, true);
        return;
    }
    wk_debug_id frame = wk_debugging_id(call->params, "callFrameId");
    wk_debugging *debugging = NULL;
    if (is_editors_probe(expression))
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "Wick is not Node; it only debugs other programs");
    else if (!frame && wk_call_has(call, "callFrameId"))
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "no frame has this id; take one from Debugger.paused");
    else
        debugging = wk_debugging_join(call);
    if (debugging)
        wk_debug_evaluate(debugging->client, frame, wk_debugging_pid(call), expression, take_value,
                          wk_call_await(call, NULL));
}

static size_t start_of(const wk_call *call) {
    const char *colon = strchr(wk_call_string(call, "objectId"), ':');
    return colon ? MIN(g_ascii_strtoull(colon + 1, NULL, 10), INT32_MAX) : 0;
}

static void begin_property(wk_json *json, const char *name) {
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "name", name);
    wk_json_bool(json, "writable", true);
    wk_json_bool(json, "configurable", true);
    wk_json_bool(json, "enumerable", true);
    wk_json_bool(json, "isOwn", true);
}

static void write_rest(wk_json *json, wk_debug_id holder, size_t start, size_t total) {
    g_autofree char *id = g_strdup_printf("%u:%zu", holder, start);
    g_autofree char *description = g_strdup_printf("%zu more", total - start);
    begin_property(json, "…");
    wk_json_begin_object(json, "value");
    wk_json_string(json, "type", "object");
    wk_json_string(json, "description", description);
    wk_json_string(json, "objectId", id);
    wk_json_end_object(json);
    wk_json_end_object(json);
}

static void reply_with_members(wk_call *call, const wk_debug_answer *answer) {
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "result");
    for (size_t i = 0; i < answer->value_count; i++) {
        begin_property(json, answer->values[i].name);
        wk_write_remote_object(json, "value", &answer->values[i]);
        wk_json_end_object(json);
    }
    size_t end = start_of(call) + answer->value_count;
    if (answer->value_count && end < answer->total)
        write_rest(json, wk_debugging_id(call->params, "objectId"), end, answer->total);
    wk_json_end_array(json);
}

static void take_members(const wk_debug_answer *answer, const GError *error, void *call) {
    if (answer)
        reply_with_members(call, answer);
    wk_call_resume(error, call);
}

void wk_get_properties(wk_call *call) {
    wk_debugging *debugging = wk_debugging_join(call);
    if (debugging && json_is_true(json_object_get(call->params, "accessorPropertiesOnly")))
        reply_with_members(call, &(wk_debug_answer){0});
    else if (debugging)
        wk_debug_members(debugging->client, wk_debugging_id(call->params, "objectId"),
                         start_of(call), take_members, wk_call_await(call, NULL));
}

/* A CallArgument that is no object, as an expression. */
static char *literal_of(const json_t *argument) {
    const char *special = json_string_value(json_object_get(argument, "unserializableValue"));
    if (special)
        return g_strndup(special, strlen(special) - g_str_has_suffix(special, "n"));
    const json_t *value = json_object_get(argument, "value");
    return json_dumps(value ? value : json_null(), JSON_ENCODE_ANY);
}

void wk_set_variable_value(wk_call *call) {
    wk_debugging *debugging = wk_debugging_join(call);
    if (!debugging)
        return;
    const GArray *scopes = g_hash_table_lookup(
        debugging->scopes, GUINT_TO_POINTER(wk_debugging_id(call->params, "callFrameId")));
    int64_t number = wk_call_integer(call, "scopeNumber");
    if (!scopes || number < 0 || number >= scopes->len) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "no paused frame has this scope; take one from Debugger.paused");
        return;
    }
    const json_t *argument = json_object_get(call->params, "newValue");
    wk_debug_id source = wk_debugging_id(argument, "objectId");
    g_autofree char *literal = json_object_get(argument, "objectId") ? NULL : literal_of(argument);
    wk_debug_set(debugging->client, g_array_index(scopes, wk_debug_id, number),
                 wk_call_string(call, "variableName"), literal, source, wk_debugging_resume_or_warn,
                 wk_call_await(call, NULL));
}

void wk_set_member(wk_call *call) {
    wk_debugging *debugging = wk_debugging_join(call);
    if (debugging)
        wk_debug_set(debugging->client, wk_debugging_id(call->params, "objectId"),
                     wk_call_string(call, "name"), wk_call_string(call, "expression"), 0,
                     take_value, wk_call_await(call, NULL));
}

static void reply_with_threads(wk_call *call, const wk_debug_answer *answer) {
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "threads");
    for (size_t i = 0; i < answer->thread_count; i++) {
        wk_json_begin_object(json, NULL);
        wk_json_int(json, "id", answer->threads[i].id);
        wk_json_string(json, "name", answer->threads[i].name);
        wk_write_call_frames(call, json, &answer->threads[i], answer->pid);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void take_threads(const wk_debug_answer *answer, const GError *error, void *call) {
    if (answer)
        reply_with_threads(call, answer);
    wk_call_resume(error, call);
}

/* Each frame has its URL, so its script may be announced after the reply. */
static void announce_scripts(wk_call *call) {
    wk_debugger_announce(call, NULL);
}

void wk_get_paused_threads(wk_call *call) {
    wk_debugging *debugging = wk_debugging_join(call);
    if (debugging)
        wk_debug_threads(debugging->client, take_threads, wk_call_await(call, announce_scripts));
}
