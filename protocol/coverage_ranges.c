/* A back end's coverage as the protocol's: ranges of UTF-16 units in scripts. */
#include "coverage.h"
#include "debugging/debugging.h"
#include "omissions.h"
#include "sources.h"
#include "wick/clock.h"
#include "wick/json_members.h"
#include "wick/text.h"
#include "wick/trace_events.h"

typedef struct {
    json_t *reply;
    GArray *sources; /* one for each of its scripts */
    bool is_precise;
} taken_coverage;

/* Of a line's text, without its indentation and its end. */
typedef struct {
    int64_t start, end;
    const char *text; /* from `start` on; only in a list of lines */
} span;

static void free_taken(void *data) {
    taken_coverage *taken = data;
    json_decref(taken->reply);
    g_array_unref(taken->sources);
    g_free(taken);
}

static GArray *lines_of(const char *text) {
    GArray *lines = g_array_new(false, false, sizeof(span));
    span line = {.text = text};
    int64_t offset = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        bool is_indentation = offset == line.start && (*at == ' ' || *at == '\t');
        offset += wk_utf16_units(at, at + 1);
        if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
            g_array_append_val(lines, line);
            line = (span){offset, offset, at + 1};
        } else if (is_indentation) {
            line = (span){offset, offset, at + 1};
        } else if (*at != '\r') {
            line.end = offset;
        }
    }
    g_array_append_val(lines, line);
    return lines;
}

static void write_range(wk_json *json, span range, int64_t count) {
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "startOffset", range.start);
    wk_json_int(json, "endOffset", range.end);
    wk_json_int(json, "count", count);
    wk_json_end_object(json);
}

/* A definition starts with its name's line, or with a decorator. */
static bool may_define(const char *text, const char *name) {
    return *text == '@' || g_strstr_len(text, (gssize)strcspn(text, "\r\n"), name);
}

/* False if the file no longer has the function there. */
static bool find_span(const json_t *function, const GArray *lines, span *found) {
    int64_t first = wk_member_integer(function, "line"), last = wk_member_integer(function, "last");
    if (!lines || (first && (first < 1 || last < first || last > lines->len)))
        return false;
    const span *each = (const span *)lines->data;
    *found = first ? (span){each[first - 1].start, .end = each[last - 1].end}
                   : (span){.end = each[lines->len - 1].end};
    return !first || may_define(each[first - 1].text, wk_member_text(function, "name"));
}

static bool write_function(wk_json *json, const json_t *function, const GArray *lines) {
    const json_t *ranges = json_object_get(function, "ranges");
    span whole = {0};
    if (!ranges && !find_span(function, lines, &whole))
        return false;
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "functionName", wk_member_text(function, "name"));
    wk_json_begin_array(json, "ranges");
    if (!ranges)
        write_range(json, whole, wk_member_integer(function, "count"));
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        const json_t *range = json_array_get(ranges, i);
        write_range(json,
                    (span){wk_member_integer(range, "startOffset"),
                           .end = wk_member_integer(range, "endOffset")},
                    wk_member_integer(range, "count"));
    }
    wk_json_end_array(json);
    wk_json_bool(json, "isBlockCoverage", json_is_true(json_object_get(function, "blocks")));
    wk_json_end_object(json);
    return true;
}

static void write_script(wk_json *json, const wk_source *source, const json_t *functions,
                         GArray *omissions) {
    bool needs_text = !json_object_get(json_array_get(functions, 0), "ranges");
    g_autoptr(GError) unreadable = NULL;
    g_autofree char *text = needs_text ? wk_source_read(source, &unreadable) : NULL;
    g_autoptr(GArray) lines = text ? lines_of(text) : NULL;
    g_autofree char *url = wk_script_url(source->script.file);
    wk_json_begin_object(json, NULL);
    wk_write_id(json, "scriptId", source->script.id);
    wk_json_string(json, "url", url);
    wk_json_begin_array(json, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *function = json_array_get(functions, i);
        if (write_function(json, function, lines) || !wk_member_integer(function, "count"))
            continue;
        const char *reason = unreadable ? unreadable->message : "its file has changed since it ran";
        wk_omit(omissions, wk_member_text(function, "name"), source->script.file,
                wk_member_integer(function, "line"), reason);
    }
    wk_json_end_array(json);
    wk_json_end_object(json);
}

void wk_write_coverage_time(wk_json *json) {
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(seconds, sizeof seconds, "%.6f", (double)wk_now_ns() / WK_SECOND);
    wk_json_raw(json, "timestamp", seconds, strlen(seconds));
}

static void write_result(wk_call *call) {
    const taken_coverage *taken = call->data;
    const json_t *scripts = json_object_get(taken->reply, "scripts");
    g_autoptr(GArray) omissions = wk_omissions_new();
    wk_json *json = wk_call_reply(call);
    if (taken->is_precise)
        wk_write_coverage_time(json);
    if (taken->is_precise && json_is_true(json_object_get(taken->reply, "incomplete")))
        wk_json_bool(json, "incomplete", true);
    wk_json_begin_array(json, "result");
    for (guint i = 0; i < taken->sources->len; i++)
        write_script(json, &g_array_index(taken->sources, wk_source, i),
                     json_object_get(json_array_get(scripts, i), "functions"), omissions);
    wk_json_end_array(json);
    wk_write_omissions(json, omissions);
}

static void offload_result(wk_call *call) {
    wk_call_offload(call, write_result, NULL);
}

void wk_reply_coverage(wk_call *call, pid_t pid, json_t *reply, bool is_precise) {
    taken_coverage *taken = g_new(taken_coverage, 1);
    *taken = (taken_coverage){json_incref(reply), wk_sources_new(), is_precise};
    const json_t *scripts = json_object_get(reply, "scripts");
    for (size_t i = 0; i < json_array_size(scripts); i++)
        wk_sources_add(
            taken->sources, call->service,
            wk_debugging_script(call, wk_member_text(json_array_get(scripts, i), "file"), pid));
    wk_call_set_data(call, taken, free_taken);
    wk_debugger_announce(call, offload_result);
}
