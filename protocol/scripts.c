#include "scripts.h"

struct wk_scripts {
    wk_recording *recording;
    wk_engine *engine;
    GPtrArray *in_order; /* wk_script */
    GHashTable *by_id;
    GArray *visited; /* bool by stack id, so that each stack is walked once */
};

static void note_file(wk_scripts *scripts, const wk_frame *frame, uint32_t thread) {
    if (!frame->file_id || wk_scripts_find(scripts, frame->file_id))
        return;
    uint32_t process = wk_recording_thread(scripts->recording, thread)->process;
    wk_script *script = g_new(wk_script, 1);
    *script = (wk_script){.id = frame->file_id,
                          .file = frame->file,
                          .pid = wk_recording_process(scripts->recording, process)->pid};
    g_ptr_array_add(scripts->in_order, script);
    g_hash_table_insert(scripts->by_id, GUINT_TO_POINTER(script->id), script);
}

/* A worker may drop its privileges, name a file, and end before anybody asks for that file. */
static void note_rights(const wk_scripts *scripts, uint32_t first_new) {
    pid_t previous = 0;
    for (uint32_t i = first_new; i < wk_scripts_count(scripts); i++) {
        pid_t pid = wk_scripts_at(scripts, i)->pid;
        wk_file_access *access =
            pid == previous ? NULL : wk_engine_file_access(scripts->engine, pid);
        if (access)
            wk_file_access_refresh(access);
        previous = pid;
    }
}

static void note_batch(const wk_batch *batch, void *data) {
    wk_scripts *scripts = data;
    uint32_t known = wk_scripts_count(scripts);
    g_array_set_size(scripts->visited, MAX(scripts->visited->len, batch->stack_count));
    bool *visited = (bool *)scripts->visited->data;
    for (wk_weights each = {.batch = batch}; wk_weights_next(&each);) {
        for (uint32_t id = each.weight.stack; !visited[id];) {
            const wk_stack *stack = wk_stack_at(batch->table, id);
            note_file(scripts, wk_frame_at(batch->table, stack->frame), each.weight.thread);
            visited[id] = true;
            id = stack->parent;
        }
    }
    if (scripts->engine)
        note_rights(scripts, known);
}

wk_scripts *wk_scripts_new(wk_recording *recording, wk_engine *engine) {
    wk_scripts *scripts = g_new0(wk_scripts, 1);
    scripts->recording = recording;
    scripts->engine = engine;
    scripts->in_order = g_ptr_array_new_with_free_func(g_free);
    scripts->by_id = g_hash_table_new(NULL, NULL);
    scripts->visited = g_array_new(false, true, sizeof(bool));
    g_autoptr(wk_profile) so_far = wk_recording_snapshot(recording);
    note_batch(so_far, scripts);
    wk_recording_listen(recording, note_batch, scripts);
    return scripts;
}

void wk_scripts_free(wk_scripts *scripts) {
    wk_recording_unlisten(scripts->recording, note_batch, scripts);
    g_array_unref(scripts->visited);
    g_hash_table_unref(scripts->by_id);
    g_ptr_array_unref(scripts->in_order);
    g_free(scripts);
}

uint32_t wk_scripts_count(const wk_scripts *scripts) {
    return scripts->in_order->len;
}

const wk_script *wk_scripts_at(const wk_scripts *scripts, uint32_t index) {
    return scripts->in_order->pdata[index];
}

const wk_script *wk_scripts_find(const wk_scripts *scripts, uint32_t id) {
    return g_hash_table_lookup(scripts->by_id, GUINT_TO_POINTER(id));
}
