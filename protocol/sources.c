#include "sources.h"

#include "wick/language.h"
#include "wick/runtime.h"

static void clear_source(void *data) {
    g_ptr_array_unref(((wk_source *)data)->accesses);
}

GArray *wk_sources_new(void) {
    GArray *sources = g_array_new(false, false, sizeof(wk_source));
    g_array_set_clear_func(sources, clear_source);
    return sources;
}

static void add_access(const wk_source *source, wk_file_access *access) {
    if (access)
        g_ptr_array_add(source->accesses, wk_file_access_ref(access));
}

void wk_sources_add(GArray *sources, const wk_service *service, const wk_script *script) {
    wk_sources_add_from(sources, &service->options, script);
}

void wk_sources_add_from(GArray *sources, const wk_server_options *options,
                         const wk_script *script) {
    wk_source source = {*script,
                        g_ptr_array_new_with_free_func((GDestroyNotify)wk_file_access_unref),
                        .is_saved = !options->engine};
    if (source.is_saved)
        add_access(&source, options->source_root);
    for (guint i = 0; i < script->accesses->len; i++)
        add_access(&source, script->accesses->pdata[i]);
    for (uint32_t id = 0; !source.is_saved && id < script->possible_processes; id++) {
        /* Native code, such as a container's launcher, has types only where it has samples. */
        const wk_process *process = wk_recording_process(options->recording, id);
        if (!g_str_equal(process->runtime, WK_NATIVE_VERSION))
            add_access(&source, wk_engine_file_access(options->engine, id));
    }
    g_array_append_val(sources, source);
}

char *wk_source_read(const wk_source *source, GError **error) {
    const char *file = source->script.file;
    if (!source->accesses->len) {
        wk_fail(error, WK_ERROR_NOT_FOUND, "cannot read %s: %s", file,
                source->is_saved ? "a saved profile has no sources; pass --source-root DIRECTORY"
                                 : "the files of its process are out of reach");
        return NULL;
    }
    if (source->script.in_too_many_places) {
        wk_fail(error, WK_ERROR_FAILED,
                "cannot read %s: too many containers have it; attach to one alone", file);
        return NULL;
    }
    g_autofree char *text = wk_read_source(source->accesses->pdata[0], file, error);
    for (guint i = 1; text && i < source->accesses->len; i++) {
        g_autofree char *other = wk_read_source(source->accesses->pdata[i], file, error);
        if (!other)
            return NULL;
        if (!g_str_equal(text, other)) {
            wk_fail(error, WK_ERROR_FAILED,
                    "cannot read %s: it differs between the processes; attach to one alone", file);
            return NULL;
        }
    }
    return g_steal_pointer(&text);
}
