/* speedscope's format: "profiles", each evented or sampled, over the frames in "shared".
 *
 * The frames and a profile's unit may come last. So stacks first go into a table of their own, in
 * which a frame is its index plus 1, and weights keep the file's unit.
 */
#include <inttypes.h>

#include "json.h"
#include "names.h"

static const struct {
    const char *name;
    int64_t ns; /* 0 if it is no time */
} UNITS[] = {{"nanoseconds", 1},
             {"microseconds", WK_MICROSECOND},
             {"milliseconds", WK_MILLISECOND},
             {"seconds", WK_SECOND},
             {"none", 0},
             {"bytes", 0}};

typedef struct {
    char *name, *unit;
    long double start, end;
    GArray *stacks;  /* uint32_t: of each sample, or after each event */
    GArray *numbers; /* double: each sample's weight, or each event's time since `first` */
    long double first;
    bool evented;
} section;

typedef struct {
    wk_import *import;
    wk_stack_table *drafts;
    GArray *frames; /* uint32_t, by index */
    GArray *sections;
    bool written_by_wick; /* then a row is a span of any number of samples */
} speedscope;

static void clear_section(void *data) {
    section *part = data;
    g_free(part->name);
    g_free(part->unit);
    g_array_unref(part->stacks);
    g_array_unref(part->numbers);
}

static void *begin(wk_import *import) {
    speedscope *file = g_new(speedscope, 1);
    *file = (speedscope){import, wk_stack_table_new(), g_array_new(false, false, sizeof(uint32_t)),
                         g_array_new(false, false, sizeof(section)), false};
    g_array_set_clear_func(file->sections, clear_section);
    return file;
}

static void free_file(void *state) {
    speedscope *file = state;
    wk_stack_table_unref(file->drafts);
    g_array_unref(file->frames);
    g_array_unref(file->sections);
    g_free(file);
}

static void read_frame(speedscope *file, wk_cursor *json) {
    g_autofree char *name = NULL, *path = NULL;
    int64_t line = 0;
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "name"))
            wk_keep_text(json, &name);
        else if (wk_at_key(json, "file"))
            wk_keep_text(json, &path);
        else if (wk_at_key(json, "line"))
            line = wk_take_integer(json);
    }
    if (wk_cursor_ok(json) && wk_import_count_record(file->import)) {
        uint32_t frame = wk_source_frame(file->import, name, path, line, NULL);
        g_array_append_val(file->frames, frame);
    }
}

static uint32_t push_frame(speedscope *file, uint32_t stack, int64_t index) {
    if (index < 0 || index >= WK_MAX_RECORDS)
        return wk_import_fail(file->import, "%" PRId64 " cannot be the index of a frame", index);
    if (wk_stack_count(file->drafts) == WK_MAX_STACKS - 1)
        return wk_import_fail(file->import, "it has more than %d stacks, which is Wick's limit",
                              WK_MAX_STACKS);
    return wk_intern_stack(file->drafts, stack, (uint32_t)index + 1, 0);
}

static void read_sample(speedscope *file, section *part, wk_cursor *json) {
    uint32_t stack = WK_ROOT_STACK;
    for (bool is = wk_enter_array(json); is && wk_next_element(json);)
        stack = push_frame(file, stack, wk_take_integer(json));
    if (wk_cursor_ok(json) && wk_import_count_record(file->import))
        g_array_append_val(part->stacks, stack);
}

static void read_event(speedscope *file, section *part, wk_cursor *json) {
    char type = '\0';
    int64_t index = -1;
    long double time = 0;
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "type"))
            type = *wk_take_text(json);
        else if (wk_at_key(json, "frame"))
            index = wk_take_integer(json);
        else if (wk_at_key(json, "at"))
            time = wk_take_number(json);
    }
    if (!wk_cursor_ok(json) || !wk_import_count_record(file->import))
        return;
    guint count = part->stacks->len;
    uint32_t stack = count ? g_array_index(part->stacks, uint32_t, count - 1) : WK_ROOT_STACK;
    if (type == 'O')
        stack = push_frame(file, stack, index);
    else if (type != 'C')
        wk_import_fail(file->import, "an event's \"type\" is neither \"O\" nor \"C\"");
    else if (stack != WK_ROOT_STACK && wk_stack_at(file->drafts, stack)->frame == index + 1)
        stack = wk_stack_at(file->drafts, stack)->parent;
    else
        wk_import_fail(file->import, "frame %" PRId64 " closes, but is not the innermost", index);
    if (!count)
        part->first = time;
    double since_first = (double)(time - part->first);
    if (count && since_first < g_array_index(part->numbers, double, count - 1))
        wk_import_fail(file->import, "an event is earlier than the one before it");
    g_array_append_val(part->stacks, stack);
    g_array_append_val(part->numbers, since_first);
}

static void read_list(speedscope *file, section *part, wk_cursor *json) {
    bool events = wk_at_key(json, "events"), samples = wk_at_key(json, "samples");
    if (events ? part->stacks->len || part->numbers->len : part->evented)
        wk_import_fail(file->import, "a profile has both events and samples");
    part->evented = events;
    for (bool is = wk_enter_array(json); is && wk_next_element(json);) {
        if (events)
            read_event(file, part, json);
        else if (samples)
            read_sample(file, part, json);
        else if (part->numbers->len <= WK_MAX_RECORDS)
            g_array_append_vals(part->numbers, &(double){(double)wk_take_number(json)}, 1);
    }
}

static void read_profile(speedscope *file, wk_cursor *json) {
    section part = {.stacks = g_array_new(false, false, sizeof(uint32_t)),
                    .numbers = g_array_new(false, false, sizeof(double))};
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "name"))
            wk_keep_text(json, &part.name);
        else if (wk_at_key(json, "unit"))
            wk_keep_text(json, &part.unit);
        else if (wk_at_key(json, "startValue"))
            part.start = wk_take_number(json);
        else if (wk_at_key(json, "endValue"))
            part.end = wk_take_number(json);
        else if (wk_at_key(json, "events") || wk_at_key(json, "samples") ||
                 wk_at_key(json, "weights"))
            read_list(file, &part, json);
    }
    if (part.numbers->len != part.stacks->len && wk_cursor_ok(json))
        wk_import_fail(file->import, "a profile has %u samples but %u weights", part.stacks->len,
                       part.numbers->len);
    if (file->sections->len == WK_MAX_THREADS)
        wk_import_fail(file->import, "it has more than %d profiles, which is Wick's limit",
                       WK_MAX_THREADS);
    g_array_append_val(file->sections, part);
}

static bool read_member(void *state, wk_cursor *json) {
    if (wk_at_key(json, "profiles")) {
        for (bool is = wk_enter_array(json); is && wk_next_element(json);)
            read_profile(state, json);
        return true;
    }
    if (wk_at_key(json, "exporter") && wk_peek(json) == WK_TOKEN_STRING)
        ((speedscope *)state)->written_by_wick = g_str_has_prefix(wk_take_text(json), "wick@");
    else if (wk_at_key(json, "shared"))
        for (bool is = wk_enter_object(json); is && wk_next_member(json);)
            for (bool list = wk_at_key(json, "frames") && wk_enter_array(json);
                 list && wk_next_element(json);)
                read_frame(state, json);
    return false;
}

/* The profile's stack for each draft. A file that was cut off may lack the names. */
static uint32_t *resolve_stacks(speedscope *file) {
    wk_import *import = file->import;
    uint32_t count = wk_stack_count(file->drafts), *stacks = g_new0(uint32_t, count);
    for (uint32_t id = 1; id < count && !import->error; id++) {
        const wk_stack *draft = wk_stack_at(file->drafts, id);
        uint32_t index = draft->frame - 1, frame = 0;
        if (index < file->frames->len) {
            frame = g_array_index(file->frames, uint32_t, index);
        } else if (import->cut_off) {
            g_autofree char *name = g_strdup_printf("(frame %u)", index);
            frame = wk_source_frame(import, name, NULL, 0, NULL);
        } else {
            wk_import_fail(import, "frame %u is used, but \"shared\" has only %u frames", index,
                           file->frames->len);
        }
        stacks[id] = wk_import_call(import, stacks[draft->parent], frame, 0);
    }
    return stacks;
}

static int64_t unit_ns(wk_import *import, const section *part) {
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++)
        if (g_str_equal(part->unit ? part->unit : "none", UNITS[i].name))
            return UNITS[i].ns;
    return wk_import_fail(import, "\"%.40s\" is not one of speedscope's units", part->unit);
}

static long double start_of(const section *part) {
    return part->evented ? part->first : part->start;
}

/* Where row `index` ends, given where it starts. Both count from the section's start. */
static long double end_of_row(const section *part, guint index, long double start) {
    if (!part->evented)
        return start + g_array_index(part->numbers, double, index);
    if (index + 1 < part->numbers->len)
        return g_array_index(part->numbers, double, index + 1);
    return MAX(start, part->end - part->first);
}

static void add_section(speedscope *file, section *part, uint32_t thread, const uint32_t *stacks) {
    wk_import *import = file->import;
    int64_t scale = unit_ns(import, part),
            origin_ns = wk_import_round(import, start_of(part) * scale);
    if (import->cut_off && part->evented)
        part->end = part->first;
    long double position = 0;
    int64_t position_ns = 0;
    uint32_t previous = WK_ROOT_STACK;
    for (guint i = 0; i < MIN(part->stacks->len, part->numbers->len) && !import->error; i++) {
        uint32_t draft = g_array_index(part->stacks, uint32_t, i);
        wk_total total = {.thread = thread, .stack = stacks[draft]};
        total.calls = part->evented && draft > previous; /* a callee's id is above its caller's */
        previous = draft;
        position = end_of_row(part, i, position);
        int64_t end_ns = wk_import_round(import, position * (scale ? scale : WK_UNTIMED_SAMPLE));
        int64_t length_ns = part->evented && draft == WK_ROOT_STACK ? 0 : end_ns - position_ns;
        if (scale) {
            wk_import_span(import, thread, total.stack,
                           wk_import_round(import, origin_ns + position_ns), length_ns,
                           !part->evented && !file->written_by_wick);
        } else {
            total.wall_ns = total.cpu_ns = length_ns;
            total.count = length_ns / WK_UNTIMED_SAMPLE;
        }
        wk_import_total(import, total);
        position_ns = end_ns;
    }
}

static void build(void *state) {
    speedscope *file = state;
    wk_import *import = file->import;
    g_autofree uint32_t *stacks = resolve_stacks(file);
    section *parts = (section *)file->sections->data;
    guint count = file->sections->len;
    if (import->cut_off && count > 1 && !parts[count - 1].unit)
        parts[count - 1].unit = g_strdup(parts[0].unit);
    bool untimed = count && !unit_ns(import, &parts[0]);
    for (guint i = 0; i < count; i++) {
        int64_t scale = unit_ns(import, &parts[i]);
        int64_t start_ns = wk_import_round(import, start_of(&parts[i]) * scale);
        import->origin_ns = i ? MIN(import->origin_ns, start_ns) : start_ns;
        if (untimed != !scale)
            wk_import_fail(import, "only some of its profiles are of time; export them apart");
    }
    if (untimed)
        wk_recording_mark_untimed(import->recording);
    if (untimed && !g_strcmp0(parts[0].unit, "bytes"))
        wk_import_notice(import, "what is shown as samples is bytes");
    uint32_t process = wk_import_process(import, 0, NULL, NULL);
    for (guint i = 0; i < count && !import->error; i++)
        add_section(file, &parts[i], wk_import_thread(import, process, 0, parts[i].name), stacks);
}

const wk_json_format wk_speedscope_json = {begin, read_member, build, free_file};
