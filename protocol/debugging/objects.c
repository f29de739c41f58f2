#include <math.h>

#include "debugging.h"
#include "wick/trace_events.h"

#define LARGEST_SAFE_INTEGER INT64_C(9007199254740991)

void wk_write_id(wk_json *json, const char *key, uint32_t id) {
    char text[sizeof "4294967295"];
    g_snprintf(text, sizeof text, "%u", id);
    wk_json_string(json, key, text);
}

void wk_write_location(wk_json *json, const char *key, const wk_script *script, uint32_t line) {
    wk_json_begin_object(json, key);
    wk_write_id(json, "scriptId", script ? script->id : 0);
    wk_json_int(json, "lineNumber", line ? line - 1 : 0);
    wk_json_int(json, "columnNumber", 0);
    wk_json_end_object(json);
}

static void write_integer(wk_json *json, const char *exact) {
    gint64 number;
    if (g_ascii_string_to_signed(exact, 10, -LARGEST_SAFE_INTEGER, LARGEST_SAFE_INTEGER, &number,
                                 NULL)) {
        wk_json_string(json, "type", "number");
        wk_json_int(json, "value", number);
        return;
    }
    g_autofree char *literal = g_strconcat(exact, "n", NULL);
    wk_json_string(json, "type", "bigint");
    wk_json_string(json, "unserializableValue", literal);
}

static void write_float(wk_json *json, const char *exact) {
    double number = g_ascii_strtod(exact, NULL);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_dtostr(text, sizeof text, number);
    wk_json_string(json, "type", "number");
    if (isfinite(number))
        wk_json_raw(json, "value", text, strlen(text));
    else
        wk_json_string(json, "unserializableValue",
                       isnan(number) ? "NaN"
                       : number > 0  ? "Infinity"
                                     : "-Infinity");
}

/* Functions and arrays are plain objects, since DevTools would look into those with JavaScript. */
void wk_write_remote_object(wk_json *json, const char *key, const wk_debug_value *value) {
    wk_json_begin_object(json, key);
    switch (value->kind) {
    case WK_VALUE_INTEGER:
        write_integer(json, value->exact);
        break;
    case WK_VALUE_FLOAT:
        write_float(json, value->exact);
        break;
    case WK_VALUE_BOOLEAN:
        wk_json_string(json, "type", "boolean");
        wk_json_bool(json, "value", g_str_equal(value->exact, "true"));
        break;
    case WK_VALUE_STRING:
        wk_json_string(json, "type", "string");
        wk_json_string(json, "value", value->exact);
        break;
    case WK_VALUE_NULL:
        wk_json_string(json, "type", "object");
        wk_json_string(json, "subtype", "null");
        wk_json_raw(json, "value", "null", strlen("null"));
        break;
    default:
        wk_json_string(json, "type", "object");
        if (value->members)
            wk_write_id(json, "objectId", value->members);
    }
    if (value->type)
        wk_json_string(json, "className", value->type);
    /* DevTools puts its own quotes around a string's description. */
    if (value->kind != WK_VALUE_STRING)
        wk_json_string(json, "description", value->text);
    wk_json_end_object(json);
}

static void write_scopes(wk_call *call, wk_json *json, const wk_debug_frame *frame) {
    static const char *const TYPES[] = {[WK_SCOPE_BLOCK] = "block",
                                        [WK_SCOPE_LOCAL] = "local",
                                        [WK_SCOPE_CLOSURE] = "closure",
                                        [WK_SCOPE_NAMESPACE] = "module",
                                        [WK_SCOPE_GLOBAL] = "global"};
    GArray *ids = g_array_new(false, false, sizeof(wk_debug_id));
    wk_json_begin_array(json, "scopeChain");
    for (size_t i = 0; i < frame->scope_count; i++) {
        const wk_debug_scope *scope = &frame->scopes[i];
        g_array_append_val(ids, scope->members);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "type", TYPES[scope->kind]);
        if (*scope->name)
            wk_json_string(json, "name", scope->name);
        wk_write_remote_object(json, "object",
                               &(wk_debug_value){.text = scope->name, .members = scope->members});
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
    g_hash_table_insert(wk_debugging_join(call)->scopes, GUINT_TO_POINTER(frame->id), ids);
}

void wk_write_call_frames(wk_call *call, wk_json *json, const wk_debug_thread *thread, pid_t pid) {
    wk_json_begin_array(json, "callFrames");
    for (size_t i = 0; i < thread->frame_count; i++) {
        const wk_debug_frame *frame = &thread->frames[i];
        g_autofree char *url = wk_script_url(frame->file);
        wk_json_begin_object(json, NULL);
        wk_write_id(json, "callFrameId", frame->id);
        wk_json_string(json, "functionName", frame->function);
        wk_write_location(json, "location", wk_debugging_script(call, frame->file, pid),
                          frame->line);
        wk_json_string(json, "url", url);
        write_scopes(call, json, frame);
        wk_json_bool(json, "canBeRestarted", true);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}
