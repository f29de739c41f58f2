/* Batches as JSON. Members are written in an order in which a row refers only to rows before it,
 * so a batch can end after any row and the next one carry on. */
#include "wick/stream.h"

#include <string.h>

#include "wick/clock.h"

enum {
    BATCH_BYTES = 1000 * 1000,
    NUMBER_BYTES = 12,      /* a generous mean, with its comma */
    OBJECT_ROW_BYTES = 160, /* a process, thread or function, without its texts */
    PARAMETER_BYTES = 20,
    ESCAPE_BYTES = 6, /* the most that one byte of text becomes */
};

static const char CUT_OFF_NOTICE[] = "This recording was cut off, so its end is missing.";

struct wk_stream_encoder {
    uint32_t frames_sent, stacks_sent, functions_sent;
    bool for_file, cut_off;
    wk_json_buffer *buffer;
    GArray *samples;     /* wk_sample: scratch, those of one JSON batch */
    GArray *thread_ends; /* int64_t by thread: scratch, all zero between JSON batches */
};

/* One call of wk_stream_encode. */
typedef struct {
    wk_stream_encoder *encoder;
    const wk_batch *batch;
    wk_json *json;
    size_t used; /* an estimate of the open JSON batch's size */
    wk_json_consumer *consume;
    void *data;
} encoding;

void wk_stream_write_header(int64_t origin_unix_us, FILE *out) {
    wk_json json = {.out = out};
    wk_json_begin_object(&json, NULL);
    wk_json_string(&json, "format", "wick");
    wk_json_int(&json, "version", WK_STREAM_VERSION);
    wk_json_int(&json, "originUnixUs", origin_unix_us);
    wk_json_end_object(&json);
}

wk_stream_encoder *wk_stream_encoder_new(void) {
    wk_stream_encoder *encoder = g_new(wk_stream_encoder, 1);
    *encoder = (wk_stream_encoder){
        .frames_sent = WK_ROOT_FRAME + 1,
        .stacks_sent = WK_ROOT_STACK + 1,
        .buffer = wk_json_buffer_new(),
        .samples = g_array_new(false, false, sizeof(wk_sample)),
        .thread_ends = g_array_new(false, true, sizeof(int64_t)),
    };
    return encoder;
}

wk_stream_encoder *wk_stream_file_encoder_new(void) {
    wk_stream_encoder *encoder = wk_stream_encoder_new();
    encoder->for_file = true;
    return encoder;
}

void wk_stream_encoder_free(wk_stream_encoder *encoder) {
    wk_json_buffer_free(encoder->buffer);
    g_array_unref(encoder->samples);
    g_array_unref(encoder->thread_ends);
    g_free(encoder);
}

static void hand_over(encoding *job) {
    wk_json_end_object(job->json);
    wk_json_buffer_hand_over(job->encoder->buffer, job->consume, job->data);
    job->used = 0;
}

/* Starts another JSON batch if the open one is full. Call it between members. */
static void make_room(encoding *job) {
    if (job->used < BATCH_BYTES)
        return;
    hand_over(job);
    wk_json_begin_object(job->json, NULL);
}

/* Counts a row into the open batch, unless that is full. */
static bool take(encoding *job, size_t bytes) {
    if (job->used >= BATCH_BYTES)
        return false;
    job->used += bytes;
    return true;
}

static size_t text_bytes(const char *text) {
    size_t bytes = sizeof "\"\"";
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        bytes += *next < ' ' || *next == '"' || *next == '\\' ? ESCAPE_BYTES : 1;
    return bytes;
}

/* Writes one column of rows `first` to `end`, where `value` is an expression of the index `row`. */
#define WRITE_COLUMN(json, key, write, first, end, value)                                          \
    do {                                                                                           \
        wk_json_begin_array(json, key);                                                            \
        for (uint32_t row = (first); row < (end); row++)                                           \
            write(json, NULL, value);                                                              \
        wk_json_end_array(json);                                                                   \
    } while (0)

/* Writes a member with the rows from `first` that fit, and returns the first row that did not. */
typedef uint32_t member_writer(encoding *job, uint32_t first, uint32_t count);

static void write_member(encoding *job, member_writer *write, uint32_t first, uint32_t count) {
    while (first < count) {
        make_room(job);
        first = write(job, first, count);
    }
}

static uint32_t take_numbers(encoding *job, uint32_t first, uint32_t count, size_t columns) {
    while (first < count && take(job, columns * NUMBER_BYTES))
        first++;
    return first;
}

void wk_stream_write_process(wk_json *json, const wk_process *process) {
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "id", process->id);
    wk_json_int(json, "pid", process->pid);
    wk_json_string(json, "host", process->host);
    wk_json_string(json, "name", process->name);
    wk_json_string(json, "runtime", process->runtime);
    if (process->end_ns != WK_NOT_ENDED)
        wk_json_int(json, "endNs", process->end_ns);
    if (process->exit_status != WK_STATUS_UNKNOWN)
        wk_json_int(json, "exitStatus", process->exit_status);
    wk_json_end_object(json);
}

void wk_stream_write_thread(wk_json *json, const wk_thread *thread) {
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "id", thread->id);
    wk_json_int(json, "process", thread->process);
    wk_json_int(json, "tid", thread->tid);
    wk_json_string(json, "name", thread->name);
    wk_json_string(json, "kind", thread->kind == WK_THREAD_TASK ? "task" : "thread");
    wk_json_int(json, "startNs", thread->start_ns);
    if (thread->end_ns != WK_NOT_ENDED)
        wk_json_int(json, "endNs", thread->end_ns);
    wk_json_end_object(json);
}

static uint32_t write_processes(encoding *job, uint32_t next, uint32_t count) {
    wk_json *json = job->json;
    wk_json_begin_array(json, "processes");
    for (; next < count; next++) {
        const wk_process *row = &g_array_index(job->batch->processes, wk_process, next);
        if (!take(job, OBJECT_ROW_BYTES + text_bytes(row->host) + text_bytes(row->name) +
                           text_bytes(row->runtime)))
            break;
        wk_stream_write_process(json, row);
    }
    wk_json_end_array(json);
    return next;
}

static uint32_t write_threads(encoding *job, uint32_t next, uint32_t count) {
    wk_json *json = job->json;
    wk_json_begin_array(json, "threads");
    for (; next < count; next++) {
        const wk_thread *row = &g_array_index(job->batch->threads, wk_thread, next);
        if (!take(job, OBJECT_ROW_BYTES + text_bytes(row->name)))
            break;
        wk_stream_write_thread(json, row);
    }
    wk_json_end_array(json);
    return next;
}

static size_t frame_bytes(const wk_frame *frame) {
    return text_bytes(frame->name) + text_bytes(frame->file) + text_bytes(frame->language) +
           (size_t)2 * NUMBER_BYTES;
}

static uint32_t write_frames(encoding *job, uint32_t first, uint32_t count) {
    const wk_stack_table *table = job->batch->table;
    uint32_t end = first;
    while (end < count && take(job, frame_bytes(wk_frame_at(table, end))))
        end++;
    wk_json *json = job->json;
    wk_json_begin_object(json, "frames");
    WRITE_COLUMN(json, "name", wk_json_string, first, end, wk_frame_at(table, row)->name);
    WRITE_COLUMN(json, "file", wk_json_string, first, end, wk_frame_at(table, row)->file);
    WRITE_COLUMN(json, "line", wk_json_int, first, end, wk_frame_at(table, row)->line);
    WRITE_COLUMN(json, "language", wk_json_string, first, end, wk_frame_at(table, row)->language);
    WRITE_COLUMN(json, "category", wk_json_int, first, end, wk_frame_at(table, row)->category);
    wk_json_end_object(json);
    return end;
}

static uint32_t write_stacks(encoding *job, uint32_t first, uint32_t count) {
    const wk_stack_table *table = job->batch->table;
    uint32_t end = take_numbers(job, first, count, 3);
    wk_json *json = job->json;
    wk_json_begin_object(json, "stacks");
    WRITE_COLUMN(json, "parent", wk_json_int, first, end, wk_stack_at(table, row)->parent);
    WRITE_COLUMN(json, "frame", wk_json_int, first, end, wk_stack_at(table, row)->frame);
    WRITE_COLUMN(json, "line", wk_json_int, first, end, wk_stack_at(table, row)->line);
    wk_json_end_object(json);
    return end;
}

static uint32_t write_totals(encoding *job, uint32_t first, uint32_t count) {
    const wk_total *rows = &g_array_index(job->batch->totals, wk_total, 0);
    uint32_t end = take_numbers(job, first, count, 7);
    wk_json *json = job->json;
    wk_json_begin_object(json, "totals");
    WRITE_COLUMN(json, "thread", wk_json_int, first, end, rows[row].thread);
    WRITE_COLUMN(json, "stack", wk_json_int, first, end, rows[row].stack);
    WRITE_COLUMN(json, "state", wk_json_int, first, end, rows[row].state);
    WRITE_COLUMN(json, "wallNs", wk_json_int, first, end, rows[row].wall_ns);
    WRITE_COLUMN(json, "cpuNs", wk_json_int, first, end, rows[row].cpu_ns);
    WRITE_COLUMN(json, "count", wk_json_int, first, end, rows[row].count);
    WRITE_COLUMN(json, "calls", wk_json_int, first, end, rows[row].calls);
    wk_json_end_object(json);
    return end;
}

static uint32_t write_gaps(encoding *job, uint32_t first, uint32_t count) {
    const wk_gap *rows = &g_array_index(job->batch->gaps, wk_gap, 0);
    uint32_t end = take_numbers(job, first, count, 4);
    wk_json *json = job->json;
    wk_json_begin_object(json, "gaps");
    WRITE_COLUMN(json, "thread", wk_json_int, first, end, rows[row].thread);
    WRITE_COLUMN(json, "timeNs", wk_json_int, first, end, rows[row].time_ns);
    WRITE_COLUMN(json, "cause", wk_json_int, first, end, rows[row].cause);
    WRITE_COLUMN(json, "count", wk_json_int, first, end, rows[row].count);
    wk_json_end_object(json);
    return end;
}

static size_t function_bytes(const wk_function *function) {
    size_t bytes = OBJECT_ROW_BYTES + text_bytes(function->module);
    for (uint32_t i = 0; i < function->parameter_count; i++)
        bytes += PARAMETER_BYTES + text_bytes(function->parameters[i].name);
    return bytes;
}

static uint32_t write_functions(encoding *job, uint32_t next, uint32_t count) {
    wk_json *json = job->json;
    wk_json_begin_array(json, "functions");
    for (; next < count; next++) {
        const wk_function *function = wk_function_at(job->batch->table, next);
        if (!take(job, function_bytes(function)))
            break;
        uint32_t end = function->parameter_count;
        wk_json_begin_object(json, NULL);
        wk_json_int(json, "frame", function->frame);
        wk_json_string(json, "module", function->module);
        wk_json_int(json, "kind", function->kind);
        wk_json_int(json, "lastLine", function->last_line);
        wk_json_begin_object(json, "parameters");
        WRITE_COLUMN(json, "name", wk_json_string, 0, end, function->parameters[row].name);
        WRITE_COLUMN(json, "kind", wk_json_int, 0, end, function->parameters[row].kind);
        wk_json_end_object(json);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
    return next;
}

static uint32_t write_types(encoding *job, uint32_t first, uint32_t count) {
    const wk_type_row *rows = &g_array_index(job->batch->types, wk_type_row, 0);
    uint32_t end = first;
    while (end < count && take(job, text_bytes(rows[end].type) + (size_t)4 * NUMBER_BYTES))
        end++;
    wk_json *json = job->json;
    wk_json_begin_object(json, "types");
    WRITE_COLUMN(json, "function", wk_json_int, first, end, rows[row].function);
    WRITE_COLUMN(json, "slot", wk_json_int, first, end, rows[row].slot);
    WRITE_COLUMN(json, "type", wk_json_string, first, end, rows[row].type);
    WRITE_COLUMN(json, "count", wk_json_int, first, end, rows[row].count);
    WRITE_COLUMN(json, "sampled", wk_json_int, first, end, rows[row].sampled);
    wk_json_end_object(json);
    return end;
}

static size_t attachment_bytes(const wk_attachment_row *row) {
    return text_bytes(row->kind) + text_bytes(row->name) + text_bytes(row->text);
}

static uint32_t write_attachments(encoding *job, uint32_t first, uint32_t count) {
    const wk_attachment_row *rows = &g_array_index(job->batch->attachments, wk_attachment_row, 0);
    uint32_t end = first;
    while (end < count && take(job, attachment_bytes(&rows[end])))
        end++;
    wk_json *json = job->json;
    wk_json_begin_object(json, "attachments");
    WRITE_COLUMN(json, "kind", wk_json_string, first, end, rows[row].kind);
    WRITE_COLUMN(json, "name", wk_json_string, first, end, rows[row].name);
    WRITE_COLUMN(json, "text", wk_json_string, first, end, rows[row].text);
    wk_json_end_object(json);
    return end;
}

static uint32_t write_notices(encoding *job, uint32_t next, uint32_t count) {
    const GPtrArray *notices = job->batch->notices;
    wk_json_begin_array(job->json, "notices");
    for (; next < count; next++) {
        const char *text = next < notices->len ? notices->pdata[next] : CUT_OFF_NOTICE;
        if (!take(job, text_bytes(text)))
            break;
        wk_json_string(job->json, NULL, text);
    }
    wk_json_end_array(job->json);
    return next;
}

/* Turns each start into the time since the end of its thread's previous sample. */
static void make_starts_relative(wk_stream_encoder *encoder, wk_sample *rows, uint32_t count) {
    GArray *ends = encoder->thread_ends;
    for (uint32_t i = 0; i < count; i++) {
        if (rows[i].thread >= ends->len)
            g_array_set_size(ends, rows[i].thread + 1);
        int64_t *end_ns = &g_array_index(ends, int64_t, rows[i].thread);
        rows[i].start_ns -= *end_ns;
        *end_ns += rows[i].start_ns + rows[i].wall_ns;
    }
    for (uint32_t i = 0; i < count; i++)
        g_array_index(ends, int64_t, rows[i].thread) = 0;
}

static int64_t common_unit_ns(const wk_sample *rows, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (rows[i].start_ns % WK_MICROSECOND || rows[i].wall_ns % WK_MICROSECOND ||
            rows[i].cpu_ns % WK_MICROSECOND)
            return 1;
    return WK_MICROSECOND;
}

static void write_gathered_samples(encoding *job) {
    uint32_t end = job->encoder->samples->len;
    if (!end)
        return;
    wk_sample *rows = &g_array_index(job->encoder->samples, wk_sample, 0);
    make_starts_relative(job->encoder, rows, end);
    int64_t unit_ns = common_unit_ns(rows, end);
    wk_json *json = job->json;
    wk_json_begin_object(json, "samples");
    wk_json_int(json, "unitNs", unit_ns);
    WRITE_COLUMN(json, "thread", wk_json_int, 0, end, rows[row].thread);
    WRITE_COLUMN(json, "skip", wk_json_int, 0, end, rows[row].start_ns / unit_ns);
    WRITE_COLUMN(json, "wall", wk_json_int, 0, end, rows[row].wall_ns / unit_ns);
    WRITE_COLUMN(json, "cpu", wk_json_int, 0, end, rows[row].cpu_ns / unit_ns);
    WRITE_COLUMN(json, "count", wk_json_int, 0, end, rows[row].count);
    WRITE_COLUMN(json, "stack", wk_json_int, 0, end, rows[row].stack);
    WRITE_COLUMN(json, "state", wk_json_int, 0, end, rows[row].state);
    wk_json_end_object(json);
    g_array_set_size(job->encoder->samples, 0);
}

static void write_samples(encoding *job) {
    for (guint i = 0; i < job->batch->chunks->len; i++) {
        const wk_chunk *chunk = job->batch->chunks->pdata[i];
        for (uint32_t first = 0; first < chunk->length;) {
            if (job->used >= BATCH_BYTES)
                write_gathered_samples(job);
            make_room(job);
            uint32_t end = take_numbers(job, first, chunk->length, 7);
            g_array_append_vals(job->encoder->samples, &chunk->samples[first], end - first);
            first = end;
        }
    }
    write_gathered_samples(job);
}

static void write_stats(wk_json *json, const wk_sampler_stats *stats) {
    if (!stats->ticks && !stats->late_ticks && !stats->sampled_ns && !stats->sampler_cpu_ns)
        return;
    wk_json_begin_object(json, "stats");
    wk_json_int(json, "ticks", stats->ticks);
    wk_json_int(json, "lateTicks", stats->late_ticks);
    wk_json_int(json, "sampledNs", stats->sampled_ns);
    wk_json_int(json, "samplerCpuNs", stats->sampler_cpu_ns);
    wk_json_end_object(json);
}

void wk_stream_encode(wk_stream_encoder *encoder, const wk_batch *batch, wk_json_consumer *consume,
                      void *data) {
    encoding job = {encoder, batch, &encoder->buffer->json, 0, consume, data};
    bool tell_cut_off = batch->cut_off && !encoder->cut_off && !encoder->for_file;
    wk_json_begin_object(job.json, NULL);
    if (batch->untimed)
        wk_json_bool(job.json, "untimed", true);
    write_member(&job, write_processes, 0, batch->processes->len);
    write_member(&job, write_threads, 0, batch->threads->len);
    write_member(&job, write_frames, encoder->frames_sent, batch->frame_count);
    write_member(&job, write_stacks, encoder->stacks_sent, batch->stack_count);
    write_samples(&job);
    write_member(&job, write_totals, 0, batch->totals->len);
    write_member(&job, write_gaps, 0, batch->gaps->len);
    write_member(&job, write_functions, encoder->functions_sent, batch->function_count);
    write_member(&job, write_types, 0, batch->types->len);
    write_member(&job, write_attachments, 0, batch->attachments->len);
    write_member(&job, write_notices, 0, batch->notices->len + tell_cut_off);
    write_stats(job.json, &batch->stats);
    hand_over(&job);
    encoder->frames_sent = MAX(encoder->frames_sent, batch->frame_count);
    encoder->stacks_sent = MAX(encoder->stacks_sent, batch->stack_count);
    encoder->functions_sent = MAX(encoder->functions_sent, batch->function_count);
    encoder->cut_off |= batch->cut_off;
}

void wk_stream_encode_end(wk_stream_encoder *encoder, wk_json_consumer *consume, void *data) {
    static const char last_batch[] = "{\"complete\":true}";
    if (!encoder->cut_off)
        consume(last_batch, strlen(last_batch), data);
}
