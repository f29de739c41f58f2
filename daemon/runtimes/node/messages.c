#include "messages.h"

#include "wick/clock.h"
#include "wick/json_members.h"

enum {
    LONGEST_TEXT = 4096,
    STACK_COLUMNS = 3,  /* parent or -1, frame, line */
    SAMPLE_COLUMNS = 3, /* microseconds of CLOCK_MONOTONIC, stack, wk_delivered_kind */
    DEEPEST_STACK = 1024,
};

static json_int_t cell(const json_t *array, size_t index) {
    return json_integer_value(json_array_get(array, index));
}

static const char *text_of(const json_t *value) {
    return json_is_string(value) && json_string_length(value) <= LONGEST_TEXT
               ? json_string_value(value)
               : "";
}

static uint32_t line_of(json_int_t number) {
    return (uint32_t)CLAMP(number, 0, INT32_MAX);
}

/* [name, file, line, category, language] */
static uint32_t intern_frame(wk_stack_table *table, const json_t *row) {
    wk_frame frame = {.name = text_of(json_array_get(row, 0)),
                      .file = text_of(json_array_get(row, 1)),
                      .line = line_of(cell(row, 2)),
                      .language = text_of(json_array_get(row, 4))};
    for (wk_category each = 0; each < WK_CATEGORY_COUNT; each++)
        if (g_str_equal(wk_category_name(each), text_of(json_array_get(row, 3))))
            frame.category = each;
    return wk_intern_frame(table, &frame);
}

static uint32_t look_up(const GArray *ids, json_int_t index) {
    return index >= 0 && index < ids->len ? g_array_index(ids, uint32_t, index) : 0;
}

static GArray *intern_stacks(wk_stack_table *table, const json_t *message) {
    const json_t *frame_rows = json_object_get(message, "frames");
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i < json_array_size(frame_rows); i++) {
        uint32_t id = intern_frame(table, json_array_get(frame_rows, i));
        g_array_append_val(frames, id);
    }
    const json_t *rows = json_object_get(message, "stacks");
    GArray *stacks = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i + STACK_COLUMNS <= json_array_size(rows); i += STACK_COLUMNS) {
        uint32_t id =
            wk_intern_stack(table, look_up(stacks, cell(rows, i)),
                            look_up(frames, cell(rows, i + 1)), line_of(cell(rows, i + 2)));
        g_array_append_val(stacks, id);
    }
    return stacks;
}

static uint32_t mark_truncated(wk_stack_table *table, uint32_t stack) {
    const wk_stack *path[DEEPEST_STACK];
    size_t depth = 0;
    for (; stack != WK_ROOT_STACK && depth < DEEPEST_STACK; stack = path[depth++]->parent)
        path[depth] = wk_stack_at(table, stack);
    stack = wk_intern_marker(table, WK_ROOT_STACK, "(truncated)");
    while (depth--)
        stack = wk_intern_stack(table, stack, path[depth]->frame, path[depth]->line);
    return stack;
}

static void read_batch(const json_t *message, pid_t tid, const wk_delivery_sink *sink) {
    g_autoptr(GArray) stacks = intern_stacks(sink->table, message);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(wk_delivered_sample));
    const json_t *rows = json_object_get(message, "samples");
    for (size_t i = 0; i + SAMPLE_COLUMNS <= json_array_size(rows); i += SAMPLE_COLUMNS) {
        int64_t time_us = CLAMP(cell(rows, i), 0, INT64_MAX / WK_MICROSECOND);
        wk_delivered_sample sample = {
            .time_ns = (time_us - wk_origin_monotonic_ns() / WK_MICROSECOND) * WK_MICROSECOND,
            .stack = look_up(stacks, cell(rows, i + 1)),
            .kind = (wk_delivered_kind)CLAMP(cell(rows, i + 2), 0, WK_DELIVERED_TRUNCATED)};
        if (sample.kind == WK_DELIVERED_TRUNCATED)
            sample.stack = mark_truncated(sink->table, sample.stack);
        if (sample.stack != WK_ROOT_STACK)
            g_array_append_val(samples, sample);
    }
    sink->on_samples(tid, (const wk_delivered_sample *)samples->data, samples->len, sink->data);
}

void node_read_samples(json_t *message, const wk_delivery_sink *sink) {
    const char *kind = text_of(json_object_get(message, "kind"));
    pid_t tid = (pid_t)wk_member_integer(message, "tid");
    if (g_str_equal(kind, "thread"))
        sink->on_thread(tid, text_of(json_object_get(message, "name")), sink->data);
    else if (g_str_equal(kind, "samples"))
        read_batch(message, tid, sink);
    else if (g_str_equal(kind, "ended"))
        sink->on_thread_end(tid, sink->data);
}

void node_read_types(json_t *message, wk_recording *recording) {
    const json_t *named = json_object_get(message, "parameters");
    json_int_t kind = wk_member_integer(message, "functionKind");
    if (json_array_size(named) > WK_MAX_PARAMETERS)
        return;
    wk_parameter parameters[WK_MAX_PARAMETERS];
    wk_stack_table *table = wk_recording_table(recording);
    wk_function function = {.frame = intern_frame(table, json_object_get(message, "frame")),
                            .module = text_of(json_object_get(message, "module")),
                            .kind = (wk_function_kind)CLAMP(kind, 0, WK_FUNCTION_ASYNC_GENERATOR),
                            .parameter_count = (uint32_t)json_array_size(named),
                            .parameters = parameters};
    for (size_t i = 0; i < function.parameter_count; i++) {
        const json_t *each = json_array_get(named, i);
        parameters[i] = (wk_parameter){
            text_of(json_array_get(each, 0)),
            json_is_true(json_array_get(each, 1)) ? WK_PARAMETER_VARIADIC : WK_PARAMETER_ORDINARY};
    }
    uint32_t id = wk_intern_function(table, &function);
    const json_t *rows = json_object_get(message, "rows");
    for (size_t i = 0; id != WK_NO_FUNCTION && i < json_array_size(rows); i++) {
        json_int_t slot = cell(json_array_get(rows, i), 0);
        const char *type = text_of(json_array_get(json_array_get(rows, i), 1));
        wk_type_row row = {id, (int32_t)slot, type[0] || slot == WK_SLOT_CALL ? type : "Any", 1,
                           true};
        if (slot >= WK_SLOT_CALL && slot < function.parameter_count)
            wk_recording_add_type(recording, &row);
    }
}
