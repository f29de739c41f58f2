#include "code.h"

#include "wick/code_store.h"

static bool is_asked_for(const wk_call *call, const char *function, const char *file,
                         int64_t line) {
    return g_str_equal(function, wk_call_string(call, "function")) &&
           (!wk_call_has(call, "file") || g_str_equal(file, wk_call_string(call, "file"))) &&
           (!wk_call_has(call, "line") || line == wk_call_integer(call, "line"));
}

static void write_stored(wk_call *call) {
    g_autoptr(GArray) stored = wk_list_stored_code(call->profile);
    g_autoptr(GPtrArray) views = g_ptr_array_new_with_free_func(g_free);
    size_t size = 0;
    for (guint i = 0; i < stored->len && size <= (size_t)WK_MAX_CODE_MIB << 20; i++) {
        const wk_stored_code *each = &g_array_index(stored, wk_stored_code, i);
        if (!is_asked_for(call, each->function, each->file, each->line))
            continue;
        g_autoptr(GError) error = NULL;
        char *view = wk_load_stored_code(call->profile, each, &error);
        if (!view) {
            wk_call_fail(call, WK_RPC_SERVER_ERROR, "%s", error->message);
            return;
        }
        size += strlen(view);
        g_ptr_array_add(views, view);
    }
    if (!views->len) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "this profile has no code of that function; record it with --code NAME");
        return;
    }
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "views");
    for (guint i = 0; i < views->len; i++)
        wk_json_raw(json, NULL, views->pdata[i], strlen(views->pdata[i]));
    wk_json_end_array(json);
}

void wk_get_code(wk_call *call) {
    call->profile = wk_recording_snapshot(call->service->options.recording);
    wk_call_offload(call, write_stored, NULL);
}
