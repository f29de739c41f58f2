/* .cpuprofile: one V8 profile, with flat "nodes" or the old nested "head". */
#include "json.h"
#include "v8.h"

typedef struct {
    wk_import *import;
    wk_v8_profile *profile;
} cpuprofile;

static void *begin(wk_import *import) {
    cpuprofile *file = g_new(cpuprofile, 1);
    *file = (cpuprofile){import, wk_v8_profile_new()};
    return file;
}

static void free_file(void *state) {
    wk_v8_profile_free(((cpuprofile *)state)->profile);
    g_free(state);
}

static bool read_member(void *state, wk_cursor *json) {
    cpuprofile *file = state;
    /* The reply to Profiler.stop, saved whole. */
    if (wk_at_key(json, "profile") && wk_peek(json) == WK_TOKEN_OBJECT)
        for (bool is = wk_enter_object(json); is && wk_next_member(json);)
            wk_v8_read_member(file->profile, json);
    else
        wk_v8_read_member(file->profile, json);
    return file->profile->nodes->len > 0;
}

static void build(void *state) {
    cpuprofile *file = state;
    wk_import *import = file->import;
    import->origin_ns = wk_v8_start_ns(import, file->profile);
    uint32_t thread = wk_import_thread(import, wk_import_process(import, 0, NULL, NULL), 0, NULL);
    wk_v8_build(import, file->profile, thread, false);
    if (file->profile->times->len)
        wk_import_notice_elapsed(import);
    if (!import->time_sum_ns && !file->profile->samples->len && !file->profile->has_start &&
        !import->cut_off)
        wk_import_fail(import, "it has nodes but no samples of time; Wick reads CPU profiles, "
                               "not heap profiles");
}

const wk_json_format wk_cpuprofile_json = {begin, read_member, build, free_file};
