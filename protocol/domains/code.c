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

typedef struct {
    wk_code *code;
    wk_file_access *access; /* may be NULL */
} live_view;

static void clear_live_view(void *data) {
    live_view *view = data;
    wk_code_free(view->code);
    g_clear_pointer(&view->access, wk_file_access_unref);
}

static void write_live(wk_call *call) {
    const GArray *views = call->data;
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "views");
    for (guint i = 0; i < views->len; i++) {
        const live_view *view = &g_array_index(views, live_view, i);
        wk_code_read_sources(view->code, wk_code_read_file, view->access);
        wk_code_write(view->code, json, NULL);
    }
    wk_json_end_array(json);
}

static void send_live(wk_call *call) {
    wk_call_offload(call, write_live, NULL);
}

static void take_live(GArray *found, const GError *error, void *data) {
    wk_call *call = data;
    GArray *views = g_array_new(false, false, sizeof(live_view));
    g_array_set_clear_func(views, clear_live_view);
    wk_call_set_data(call, views, (GDestroyNotify)g_array_unref);
    for (guint i = 0; found && !call->service->closing && i < found->len; i++) {
        wk_engine_view *each = &g_array_index(found, wk_engine_view, i);
        wk_file_access *access =
            wk_engine_file_access(call->service->options.engine, each->process);
        live_view view = {g_steal_pointer(&each->code), access ? wk_file_access_ref(access) : NULL};
        g_array_append_val(views, view);
    }
    wk_call_resume(error, call);
}

static void ask_engine(wk_call *call) {
    const wk_stack_table *table = wk_recording_table(call->service->options.recording);
    const wk_frame *found = NULL;
    for (uint32_t id = 1; id < wk_frame_count(table); id++) {
        const wk_frame *frame = wk_frame_at(table, id);
        if (!is_asked_for(call, frame->name, frame->file, frame->line))
            continue;
        if (found && (found->line != frame->line || found->file_id != frame->file_id)) {
            wk_call_fail(call, WK_RPC_INVALID_PARAMS,
                         "several functions have this name; give the \"file\" and \"line\" of one");
            return;
        }
        found = frame;
    }
    if (found)
        wk_engine_view_code(call->service->options.engine, found, take_live,
                            wk_call_await(call, send_live));
    else
        wk_call_fail(call, WK_RPC_INVALID_PARAMS,
                     "no such function has been sampled; give the \"name\" of a frame");
}

void wk_get_code(wk_call *call) {
    if (call->service->options.engine) {
        wk_call_sync(call, ask_engine);
        return;
    }
    call->profile = wk_recording_snapshot(call->service->options.recording);
    wk_call_offload(call, write_stored, NULL);
}
