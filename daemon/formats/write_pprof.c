/* .pb.gz: a pprof profile with the two sample types of Go's CPU profiles, a count and a time.
 *
 * Protocol buffers that follow one another read as one message with their lists joined. So each
 * row is written as a Profile of its own, and deep stacks are never all in memory.
 */
#include <inttypes.h>
#include <pprof.pb-c.h>
#include <string.h>

#include "formats.h"
#include "gzip.h"
#include "tracks.h"

enum {
    MAPPING_ID = 1,
    MOST_LABELS = 4,
};

typedef struct {
    const wk_profile *profile;
    wk_clock clock;
    FILE *out;
    z_stream zlib;
    GPtrArray *strings;
    GHashTable *string_indexes;
    GHashTable *location_ids; /* by function id << 32 | line */
    bool *has_function;       /* by function id: a state's for its leaf, and then the frames' */
    int64_t total_ns, total_count;
} encoder;

static void emit(encoder *file, Pprof__Profile part) {
    part.base.descriptor = &pprof__profile__descriptor;
    g_autofree uint8_t *bytes = g_malloc(pprof__profile__get_packed_size(&part));
    wk_gzip_write(&file->zlib, bytes, pprof__profile__pack(&part, bytes), Z_NO_FLUSH, file->out);
}

static int64_t intern(encoder *file, const char *text) {
    void *index;
    if (g_hash_table_lookup_extended(file->string_indexes, text, NULL, &index))
        return GPOINTER_TO_UINT(index);
    char *copy = g_strdup(text);
    g_hash_table_insert(file->string_indexes, copy, GUINT_TO_POINTER(file->strings->len));
    g_ptr_array_add(file->strings, copy);
    return file->strings->len - 1;
}

/* It has no system name, or pprof would shorten the names that look like C++. */
static void emit_function(encoder *file, uint64_t id, const wk_frame *frame) {
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.name = intern(file, *frame->name ? frame->name : "(anonymous)");
    function.file = intern(file, frame->file);
    function.start_line = frame->line;
    emit(file, (Pprof__Profile){.n_functions = 1, .functions = &(Pprof__Function *){&function}});
    file->has_function[id] = true;
}

/* g_int64_hash would see only the line. */
static guint hash_place(const void *key) {
    return (guint)(*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static uint64_t location_id(encoder *file, uint64_t function_id, const wk_frame *frame,
                            uint32_t line_number) {
    uint64_t key = function_id << 32 | line_number;
    uint64_t known = GPOINTER_TO_UINT(g_hash_table_lookup(file->location_ids, &key));
    if (known)
        return known;
    if (!file->has_function[function_id])
        emit_function(file, function_id, frame);
    Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
    line.function_id = function_id;
    line.line = line_number;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = g_hash_table_size(file->location_ids) + 1;
    location.mapping_id = MAPPING_ID;
    location.n_lines = 1;
    location.lines = &lines;
    emit(file, (Pprof__Profile){.n_locations = 1, .locations = &(Pprof__Location *){&location}});
    g_hash_table_insert(file->location_ids, g_memdup2(&key, sizeof key),
                        GUINT_TO_POINTER(location.id));
    return location.id;
}

static GArray *locations_of(encoder *file, const wk_total *weight) {
    GArray *ids = g_array_new(false, false, sizeof(uint64_t));
    if (weight->state != WK_STATE_RUNNING) {
        wk_frame leaf = {.name = wk_state_leaf(weight->state), .file = ""};
        uint64_t id = location_id(file, weight->state, &leaf, 0);
        g_array_append_val(ids, id);
    }
    for (uint32_t at = weight->stack; at != WK_ROOT_STACK;) {
        const wk_stack *stack = wk_stack_at(file->profile->table, at);
        uint64_t id = location_id(file, WK_STATE_COUNT + stack->frame,
                                  wk_frame_at(file->profile->table, stack->frame), stack->line);
        g_array_append_val(ids, id);
        at = stack->parent;
    }
    return ids;
}

typedef struct {
    Pprof__Label rows[MOST_LABELS], *pointers[MOST_LABELS];
    size_t count;
} label_list;

/* Numbers are text too, as continuous profilers index only text labels. */
static void add_label(encoder *file, label_list *labels, const char *key, const char *text) {
    if (!*text)
        return;
    Pprof__Label *label = &labels->rows[labels->count];
    pprof__label__init(label);
    label->key = intern(file, key);
    label->text = intern(file, text);
    labels->pointers[labels->count++] = label;
}

static void label_thread(encoder *file, const wk_thread *thread, label_list *labels) {
    const wk_process *process = wk_profile_process(file->profile, thread->process);
    g_autofree char *pid = g_strdup_printf("%" PRId32, process->pid);
    g_autofree char *tid = g_strdup_printf("%" PRId32, thread->tid);
    add_label(file, labels, "process", process->name);
    add_label(file, labels, "pid", pid);
    add_label(file, labels, "thread", thread->name);
    add_label(file, labels, "tid", tid);
}

static void emit_sample(encoder *file, const wk_total *weight, label_list *labels) {
    int64_t time_ns = wk_total_ns(weight, file->clock);
    if (!time_ns)
        return;
    g_autoptr(GArray) locations = locations_of(file, weight);
    int64_t values[] = {file->profile->untimed ? wk_round_us(time_ns) : weight->count, time_ns};
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_ids = locations->len;
    sample.location_ids = (uint64_t *)locations->data;
    sample.n_values = file->profile->untimed ? 1 : 2;
    sample.values = values;
    sample.n_labels = labels->count;
    sample.labels = labels->pointers;
    emit(file, (Pprof__Profile){.n_samples = 1, .samples = &(Pprof__Sample *){&sample}});
    file->total_ns += time_ns;
    file->total_count += weight->count;
}

static int compare_places(const void *left_row, const void *right_row) {
    const wk_total *left = left_row, *right = right_row;
    if (left->stack != right->stack)
        return left->stack < right->stack ? -1 : 1;
    return (int)left->state - (int)right->state;
}

/* Under the CPU clock there are no waiting leaves, and a tick that found a wait is no sample. */
static void add_weight(const encoder *file, GArray *weights, wk_total weight) {
    if (file->clock == WK_CLOCK_CPU && weight.state != WK_STATE_RUNNING) {
        weight.state = WK_STATE_RUNNING;
        weight.count = 0;
    }
    g_array_append_val(weights, weight);
}

static void emit_track(encoder *file, const wk_track *track) {
    g_autoptr(GArray) weights = g_array_new(false, false, sizeof(wk_total));
    for (guint i = 0; i < track->totals->len; i++)
        add_weight(file, weights, *(const wk_total *)track->totals->pdata[i]);
    for (guint i = 0; i < track->samples->len; i++) {
        const wk_sample *row = track->samples->pdata[i];
        add_weight(file, weights,
                   (wk_total){row->thread, row->stack, row->state, row->wall_ns, row->cpu_ns,
                              row->count, 0});
    }
    g_array_sort(weights, compare_places);
    label_list labels = {0};
    label_thread(file, track->thread, &labels);
    for (guint i = 0; i < weights->len;) {
        wk_total sum = g_array_index(weights, wk_total, i);
        while (++i < weights->len && !compare_places(&sum, &g_array_index(weights, wk_total, i))) {
            const wk_total *next = &g_array_index(weights, wk_total, i);
            sum.wall_ns += next->wall_ns;
            sum.cpu_ns += next->cpu_ns;
            sum.count += next->count;
        }
        emit_sample(file, &sum, &labels);
    }
}

static Pprof__ValueType value_type(encoder *file, const char *name, const char *unit) {
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = intern(file, name);
    type.unit = intern(file, unit);
    return type;
}

static Pprof__ValueType time_type(encoder *file) {
    return value_type(file, wk_clock_name(file->clock), "nanoseconds");
}

static void emit_sample_types(encoder *file) {
    Pprof__ValueType count = value_type(file, "samples", "count"), time = time_type(file);
    emit(file, (Pprof__Profile){.n_sample_types = file->profile->untimed ? 1 : 2,
                                .sample_types = (Pprof__ValueType *[]){&count, &time}});
}

/* One that says that all is resolved keeps pprof from looking for a binary or a symbol server. */
static void emit_mapping(encoder *file) {
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.has_functions = mapping.has_files = true;
    mapping.has_lines = mapping.has_inlined_frames = true;
    emit(file, (Pprof__Profile){.n_mappings = 1, .mappings = &(Pprof__Mapping *){&mapping}});
}

static void emit_times(encoder *file, const GPtrArray *tracks) {
    int64_t start_ns = INT64_MAX, end_ns = 0;
    for (guint i = 0; i < tracks->len; i++) {
        const GPtrArray *samples = ((const wk_track *)tracks->pdata[i])->samples;
        if (!samples->len)
            continue;
        const wk_sample *first = samples->pdata[0], *last = samples->pdata[samples->len - 1];
        start_ns = MIN(start_ns, first->start_ns);
        end_ns = MAX(end_ns, last->start_ns + last->wall_ns);
    }
    Pprof__ValueType time = time_type(file);
    /* The rate may change during a recording. With the mean, count times period is the time. */
    Pprof__Profile times = {.period_type = &time,
                            .period = file->total_count ? file->total_ns / file->total_count : 0};
    if (end_ns) {
        times.duration_ns = end_ns - start_ns;
        if (file->profile->origin_unix_us)
            times.start_unix_ns =
                (int64_t)((uint64_t)file->profile->origin_unix_us * 1000 + (uint64_t)start_ns);
    }
    emit(file, times);
}

static void emit_comment(encoder *file, const char *text) {
    emit(file, (Pprof__Profile){.n_comments = 1, .comments = &(int64_t){intern(file, text)}});
}

static void emit_strings(encoder *file) {
    for (guint i = 0; i < file->strings->len; i++) {
        ProtobufCBinaryData text = {strlen(file->strings->pdata[i]), file->strings->pdata[i]};
        emit(file, (Pprof__Profile){.n_strings = 1, .strings = &text});
    }
}

static void write_pprof(const wk_profile *profile, const wk_write_options *options, FILE *out) {
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) string_indexes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) locations =
        g_hash_table_new_full(hash_place, g_int64_equal, g_free, NULL);
    g_autofree bool *has_function = g_new0(bool, WK_STATE_COUNT + profile->frame_count);
    encoder file = {.profile = profile,
                    .clock = options->clock,
                    .out = out,
                    .strings = strings,
                    .string_indexes = string_indexes,
                    .location_ids = locations,
                    .has_function = has_function};
    wk_gzip_begin(&file.zlib, Z_DEFAULT_COMPRESSION);
    intern(&file, "");
    emit_sample_types(&file);
    emit_mapping(&file);
    g_autoptr(GPtrArray) tracks = wk_tracks(profile, false);
    for (guint i = 0; i < tracks->len; i++)
        emit_track(&file, tracks->pdata[i]);
    if (!profile->untimed)
        emit_times(&file, tracks);
    for (guint i = 0; i < profile->notices->len; i++)
        emit_comment(&file, profile->notices->pdata[i]);
    emit_strings(&file);
    wk_gzip_end(&file.zlib, file.out);
}

const wk_format wk_pprof_format = {
    .name = "pprof",
    .extension = ".pb.gz",
    .description = "pprof with process and thread labels, for go tool pprof",
    .write = write_pprof,
};
