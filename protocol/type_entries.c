#include "type_entries.h"

#include "domain.h"
#include "omissions.h"
#include "sources.h"
#include "wick/language.h"
#include "wick/trace_events.h"

typedef struct {
    const wk_stack_table *table;
    GArray *rows;
    GArray *sources;
    GHashTable *source_by_file; /* file_id -> its index in `sources`, plus 1 */
} taken_types;

typedef struct {
    uint32_t offset;
    wk_slot_types types;
} entry;

static void free_taken(void *data) {
    taken_types *taken = data;
    g_array_unref(taken->rows);
    g_array_unref(taken->sources);
    g_hash_table_unref(taken->source_by_file);
    g_free(taken);
}

static int compare_entries(const void *left_entry, const void *right_entry) {
    uint32_t left = ((const entry *)left_entry)->offset;
    uint32_t right = ((const entry *)right_entry)->offset;
    return (left > right) - (left < right);
}

static void add_entry(GArray *entries, uint32_t offset, wk_slot_types types) {
    if (types.count)
        g_array_append_val(entries, ((entry){offset, types}));
}

static void add_entries(GArray *entries, const wk_signature *signature,
                        const wk_function_offsets *offsets) {
    for (uint32_t i = 0; i < signature->function->parameter_count; i++)
        add_entry(entries, offsets->parameter_ends[i], signature->parameters[i]);
    add_entry(entries, offsets->end, signature->returns);
}

/* The signatures are those of one file. `source` is NULL if they have none. */
static GArray *place(const wk_source *source, const wk_signature *signatures, size_t count,
                     GArray *omissions) {
    const wk_language *language = wk_language_named(signatures->frame->language);
    g_autoptr(GError) unreadable = NULL;
    g_autofree char *text =
        source && language && language->scan_source ? wk_source_read(source, &unreadable) : NULL;
    if (!text && !unreadable)
        wk_fail(&unreadable, WK_ERROR_UNSUPPORTED, "it has no source that Wick can read");
    void *scanned = text ? language->scan_source(text) : NULL;
    GArray *entries = g_array_new(false, false, sizeof(entry));
    for (const wk_signature *each = signatures; each < signatures + count; each++) {
        wk_function_offsets offsets;
        g_autoptr(GError) missing = NULL;
        if (scanned && language->locate(scanned, each, &offsets, &missing))
            add_entries(entries, each, &offsets);
        else
            wk_omit(omissions, each->frame->name, each->frame->file, each->frame->line,
                    (scanned ? missing : unreadable)->message);
    }
    if (scanned)
        language->free_source(scanned);
    g_array_sort(entries, compare_entries);
    return entries;
}

/* Merges the entries from `first` on that share its offset, and returns the next one. */
static guint write_entry(wk_json *json, const GArray *entries, guint first) {
    const entry *each = (const entry *)entries->data;
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "offset", each[first].offset);
    wk_json_begin_array(json, "types");
    guint next = first;
    for (; next < entries->len && each[next].offset == each[first].offset; next++) {
        for (uint32_t i = 0; i < each[next].types.count; i++) {
            const char *type = each[next].types.rows[i].type;
            if (!g_hash_table_add(written, (void *)type))
                continue;
            g_autofree char *name = wk_type_name(type);
            wk_json_begin_object(json, NULL);
            wk_json_string(json, "name", name);
            wk_json_end_object(json);
        }
    }
    wk_json_end_array(json);
    wk_json_end_object(json);
    return next;
}

static void write_script(wk_json *json, const wk_frame *frame, const GArray *entries) {
    g_autofree char *id = g_strdup_printf("%u", frame->file_id);
    g_autofree char *url = wk_script_url(frame->file);
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "scriptId", id);
    wk_json_string(json, "url", url);
    wk_json_begin_array(json, "entries");
    for (guint next = 0; next < entries->len;)
        next = write_entry(json, entries, next);
    wk_json_end_array(json);
    wk_json_end_object(json);
}

static const wk_source *source_of(const taken_types *taken, const wk_frame *frame) {
    void *found = g_hash_table_lookup(taken->source_by_file, GUINT_TO_POINTER(frame->file_id));
    return found ? &g_array_index(taken->sources, wk_source, GPOINTER_TO_UINT(found) - 1) : NULL;
}

static void write_result(wk_call *call) {
    const taken_types *taken = call->data;
    g_autoptr(GArray) signatures = wk_signatures_new(taken->table, taken->rows);
    g_autoptr(GArray) omissions = wk_omissions_new();
    const wk_signature *each = (const wk_signature *)signatures->data;
    bool sampled = false;
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "result");
    for (guint first = 0, end = 0; first < signatures->len; first = end) {
        const wk_frame *frame = each[first].frame;
        for (; end < signatures->len && each[end].frame->file_id == frame->file_id; end++)
            sampled |= each[end].sampled;
        g_autoptr(GArray) entries =
            place(source_of(taken, frame), &each[first], end - first, omissions);
        if (entries->len)
            write_script(json, frame, entries);
    }
    wk_json_end_array(json);
    if (sampled)
        wk_json_bool(json, "sampled", true);
    wk_write_omissions(json, omissions);
}

static void offload_result(wk_call *call) {
    wk_call_offload(call, write_result, NULL);
}

void wk_reply_type_entries(wk_call *call, GArray *rows) {
    taken_types *taken = g_new(taken_types, 1);
    *taken = (taken_types){wk_recording_table(call->service->options.recording), rows,
                           wk_sources_new(), g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < rows->len; i++) {
        uint32_t function = g_array_index(rows, wk_type_row, i).function;
        const wk_frame *frame =
            wk_frame_at(taken->table, wk_function_at(taken->table, function)->frame);
        const wk_script *script = wk_scripts_find(call->service->scripts, frame->file_id);
        if (!script || source_of(taken, frame))
            continue;
        wk_sources_add(taken->sources, call->service, script);
        g_hash_table_insert(taken->source_by_file, GUINT_TO_POINTER(script->id),
                            GUINT_TO_POINTER(taken->sources->len));
    }
    wk_call_set_data(call, taken, free_taken);
    wk_debugger_announce(call, offload_result);
}
