#include "scripts.h"

#include "wick/visits.h"

/* Each place keeps descriptors open. */
enum {
    MOST_PLACES = 64
};

struct wk_scripts {
    wk_recording *recording;
    wk_engine *engine;
    GPtrArray *in_order; /* wk_script */
    GHashTable *by_id;
    GHashTable *visited; /* by process, a bit for each stack, so that it is walked once */
};

static void free_script(void *data) {
    g_ptr_array_unref(((wk_script *)data)->accesses);
    g_free(data);
}

static wk_script *script_of(wk_scripts *scripts, const wk_frame *frame) {
    wk_script *script = g_hash_table_lookup(scripts->by_id, GUINT_TO_POINTER(frame->file_id));
    if (script || !frame->file_id)
        return script;
    script = g_new(wk_script, 1);
    *script = (wk_script){.id = frame->file_id,
                          .file = frame->file,
                          .accesses =
                              g_ptr_array_new_with_free_func((GDestroyNotify)wk_file_access_unref),
                          .possible_processes = wk_recording_process_count(scripts->recording)};
    g_ptr_array_add(scripts->in_order, script);
    g_hash_table_insert(scripts->by_id, GUINT_TO_POINTER(script->id), script);
    return script;
}

static wk_file_access *access_of(const wk_scripts *scripts, uint32_t process) {
    return scripts->engine ? wk_engine_file_access(scripts->engine, process) : NULL;
}

/* Returns whether the file has only now been tied to that access, which may be NULL. */
static bool note_file(wk_scripts *scripts, const wk_frame *frame, wk_file_access *access) {
    wk_script *script = script_of(scripts, frame);
    if (!script)
        return false;
    script->possible_processes = 0;
    if (!access || script->in_too_many_places)
        return false;
    for (guint i = 0; i < script->accesses->len; i++)
        if (wk_file_access_resolves_alike(script->accesses->pdata[i], access, script->file))
            return false;
    script->in_too_many_places = script->accesses->len == MOST_PLACES;
    g_ptr_array_add(script->accesses, wk_file_access_ref(access));
    return true;
}

/* A worker may drop its privileges, name a file, and end before anybody asks for that file. */
static void note_rights(const wk_scripts *scripts, uint32_t process) {
    wk_file_access *access = access_of(scripts, process);
    if (access)
        wk_file_access_refresh(access);
}

/* Returns false if it had been visited. */
static bool visit(wk_scripts *scripts, uint32_t process, uint32_t stack) {
    void *key = GUINT_TO_POINTER(scripts->engine ? process : 0);
    GArray *bits = g_hash_table_lookup(scripts->visited, key);
    if (!bits)
        g_hash_table_insert(scripts->visited, key, bits = wk_visits_new());
    return wk_visit(bits, stack);
}

static void note_weight(wk_scripts *scripts, const wk_batch *batch) {
    uint32_t refreshed = UINT32_MAX;
    for (wk_weights each = {.batch = batch}; wk_weights_next(&each);) {
        uint32_t process = wk_recording_thread(scripts->recording, each.weight.thread)->process;
        for (uint32_t id = each.weight.stack; visit(scripts, process, id);) {
            const wk_stack *stack = wk_stack_at(batch->table, id);
            const wk_frame *frame = wk_frame_at(batch->table, stack->frame);
            if (note_file(scripts, frame, access_of(scripts, process)) && process != refreshed)
                note_rights(scripts, refreshed = process);
            id = stack->parent;
        }
    }
    for (guint i = 0; scripts->engine && i < batch->processes->len; i++) {
        const wk_process *process = &g_array_index(batch->processes, wk_process, i);
        if (process->end_ns != WK_NOT_ENDED)
            g_hash_table_remove(scripts->visited, GUINT_TO_POINTER(process->id));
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
            note_rights(scripts, id);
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
    scripts->in_order = g_ptr_array_new_with_free_func(free_script);
    scripts->by_id = g_hash_table_new(NULL, NULL);
    scripts->visited = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(wk_profile) so_far = wk_recording_snapshot(recording);
    note_batch(so_far, scripts);
    wk_recording_listen(recording, note_batch, scripts);
    return scripts;
}

void wk_scripts_free(wk_scripts *scripts) {
    wk_recording_unlisten(scripts->recording, note_batch, scripts);
    g_hash_table_unref(scripts->visited);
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

const wk_script *wk_scripts_name(wk_scripts *scripts, const char *file, wk_file_access *access) {
    /* A file has its id from the first frame that names it. */
    wk_stack_table *table = wk_recording_table(scripts->recording);
    const wk_frame *frame = wk_frame_at(table, wk_intern_frame(table, &(wk_frame){.file = file}));
    note_file(scripts, frame, access);
    return wk_scripts_find(scripts, frame->file_id);
}
