/* JSON batches back into a recording. Nothing reaches the recording before it is checked. */
#include <inttypes.h>

#include "json_rows.h"
#include "wick/attachments.h"
#include "wick/clock.h"
#include "wick/stream.h"

#define COLUMNS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    MAX_CHARACTER_BYTES = 4
};

struct wk_stream_decoder {
    wk_recording *recording;             /* NULL until the header has come */
    GArray *frames, *stacks, *functions; /* the stream's id -> the table's */
    GArray *thread_times;                /* thread_time by thread */
    GArray *gaps; /* wk_gap, kept here because a recording would merge them */
    size_t batch_number;
    bool complete;
    /* Sums so far, so that no reader of the profile can overflow. */
    wk_total weight;
    wk_sampler_stats stats;
    int64_t gap_count, type_count;
};

/* Where a thread's latest sample ended, and in which batch. */
typedef struct {
    int64_t end_ns;
    size_t batch_number;
} thread_time;

wk_stream_decoder *wk_stream_decoder_new(void) {
    wk_stream_decoder *decoder = g_new0(wk_stream_decoder, 1);
    decoder->frames = g_array_new(false, true, sizeof(uint32_t));
    decoder->stacks = g_array_new(false, true, sizeof(uint32_t));
    decoder->functions = g_array_new(false, true, sizeof(uint32_t));
    decoder->thread_times = g_array_new(false, true, sizeof(thread_time));
    decoder->gaps = g_array_new(false, false, sizeof(wk_gap));
    g_array_set_size(decoder->frames, WK_ROOT_FRAME + 1);
    g_array_set_size(decoder->stacks, WK_ROOT_STACK + 1);
    return decoder;
}

void wk_stream_decoder_free(wk_stream_decoder *decoder) {
    g_clear_pointer(&decoder->recording, wk_recording_free);
    g_array_unref(decoder->frames);
    g_array_unref(decoder->stacks);
    g_array_unref(decoder->functions);
    g_array_unref(decoder->thread_times);
    g_array_unref(decoder->gaps);
    g_free(decoder);
}

static int64_t read_time(wk_rows *rows, const char *field) {
    return wk_rows_int(rows, field, 0, WK_STREAM_MAX_VALUE);
}

static int64_t read_end(wk_rows *rows) {
    return wk_rows_has(rows, "endNs") ? read_time(rows, "endNs") : WK_NOT_ENDED;
}

static uint32_t read_line(wk_rows *rows) {
    return (uint32_t)wk_rows_int(rows, "line", 0, UINT32_MAX);
}

/* Reads a multiple of `unit` that adds to `sum`. */
static int64_t read_amount(wk_rows *rows, const char *field, int64_t unit, int64_t *sum) {
    int64_t amount = wk_rows_int(rows, field, 0, WK_STREAM_MAX_VALUE / unit) * unit;
    if (amount > WK_STREAM_MAX_VALUE - *sum) {
        wk_rows_fail(rows, field, "takes its sum above %" PRId64, WK_STREAM_MAX_VALUE);
        return 0;
    }
    *sum += amount;
    return amount;
}

static uint32_t read_translated(wk_rows *rows, const char *field, const GArray *ids) {
    return g_array_index(ids, uint32_t, wk_rows_id(rows, field, ids->len));
}

static uint32_t read_thread(const wk_stream_decoder *decoder, wk_rows *rows) {
    return wk_rows_id(rows, "thread", decoder->thread_times->len);
}

static void decode_process(wk_stream_decoder *decoder, wk_rows *rows) {
    uint32_t count = wk_recording_process_count(decoder->recording);
    wk_process row = {.id = (uint32_t)wk_rows_int(rows, "id", 0, count)};
    row.pid = (int32_t)wk_rows_int(rows, "pid", 0, INT32_MAX);
    row.host = wk_rows_string(rows, "host");
    row.name = wk_rows_string(rows, "name");
    row.runtime = wk_rows_string(rows, "runtime");
    row.end_ns = read_end(rows);
    row.exit_status = wk_rows_has(rows, "exitStatus")
                          ? (int32_t)wk_rows_int(rows, "exitStatus", 0, INT32_MAX)
                          : WK_STATUS_UNKNOWN;
    if (*rows->fault)
        return;
    if (row.id < count)
        wk_recording_update_process(decoder->recording, &row);
    else
        wk_recording_add_process(decoder->recording, &row);
}

static void decode_thread(wk_stream_decoder *decoder, wk_rows *rows) {
    uint32_t count = wk_recording_thread_count(decoder->recording);
    wk_thread row = {.id = (uint32_t)wk_rows_int(rows, "id", 0, count)};
    row.process = wk_rows_id(rows, "process", wk_recording_process_count(decoder->recording));
    row.tid = (int32_t)wk_rows_int(rows, "tid", 0, INT32_MAX);
    row.name = wk_rows_string(rows, "name");
    row.start_ns = read_time(rows, "startNs");
    row.end_ns = read_end(rows);
    const char *kind = wk_rows_string(rows, "kind");
    row.kind = g_str_equal(kind, "task") ? WK_THREAD_TASK : WK_THREAD_OS;
    if (row.kind == WK_THREAD_OS && !g_str_equal(kind, "thread"))
        wk_rows_fail(rows, "kind", "is neither \"thread\" nor \"task\"");
    if (*rows->fault)
        return;
    if (row.id < count) {
        wk_recording_update_thread(decoder->recording, &row);
    } else {
        wk_recording_add_thread(decoder->recording, &row);
        g_array_set_size(decoder->thread_times, count + 1);
    }
}

static void decode_frame(wk_stream_decoder *decoder, wk_rows *rows) {
    wk_frame row = {.name = wk_rows_string(rows, "name")};
    row.file = wk_rows_string(rows, "file");
    row.line = read_line(rows);
    row.language = wk_rows_string(rows, "language");
    row.category = wk_rows_id(rows, "category", WK_CATEGORY_COUNT);
    uint32_t id = wk_intern_frame(wk_recording_table(decoder->recording), &row);
    g_array_append_val(decoder->frames, id);
}

static void decode_stack(wk_stream_decoder *decoder, wk_rows *rows) {
    uint32_t parent = read_translated(rows, "parent", decoder->stacks);
    uint32_t frame = read_translated(rows, "frame", decoder->frames);
    uint32_t id =
        wk_intern_stack(wk_recording_table(decoder->recording), parent, frame, read_line(rows));
    g_array_append_val(decoder->stacks, id);
}

static int64_t read_unit_ns(const wk_rows *samples) {
    wk_rows table = *samples;
    table.shape = WK_ROWS_SINGLE;
    return wk_rows_has(&table, "unitNs") ? wk_rows_int(&table, "unitNs", 1, WK_STREAM_MAX_VALUE)
                                         : 1;
}

static void decode_sample(wk_stream_decoder *decoder, wk_rows *rows) {
    int64_t unit_ns = read_unit_ns(rows);
    wk_sample row = {.thread = read_thread(decoder, rows)};
    row.stack = read_translated(rows, "stack", decoder->stacks);
    row.state = wk_rows_id(rows, "state", WK_STATE_COUNT);
    row.wall_ns = read_amount(rows, "wall", unit_ns, &decoder->weight.wall_ns);
    row.cpu_ns = read_amount(rows, "cpu", unit_ns, &decoder->weight.cpu_ns);
    int64_t count = read_amount(rows, "count", 1, &decoder->weight.count);
    if (count > UINT32_MAX)
        wk_rows_fail(rows, "count", "is %" PRId64 ", above %" PRIu32, count, UINT32_MAX);
    row.count = (uint32_t)count;
    if (*rows->fault)
        return;

    thread_time *latest = &g_array_index(decoder->thread_times, thread_time, row.thread);
    row.start_ns = latest->batch_number == decoder->batch_number ? latest->end_ns : 0;
    read_amount(rows, "skip", unit_ns, &row.start_ns);
    if (row.start_ns < latest->end_ns)
        wk_rows_fail(rows, "skip", "starts a sample before its thread's previous one ends");
    if (row.wall_ns > WK_STREAM_MAX_VALUE - row.start_ns)
        wk_rows_fail(rows, "wall", "ends a sample after %" PRId64 " ns", WK_STREAM_MAX_VALUE);
    if (*rows->fault)
        return;
    *latest = (thread_time){row.start_ns + row.wall_ns, decoder->batch_number};
    wk_recording_add_sample(decoder->recording, &row);
}

static void decode_total(wk_stream_decoder *decoder, wk_rows *rows) {
    wk_total row = {.thread = read_thread(decoder, rows)};
    row.stack = read_translated(rows, "stack", decoder->stacks);
    row.state = wk_rows_id(rows, "state", WK_STATE_COUNT);
    row.wall_ns = read_amount(rows, "wallNs", 1, &decoder->weight.wall_ns);
    row.cpu_ns = read_amount(rows, "cpuNs", 1, &decoder->weight.cpu_ns);
    row.count = read_amount(rows, "count", 1, &decoder->weight.count);
    row.calls = read_amount(rows, "calls", 1, &decoder->weight.calls);
    if (!*rows->fault)
        wk_recording_add_total(decoder->recording, &row);
}

static void decode_gap(wk_stream_decoder *decoder, wk_rows *rows) {
    wk_gap row = {.thread = read_thread(decoder, rows)};
    row.time_ns = read_time(rows, "timeNs");
    row.cause = wk_rows_id(rows, "cause", WK_GAP_CAUSE_COUNT);
    row.count = read_amount(rows, "count", 1, &decoder->gap_count);
    g_array_append_val(decoder->gaps, row);
}

static bool may_follow(wk_parameter_kind kind, wk_parameter_kind previous) {
    bool is_single = kind == WK_PARAMETER_VARIADIC || kind == WK_PARAMETER_VARIADIC_KEYWORD;
    return is_single ? kind > previous : kind >= previous;
}

static uint32_t read_parameters(wk_rows *function, wk_parameter parameters[WK_MAX_PARAMETERS]) {
    const json_t *value =
        json_object_get(json_array_get(function->value, function->row), "parameters");
    if (!value)
        wk_rows_fail(function, "parameters", "is missing");
    g_autofree char *member = g_strdup_printf("functions[%zu].parameters", function->row);
    wk_rows rows =
        wk_rows_open(member, value, WK_ROWS_COLUMNS, COLUMNS("name", "kind"), function->fault);
    if (rows.count > WK_MAX_PARAMETERS)
        wk_rows_fail(function, "parameters", "has more than %d rows", WK_MAX_PARAMETERS);
    for (; wk_rows_remain(&rows); rows.row++) {
        wk_parameter *parameter = &parameters[rows.row];
        parameter->name = wk_rows_string(&rows, "name");
        parameter->kind = wk_rows_id(&rows, "kind", WK_PARAMETER_KIND_COUNT);
        if (rows.row && !may_follow(parameter->kind, parameter[-1].kind))
            wk_rows_fail(&rows, "kind", "is out of order");
    }
    return (uint32_t)rows.row;
}

static void decode_function(wk_stream_decoder *decoder, wk_rows *rows) {
    wk_parameter parameters[WK_MAX_PARAMETERS];
    wk_function row = {.frame = read_translated(rows, "frame", decoder->frames),
                       .parameters = parameters};
    row.module = wk_rows_string(rows, "module");
    row.kind = wk_rows_id(rows, "kind", WK_FUNCTION_KIND_COUNT);
    row.last_line = (uint32_t)wk_rows_int(rows, "lastLine", 0, UINT32_MAX);
    row.parameter_count = read_parameters(rows, parameters);
    if (*rows->fault)
        return;
    uint32_t id = wk_intern_function(wk_recording_table(decoder->recording), &row);
    if (id == WK_NO_FUNCTION)
        wk_fail(rows->fault, WK_ERROR_INVALID, "it has more than %d functions", WK_MAX_FUNCTIONS);
    else
        g_array_append_val(decoder->functions, id);
}

static void decode_type(wk_stream_decoder *decoder, wk_rows *rows) {
    uint32_t index = wk_rows_id(rows, "function", decoder->functions->len);
    if (*rows->fault)
        return;
    wk_type_row row = {.function = g_array_index(decoder->functions, uint32_t, index)};
    const wk_function *function =
        wk_function_at(wk_recording_table(decoder->recording), row.function);
    row.slot =
        (int32_t)wk_rows_int(rows, "slot", WK_SLOT_CALL, (int64_t)function->parameter_count - 1);
    row.type = wk_rows_string(rows, "type");
    bool has_type = row.slot > WK_SLOT_RAISE;
    if (has_type != (*row.type != '\0'))
        wk_rows_fail(rows, "type", "is %s", has_type ? "empty" : "given for a call or a raise");
    row.count = read_amount(rows, "count", 1, &decoder->type_count);
    row.sampled = wk_rows_int(rows, "sampled", 0, 1);
    if (!*rows->fault)
        wk_recording_add_type(decoder->recording, &row);
}

static void decode_attachment(wk_stream_decoder *decoder, wk_rows *rows) {
    wk_attachment_row row = {.kind = wk_rows_string(rows, "kind")};
    row.name = wk_rows_string(rows, "name");
    row.text = wk_rows_string(rows, "text");
    if (strlen(row.text) > WK_MAX_ATTACHMENT_BYTES)
        wk_rows_fail(rows, "text", "is longer than %d bytes", WK_MAX_ATTACHMENT_BYTES);
    if (!*rows->fault)
        wk_recording_add_attachment(decoder->recording, &row);
}

static void decode_stats(wk_stream_decoder *decoder, wk_rows *rows) {
    read_amount(rows, "ticks", 1, &decoder->stats.ticks);
    read_amount(rows, "lateTicks", 1, &decoder->stats.late_ticks);
    read_amount(rows, "sampledNs", 1, &decoder->stats.sampled_ns);
    read_amount(rows, "samplerCpuNs", 1, &decoder->stats.sampler_cpu_ns);
}

/* In the order in which they refer to each other. */
static const struct {
    const char *name;
    void (*decode_row)(wk_stream_decoder *decoder, wk_rows *rows);
    wk_rows_shape shape;
    const char *const *columns;
} MEMBERS[] = {
    {"processes", decode_process, WK_ROWS_OBJECTS, NULL},
    {"threads", decode_thread, WK_ROWS_OBJECTS, NULL},
    {"frames", decode_frame, WK_ROWS_COLUMNS,
     COLUMNS("name", "file", "line", "language", "category")},
    {"stacks", decode_stack, WK_ROWS_COLUMNS, COLUMNS("parent", "frame", "line")},
    {"samples", decode_sample, WK_ROWS_COLUMNS,
     COLUMNS("thread", "skip", "wall", "cpu", "count", "stack", "state")},
    {"totals", decode_total, WK_ROWS_COLUMNS,
     COLUMNS("thread", "stack", "state", "wallNs", "cpuNs", "count", "calls")},
    {"gaps", decode_gap, WK_ROWS_COLUMNS, COLUMNS("thread", "timeNs", "cause", "count")},
    {"functions", decode_function, WK_ROWS_OBJECTS, NULL},
    {"types", decode_type, WK_ROWS_COLUMNS,
     COLUMNS("function", "slot", "type", "count", "sampled")},
    {"attachments", decode_attachment, WK_ROWS_COLUMNS, COLUMNS("kind", "name", "text")},
    {"stats", decode_stats, WK_ROWS_SINGLE, NULL},
};

static void decode_notices(wk_stream_decoder *decoder, const json_t *notices, GError **fault) {
    wk_rows rows = wk_rows_open("notices", notices, WK_ROWS_OBJECTS, NULL, fault);
    for (; wk_rows_remain(&rows); rows.row++) {
        const char *text = json_string_value(json_array_get(notices, rows.row));
        if (text)
            wk_recording_add_notice(decoder->recording, text);
        else
            wk_fail(fault, WK_ERROR_INVALID, "notices[%zu] is not a string", rows.row);
    }
}

static bool is_header(const json_t *document) {
    return !g_strcmp0(json_string_value(json_object_get(document, "format")), "wick");
}

static void decode_batch(wk_stream_decoder *decoder, const json_t *batch, GError **fault) {
    decoder->batch_number++;
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++) {
        const json_t *value = json_object_get(batch, MEMBERS[i].name);
        wk_rows rows =
            wk_rows_open(MEMBERS[i].name, value, MEMBERS[i].shape, MEMBERS[i].columns, fault);
        for (; wk_rows_remain(&rows); rows.row++)
            MEMBERS[i].decode_row(decoder, &rows);
    }
    decode_notices(decoder, json_object_get(batch, "notices"), fault);
    if (json_is_true(json_object_get(batch, "untimed")))
        wk_recording_mark_untimed(decoder->recording);
    decoder->complete = json_is_true(json_object_get(batch, "complete"));
    if (json_object_get(batch, "samples") || json_object_get(batch, "types"))
        wk_recording_flush(decoder->recording);
}

static void decode_header(wk_stream_decoder *decoder, const json_t *header, GError **fault) {
    wk_rows rows = wk_rows_open("header", header, WK_ROWS_SINGLE, NULL, fault);
    if (!is_header(header))
        wk_rows_fail(&rows, "format", "is not \"wick\"");
    int64_t version = wk_rows_int(&rows, "version", 1, INT64_MAX);
    if (!*fault && version > WK_STREAM_VERSION)
        wk_fail(fault, WK_ERROR_UNSUPPORTED,
                "it has format version %" PRId64 ", and this Wick reads up to %d; upgrade Wick",
                version, WK_STREAM_VERSION);
    int64_t origin_unix_us =
        wk_rows_int(&rows, "originUnixUs", 0, WK_STREAM_MAX_VALUE / WK_MICROSECOND);
    if (!*fault)
        decoder->recording = wk_recording_new(origin_unix_us, WK_WINDOW_ALL);
}

/* Jansson says so itself, unless the text stops inside a character, an escape or a literal. */
static bool stops_early(const char *json, size_t length, const json_error_t *problem) {
    if (!length || json[0] != '{')
        return false;
    size_t unread = length - (size_t)problem->position;
    char last = json[length - 1];
    switch (json_error_code(problem)) {
    case json_error_premature_end_of_input:
        return unread == 0;
    case json_error_invalid_utf8:
        return unread < MAX_CHARACTER_BYTES &&
               g_utf8_get_char_validated(json + problem->position, (gssize)unread) == (gunichar)-2;
    case json_error_invalid_syntax:
        return unread == 0 && (g_ascii_isalnum(last) || last == '\\' || last == '-');
    default:
        return false;
    }
}

wk_decode_result wk_stream_decode(wk_stream_decoder *decoder, const char *json, size_t length,
                                  GError **error) {
    json_error_t problem;
    g_autoptr(json_t) document = json_loadb(json, length, JSON_REJECT_DUPLICATES, &problem);
    if (!document && !decoder->complete && stops_early(json, length, &problem)) {
        wk_fail(error, WK_ERROR_INVALID, "its JSON stops short after %zu bytes", length);
        return WK_DECODE_UNFINISHED;
    }
    GError *fault = NULL;
    if (!document)
        wk_fail(&fault, WK_ERROR_INVALID, "its JSON is invalid at byte %d", problem.position);
    else if (!json_is_object(document))
        wk_fail(&fault, WK_ERROR_INVALID, "it is not a JSON object");
    else if (!decoder->recording)
        decode_header(decoder, document, &fault);
    else if (is_header(document))
        wk_fail(&fault, WK_ERROR_INVALID,
                "a second recording starts here (files are merged by `wick convert`, not `cat`)");
    else if (decoder->complete)
        wk_fail(&fault, WK_ERROR_INVALID, "it follows the last batch");
    else
        decode_batch(decoder, document, &fault);
    if (!fault)
        return WK_DECODED;
    g_propagate_error(error, fault);
    return WK_DECODE_FAILED;
}

wk_profile *wk_stream_decoder_profile(wk_stream_decoder *decoder) {
    if (!decoder->recording)
        return NULL;
    wk_profile *profile = wk_recording_snapshot(decoder->recording);
    g_array_append_vals(profile->gaps, decoder->gaps->data, decoder->gaps->len);
    profile->stats = decoder->stats;
    profile->cut_off = !decoder->complete;
    return profile;
}
