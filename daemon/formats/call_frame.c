#include "call_frame.h"

#include <inttypes.h>

#include "wick/trace_events.h"

char *wk_script_url(const char *file) {
    char *url = g_path_is_absolute(file) ? g_filename_to_uri(file, NULL, NULL) : NULL;
    return url ? url : g_strdup(file);
}

static void write_frame(wk_json *json, const wk_frame *frame) {
    char script_id[sizeof "4294967295"];
    g_snprintf(script_id, sizeof script_id, "%" PRIu32, frame->file_id);
    g_autofree char *url = wk_script_url(frame->file);
    wk_json_begin_object(json, "callFrame");
    wk_json_string(json, "functionName", frame->name);
    wk_json_string(json, "scriptId", script_id);
    wk_json_string(json, "url", url);
    wk_json_int(json, "lineNumber", (int64_t)frame->line - 1);
    wk_json_int(json, "columnNumber", frame->line ? 0 : -1);
    wk_json_end_object(json);
}

void wk_write_marker_frame(wk_json *json, const char *name) {
    write_frame(json, &(wk_frame){.name = name, .file = ""});
}

void wk_write_call_frame(wk_json *json, const wk_profile *profile, const wk_flame_node *node) {
    if (node->state == WK_STATE_RUNNING)
        write_frame(json, wk_frame_at(profile->table, node->frame));
    else
        wk_write_marker_frame(json, wk_state_leaf(node->state));
}

char *wk_disguise_name(const char *name) {
    static const char zero_width_space[] = "\u200b";
    return g_strconcat(zero_width_space, name, NULL);
}
