#include "scripts.h"

struct wk_scripts {
    wk_recording *recording;
    wk_engine *engine;
    GPtrArray *in_order; /* wk_script */
    GHashTable *by_id;
    GArray *visited; /* bool by stack id, so that each stack is walked once */
};

static wk_script *script_of(wk_scripts *scripts, const wk_frame *frame) {
    wk_script *script = g_hash_table_lookup(scripts->by_id, GUINT_TO_POINTER(frame->file_id));
    if (script || !frame->file_id)
        return script;
    script = g_new(wk_script, 1);
    *script = (wk_script){.id = frame->file_id,
                          .file = frame->file,
                          .possible_processes = wk_recording_process_count(scripts->recording)};
    g_ptr_array_add(scripts->in_order, script);
    g_hash_table_insert(scripts->by_id, GUINT_TO_POINTER(script->id), script);
    return script;
}

/* Returns whether the file has only now been tied to a process. */
static bool note_file(wk_scripts *scripts, const wk_frame *frame, pid_t pid) {
    wk_script *script = script_of(scripts, frame);
    if (!script || script->pid)
        return false;
    script->pid = pid;
    script->possible_processes = 0;
    return true;
}

/* A worker may drop its privileges, name a file, and end before anybody asks for that file. */
static void note_rights(const wk_scripts *scripts, pid_t pid) {
    wk_file_access *access = scripts->engine ? wk_engine_file_access(scripts->engine, pid) : NULL;
    if (access)
        wk_file_access_refresh(access);
}

static void note_weight(wk_scripts *scripts, const wk_batch *batch) {
    g_array_set_size(scripts->visited, MAX(scripts->visited->len, batch->stack_count));
    bool *visited = (bool *)scripts->visited->data;
    pid_t refreshed = 0;
    for (wk_weights each = {.batch = batch}; wk_weights_next(&each);) {
        uint32_t process = wk_recording_thread(scripts->recording, each.weight.thread)->process;
        pid_t pid = wk_recording_process(scripts->recording, process)->pid;
        for (uint32_t id = each.weight.stack; !visited[id];) {
            const wk_stack *stack = wk_stack_at(batch->table, id);
            if (note_file(scripts, wk_frame_at(batch->table, stack->frame), pid) &&
                pid != refreshed)
                note_rights(scripts, refreshed = pid);
            visited[id] = true;
            id = stack->parent;
        }
    }
}

static void note_types(wk_scripts *scripts, const wk_batch *batch) {
    uint32_t known = wk_scripts_count(scripts);
    for (guint i = 0; i < batch->types->len; i++) {
        uint32_t function = g_array_index(batch->types, wk_type_row, i).function;
        script_of(scripts,
                  wk_frame_at(batch->table, wk_function_at(batch->table, function)->frame));
    }
    if (known == wk_scripts_count(scripts))
        return;
    for (uint32_t id = 0; id < wk_recording_process_count(scripts->recording); id++) {
        const wk_process *process = wk_recording_process(scripts->recording, id);
        if (process->end_ns == WK_NOT_ENDED)
            note_rights(scripts, process->pid);
    }
}

static void note_batch(const wk_batch *batch, void *scripts) {
    note_weight(scripts, batch);
    note_types(scripts, batch);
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
