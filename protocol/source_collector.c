#include "wick/source_collector.h"

#include "sources.h"
#include "wick/attachments.h"
#include "wick/language.h"

struct wk_source_collector {
    wk_server_options places;
    wk_scripts *scripts;
};

wk_source_collector *wk_source_collector_new(wk_recording *recording, wk_engine *engine,
                                             wk_file_access *source_root) {
    wk_source_collector *collector = g_new(wk_source_collector, 1);
    *collector = (wk_source_collector){
        {.recording = recording, .engine = engine, .source_root = source_root},
        wk_scripts_new(recording, engine)};
    return collector;
}

void wk_source_collector_free(wk_source_collector *collector) {
    wk_scripts_free(collector->scripts);
    g_free(collector);
}

/* A set of file ids. A native frame without a line names its library, which is no source. */
static GHashTable *files_with_lines(const wk_stack_table *table) {
    GHashTable *files = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 0; id < wk_frame_count(table); id++)
        if (wk_frame_at(table, id)->line)
            g_hash_table_add(files, GUINT_TO_POINTER(wk_frame_at(table, id)->file_id));
    for (uint32_t id = 0; id < wk_stack_count(table); id++) {
        const wk_stack *stack = wk_stack_at(table, id);
        if (stack->line)
            g_hash_table_add(files, GUINT_TO_POINTER(wk_frame_at(table, stack->frame)->file_id));
    }
    return files;
}

static char *read_script(const wk_source_collector *collector, const wk_script *script,
                         GError **error) {
    g_autoptr(GArray) sources = wk_sources_new();
    wk_sources_add_from(sources, &collector->places, script);
    g_autofree char *text = wk_source_read(&g_array_index(sources, wk_source, 0), error);
    if (text && strlen(text) > WK_MAX_ATTACHMENT_BYTES) {
        wk_fail(error, WK_ERROR_INVALID, "%s is larger than 1 MiB", script->file);
        return NULL;
    }
    return g_steal_pointer(&text);
}

static void clear_row(void *data) {
    const wk_attachment_row *row = data;
    g_free((char *)row->name);
    g_free((char *)row->text);
}

wk_collected_sources wk_source_collector_read(const wk_source_collector *collector) {
    wk_collected_sources found = {.rows = g_array_new(false, false, sizeof(wk_attachment_row))};
    g_array_set_clear_func(found.rows, clear_row);
    g_autoptr(GHashTable) wanted =
        files_with_lines(wk_recording_table(collector->places.recording));
    for (uint32_t i = 0; i < wk_scripts_count(collector->scripts); i++) {
        const wk_script *script = wk_scripts_at(collector->scripts, i);
        if (!g_hash_table_contains(wanted, GUINT_TO_POINTER(script->id)) ||
            !wk_names_a_file(script->file))
            continue;
        char *text = read_script(collector, script, found.first_miss ? NULL : &found.first_miss);
        if (text) {
            wk_attachment_row row = {WK_ATTACHMENT_SOURCE, g_strdup(script->file), text};
            g_array_append_val(found.rows, row);
        } else {
            found.missed++;
        }
    }
    return found;
}
