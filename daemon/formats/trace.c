/* .trace.json: the trace events in a file, for Load profile in DevTools. */
#include "formats.h"
#include "wick/trace_events.h"

static void append_events(const char *array, size_t length, void *json) {
    wk_json_raw(json, NULL, array + 1, length - 2);
}

static void write_trace(const wk_profile *profile, const wk_write_options *options G_GNUC_UNUSED,
                        FILE *out) {
    wk_json json = {.out = out};
    wk_json_begin_object(&json, NULL);
    wk_json_begin_array(&json, "traceEvents");
    wk_trace_events(profile, append_events, &json);
    wk_json_end_array(&json);
    wk_json_end_object(&json);
    putc('\n', out);
}

const wk_format wk_trace_format = {
    .name = "trace",
    .extension = ".trace.json",
    .description = "Chrome trace with a wall-clock track for each thread, for DevTools",
    .write = write_trace,
};
