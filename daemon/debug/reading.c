#include <string.h>

#include "model.h"

uint32_t debug_number(const json_t *object, const char *key) {
    json_int_t number = wk_member_integer(object, key);
    return number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
}

int debug_choice(const json_t *object, const char *key, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (g_str_equal(names[i], wk_member_text(object, key)))
            return i;
    return 0;
}

const debug_handle *debug_find_handle(const wk_debugger *debugger, wk_debug_id id, GError **error) {
    const debug_handle *found = g_hash_table_lookup(debugger->handles, GUINT_TO_POINTER(id));
    if (!found)
        wk_fail(error, WK_ERROR_NOT_FOUND,
                "no frame or value has this id; they last only until their process resumes");
    return found;
}

static gboolean is_of_process(void *id G_GNUC_UNUSED, void *handle, void *process) {
    return ((const debug_handle *)handle)->process == process;
}

void debug_forget_handles(wk_debugger *debugger, const debuggee *process) {
    g_hash_table_foreach_remove(debugger->handles, is_of_process, (void *)process);
}

debug_reader debug_reader_for(wk_debugger *debugger, debuggee *process, json_t *message) {
    return (debug_reader){debugger, process, json_incref(message),
                          g_ptr_array_new_with_free_func(g_free)};
}

void debug_reader_clear(debug_reader *reader) {
    json_decref(reader->message);
    g_ptr_array_unref(reader->blocks);
}

void *debug_reader_allocate(debug_reader *reader, size_t count, size_t size) {
    void *block = g_malloc0_n(count, size);
    g_ptr_array_add(reader->blocks, block);
    return block;
}

static wk_debug_id read_handle(debug_reader *reader, const json_t *object) {
    debug_handle handle = {reader->process, wk_member_integer(object, "handle")};
    if (handle.handle <= 0)
        return 0;
    wk_debug_id id = ++reader->debugger->last_id;
    g_hash_table_insert(reader->debugger->handles, GUINT_TO_POINTER(id),
                        g_memdup2(&handle, sizeof handle));
    return id;
}

/* A NUL would cut the text short, and make it equal to another, so its symbol stands for it. */
static const char *read_whole_text(debug_reader *reader, const json_t *object, const char *key) {
    const char *text = wk_member_text(object, key);
    const char *end = text + json_string_length(json_object_get(object, key));
    if (text + strlen(text) == end)
        return text;
    GString *whole = g_string_new(text);
    while ((text += strlen(text)) < end)
        g_string_append_printf(whole, "␀%s", ++text);
    char *kept = g_string_free(whole, false);
    g_ptr_array_add(reader->blocks, kept);
    return kept;
}

wk_debug_value debug_read_value(debug_reader *reader, const json_t *value) {
    static const char *const KINDS[] = {"other",  "integer",     "float", "character", "boolean",
                                        "string", "address",     "null",  "function",  "structure",
                                        "array",  "unavailable", NULL};
    bool has_exact = json_is_string(json_object_get(value, "exact"));
    return (wk_debug_value){.name = read_whole_text(reader, value, "name"),
                            .kind = debug_choice(value, "kind", KINDS),
                            .type = wk_member_text(value, "type"),
                            .text = read_whole_text(reader, value, "text"),
                            .exact = read_whole_text(reader, value, has_exact ? "exact" : "text"),
                            .members = read_handle(reader, value)};
}

static wk_debug_frame read_frame(debug_reader *reader, const json_t *frame) {
    static const char *const KINDS[] = {"block", "local", "closure", "namespace", "global", NULL};
    const json_t *list = json_object_get(frame, "scopes");
    size_t count = json_array_size(list);
    wk_debug_scope *scopes = debug_reader_allocate(reader, count, sizeof *scopes);
    for (size_t i = 0; i < count; i++) {
        const json_t *scope = json_array_get(list, i);
        scopes[i] = (wk_debug_scope){debug_choice(scope, "kind", KINDS),
                                     wk_member_text(scope, "name"), read_handle(reader, scope)};
    }
    return (wk_debug_frame){.id = read_handle(reader, frame),
                            .function = wk_member_text(frame, "function"),
                            .file = wk_member_text(frame, "file"),
                            .line = debug_number(frame, "line"),
                            .scopes = scopes,
                            .scope_count = count};
}

wk_debug_thread debug_read_thread(debug_reader *reader, const json_t *thread) {
    const json_t *list = json_object_get(thread, "frames");
    size_t count = MIN(json_array_size(list), WK_DEBUG_MOST_FRAMES);
    wk_debug_frame *frames = debug_reader_allocate(reader, count, sizeof *frames);
    for (size_t i = 0; i < count; i++)
        frames[i] = read_frame(reader, json_array_get(list, i));
    return (wk_debug_thread){debug_number(thread, "id"), wk_member_text(thread, "name"), frames,
                             count};
}
