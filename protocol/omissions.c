#include "omissions.h"

#include "wick/trace_events.h"

typedef struct {
    const char *name, *file;
    int64_t line;
    char *reason;
} omission;

static void clear_omission(void *data) {
    g_free(((omission *)data)->reason);
}

GArray *wk_omissions_new(void) {
    GArray *omissions = g_array_new(false, false, sizeof(omission));
    g_array_set_clear_func(omissions, clear_omission);
    return omissions;
}

void wk_omit(GArray *omissions, const char *name, const char *file, int64_t line,
             const char *reason) {
    omission row = {name, file, line, g_utf8_make_valid(reason, -1)};
    g_array_append_val(omissions, row);
}

void wk_write_omissions(wk_json *json, const GArray *omissions) {
    if (!omissions->len)
        return;
    wk_json_begin_array(json, "omitted");
    for (guint i = 0; i < omissions->len; i++) {
        const omission *row = &g_array_index(omissions, omission, i);
        g_autofree char *url = wk_script_url(row->file);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "functionName", row->name);
        wk_json_string(json, "url", url);
        wk_json_int(json, "line", row->line);
        wk_json_string(json, "reason", row->reason);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}
