#include "json.h"

enum {
    FORMAT_COUNT = 4
};

static const wk_json_format *const FORMATS[FORMAT_COUNT] = {&wk_trace_json, &wk_cpuprofile_json,
                                                            &wk_speedscope_json, &wk_turbo_json};

static bool is_json(wk_bytes head) {
    return wk_bytes_match(head, "\\A(\\{\\s*([\"}]|\\z)|\\[\\s*([][{\"]|\\z))", NULL);
}

/* Returns the index of the format that the file is in, or -1. */
static int read_members(wk_cursor *json, void *const *states) {
    if (wk_peek(json) == WK_TOKEN_ARRAY) {
        g_strlcpy(json->key, "traceEvents", sizeof json->key);
        FORMATS[0]->read_member(states[0], json);
        return 0;
    }
    int owner = -1;
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (owner >= 0)
            FORMATS[owner]->read_member(states[owner], json);
        for (int i = 0; i < FORMAT_COUNT && owner < 0 && wk_value_waits(json); i++)
            if (FORMATS[i]->read_member(states[i], json))
                owner = i;
    }
    return owner;
}

static wk_profile *read_json(wk_input *input, GError **error) {
    g_autoptr(wk_import) import = wk_import_new();
    g_autoptr(wk_cursor) json = wk_cursor_new(input, import);
    void *states[FORMAT_COUNT];
    for (int i = 0; i < FORMAT_COUNT; i++)
        states[i] = FORMATS[i]->begin(import);
    int owner = read_members(json, states);
    wk_cursor_finish(json);
    if (owner < 0 && wk_cursor_ok(json))
        wk_refuse_content(false, &import->error);
    if (owner >= 0 && !import->error)
        FORMATS[owner]->build(states[owner]);
    for (int i = 0; i < FORMAT_COUNT; i++)
        FORMATS[i]->free(states[i]);
    return wk_import_finish(import, error);
}

const wk_reader wk_json_reader = {
    ".cpuprofile, Chrome and PyTorch traces, speedscope, `node --trace-turbo`", is_json, read_json};
