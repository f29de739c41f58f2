/* pprof. The outermost message is taken field by field, and protobuf-c unpacks each. So a fault
 * has a position, a file that is cut off gives its whole fields, and no sample is held unpacked.
 * Tables may follow the samples that use them, which takes two passes.
 */
#include <inttypes.h>
#include <pprof.pb-c.h>
#include <string.h>

#include "fields.h"
#include "names.h"
#include "wick/stream.h"

enum {
    MAX_FILE_BYTES = 1 << 30,
    MAX_SAMPLE_TYPES = 256,
    WORK_PER_BYTE = 200, /* rows refer to rows, so a small file could ask for endless work */
};

enum {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_SAMPLE = 2,
    FIELD_MAPPING = 3,
    FIELD_LOCATION = 4,
    FIELD_FUNCTION = 5,
    FIELD_STRING = 6,
    FIELD_START = 9,
    FIELD_DURATION = 10,
    FIELD_PERIOD_TYPE = 11,
    FIELD_DEFAULT_TYPE = 14,
    LAST_FIELD = 15,
};

/* Which of a sample's values gives a weight, and how many nanoseconds one of it is. */
typedef struct {
    int index;
    int64_t scale;
} column;

typedef struct {
    uint32_t frame, line;
} place;

typedef struct {
    wk_import *import;
    GPtrArray *strings, *types;
    GHashTable *mappings, *locations, *functions; /* id -> the unpacked message */
    GHashTable *places;                           /* location -> GArray of place, outermost first */
    GHashTable *processes, *threads;              /* their labels -> id + 1 */
    int64_t default_type, work_left;
    wk_sampler_stats stats;
    column wall, cpu, count;
} pprof;

/* Protocol buffers have no signature, so the first fields must all be a profile's. */
static bool is_pprof(wk_bytes head) {
    int count = 0;
    bool is_binary = false;
    for (size_t i = 0; i < MIN(head.length, 64); i++)
        is_binary |= (guchar)head.data[i] < '\t';
    for (wk_field each; count < 16 && head.length; count++) {
        wk_field_result result = wk_take_field(&head, &each);
        if (result == WK_FIELD_CUT_OFF)
            break;
        bool must_be_message = each.number <= FIELD_STRING || each.number == FIELD_PERIOD_TYPE;
        if (result == WK_FIELD_DAMAGED || each.number > LAST_FIELD ||
            (must_be_message && !each.is_message))
            return false;
    }
    return is_binary && count >= 2;
}

static void free_message(void *message) {
    protobuf_c_message_free_unpacked(message, NULL);
}

static void *unpack(pprof *file, const ProtobufCMessageDescriptor *kind, wk_bytes content) {
    void *message =
        protobuf_c_message_unpack(kind, NULL, content.length, (const uint8_t *)content.data);
    if (!message)
        wk_import_fail(file->import, "a %s is damaged; copy or record it again", kind->short_name);
    return message;
}

static void add_row(pprof *file, GHashTable *table, const ProtobufCMessageDescriptor *kind,
                    wk_bytes content) {
    char *row = unpack(file, kind, content);
    if (row)
        g_hash_table_replace(
            table, row + protobuf_c_message_descriptor_get_field_by_name(kind, "id")->offset, row);
    if (g_hash_table_size(table) > WK_MAX_STACKS)
        wk_import_fail(file->import, "it has more than %d of %s, which is Wick's limit",
                       WK_MAX_STACKS, kind->short_name);
}

static void read_table_field(pprof *file, const wk_field *each) {
    if (each->number == FIELD_STRING && file->strings->len == 4 * WK_MAX_STACKS) {
        wk_import_fail(file->import, "it has more than %u strings, which is Wick's limit",
                       file->strings->len);
    } else if (each->number == FIELD_STRING) {
        g_ptr_array_add(file->strings, g_strndup(each->content.data, each->content.length));
    } else if (each->number == FIELD_SAMPLE_TYPE && file->types->len < MAX_SAMPLE_TYPES) {
        void *type = unpack(file, &pprof__value_type__descriptor, each->content);
        if (type)
            g_ptr_array_add(file->types, type);
    } else if (each->number == FIELD_MAPPING) {
        add_row(file, file->mappings, &pprof__mapping__descriptor, each->content);
    } else if (each->number == FIELD_LOCATION) {
        add_row(file, file->locations, &pprof__location__descriptor, each->content);
    } else if (each->number == FIELD_FUNCTION) {
        add_row(file, file->functions, &pprof__function__descriptor, each->content);
    } else if (each->number == FIELD_START && each->value <= WK_STREAM_MAX_VALUE) {
        file->import->origin_ns = (int64_t)each->value;
    } else if (each->number == FIELD_DURATION && each->value <= WK_STREAM_MAX_VALUE) {
        file->stats.sampled_ns = (int64_t)each->value;
    } else if (each->number == FIELD_DEFAULT_TYPE) {
        file->default_type = (int64_t)each->value;
    }
}

/* What is not defined is a fault, unless the file was cut off before it. */
static void miss(pprof *file, const char *what, uint64_t id) {
    if (!file->import->cut_off)
        wk_import_fail(file->import,
                       "%s %" PRIu64 " is used but not defined; copy or record it again", what, id);
}

static bool spend(pprof *file, size_t work) {
    if ((file->work_left -= (int64_t)work) < 0)
        wk_import_fail(file->import, "it expands to over %d times its size", WORK_PER_BYTE);
    return !file->import->error;
}

static const char *text_of(pprof *file, int64_t index) {
    if (index >= 0 && index < file->strings->len && file->strings->pdata[index]) {
        const char *text = file->strings->pdata[index];
        return !file->import->error && spend(file, strlen(text)) ? text : "";
    }
    if (index)
        miss(file, "string", (uint64_t)index);
    return "";
}

static int64_t unit_ns(const char *unit) {
    static const char *const names[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    int64_t ns = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++, ns *= 1000)
        if (g_str_equal(unit, names[i]))
            return ns;
    return 0;
}

/* Like pprof, it shows the default type or else the last. Time is preferred to a count of it. */
static void choose_columns(pprof *file) {
    column time = {-1, 0};
    int shown = (int)file->types->len - 1;
    for (int i = 0; i < (int)file->types->len; i++) {
        const Pprof__ValueType *type = file->types->pdata[i];
        const char *name = text_of(file, type->type);
        column each = {i, unit_ns(text_of(file, type->unit))};
        if (file->default_type && g_str_equal(name, text_of(file, file->default_type)))
            shown = i;
        if (each.scale && (time.index != shown || time.index < 0))
            time = each;
        if (each.scale && g_str_equal(name, "cpu"))
            file->cpu = each;
        else if (each.scale && g_str_equal(name, "wall"))
            file->wall = each;
        else if (!each.scale && (g_str_equal(name, "samples") || g_str_equal(name, "sample")))
            file->count = (column){i, 1};
    }
    if (!time.scale) {
        time = (column){shown, WK_UNTIMED_SAMPLE};
        file->count = (column){shown, 1};
        wk_recording_mark_untimed(file->import->recording);
    }
    const Pprof__ValueType *type = file->types->pdata[time.index];
    const char *name = text_of(file, type->type);
    if (!file->cpu.scale && !file->wall.scale && *name && !g_str_equal(name, "samples"))
        wk_import_notice(file->import, "the weights are pprof's %s, in %s", name,
                         text_of(file, type->unit));
    if (!file->cpu.scale && file->wall.scale)
        wk_import_notice_elapsed(file->import);
    if (!file->cpu.scale)
        file->cpu = file->wall.scale ? file->wall : time;
    if (!file->wall.scale)
        file->wall = file->cpu;
}

static uint32_t frame_of_function(pprof *file, uint64_t id) {
    const Pprof__Function *function = g_hash_table_lookup(file->functions, &id);
    if (!function) {
        miss(file, "function", id);
        return wk_source_frame(file->import, "[unknown]", NULL, 0, NULL);
    }
    const char *name = text_of(file, function->name ? function->name : function->system_name);
    return wk_source_frame(file->import, *name ? name : "[unknown]", text_of(file, function->file),
                           function->start_line, NULL);
}

static uint32_t frame_of_address(pprof *file, const Pprof__Location *location) {
    const Pprof__Mapping *mapping = g_hash_table_lookup(file->mappings, &location->mapping_id);
    g_autofree char *name = g_strdup_printf("0x%" PRIx64, location->address);
    return wk_source_frame(file->import, name, mapping ? text_of(file, mapping->file) : NULL, 0,
                           NULL);
}

static const GArray *places_of(pprof *file, const Pprof__Location *location) {
    GArray *places = g_hash_table_lookup(file->places, location);
    if (places)
        return places;
    places = g_array_new(false, false, sizeof(place));
    for (size_t i = location->n_lines; i-- > 0;) {
        const Pprof__Line *line = location->lines[i];
        place each = {frame_of_function(file, line->function_id), wk_line_number(line->line)};
        g_array_append_val(places, each);
    }
    if (!places->len)
        g_array_append_vals(places, &(place){frame_of_address(file, location), 0}, 1);
    g_hash_table_insert(file->places, (void *)location, places);
    return places;
}

static uint32_t stack_of(pprof *file, const Pprof__Sample *sample) {
    wk_import *import = file->import;
    uint32_t stack = WK_ROOT_STACK;
    for (size_t i = sample->n_location_ids; i-- > 0 && !import->error;) {
        const Pprof__Location *location =
            g_hash_table_lookup(file->locations, &sample->location_ids[i]);
        if (!location) {
            miss(file, "location", sample->location_ids[i]);
            uint32_t unknown = wk_source_frame(import, "[unknown]", NULL, 0, NULL);
            stack = wk_import_call(import, stack, unknown, 0);
            continue;
        }
        const GArray *places = places_of(file, location);
        for (guint p = 0; p < places->len && spend(file, 1); p++) {
            place each = g_array_index(places, place, p);
            stack = wk_import_call(import, stack, each.frame, each.line);
        }
    }
    return stack;
}

static const Pprof__Label *find_label(pprof *file, const Pprof__Sample *sample, const char *key) {
    for (size_t i = 0; i < sample->n_labels; i++)
        if (g_str_equal(text_of(file, sample->labels[i]->key), key))
            return sample->labels[i];
    return NULL;
}

static const char *label_text(pprof *file, const Pprof__Sample *sample, const char *key) {
    const Pprof__Label *label = find_label(file, sample, key);
    return label ? text_of(file, label->text) : "";
}

static int64_t label_number(pprof *file, const Pprof__Sample *sample, const char *key) {
    const Pprof__Label *label = find_label(file, sample, key);
    if (label && label->text)
        return g_ascii_strtoll(text_of(file, label->text), NULL, 10);
    return label ? label->number : 0;
}

static uint32_t thread_of(pprof *file, const Pprof__Sample *sample) {
    int64_t pid = label_number(file, sample, "pid"), tid = label_number(file, sample, "tid");
    const char *process_name = label_text(file, sample, "process");
    const char *name = label_text(file, sample, "thread");
    g_autofree char *process_key = g_strdup_printf("%" PRId64 " %.1000s", pid, process_name);
    guint process = GPOINTER_TO_UINT(g_hash_table_lookup(file->processes, process_key));
    if (!process) {
        process = wk_import_process(file->import, pid, process_name, NULL) + 1;
        g_hash_table_insert(file->processes, g_strdup(process_key), GUINT_TO_POINTER(process));
    }
    g_autofree char *key = g_strdup_printf("%u %" PRId64 " %.1000s", process, tid, name);
    guint thread = GPOINTER_TO_UINT(g_hash_table_lookup(file->threads, key));
    if (!thread) {
        thread = wk_import_thread(file->import, process - 1, tid, name) + 1;
        g_hash_table_insert(file->threads, g_strdup(key), GUINT_TO_POINTER(thread));
    }
    return thread - 1;
}

static int64_t value_of(pprof *file, const Pprof__Sample *sample, column which) {
    if (!which.scale)
        return 0;
    return wk_import_round(file->import, (long double)sample->values[which.index] * which.scale);
}

static void read_sample_field(pprof *file, const wk_field *each) {
    if (each->number != FIELD_SAMPLE || !wk_import_count_record(file->import))
        return;
    Pprof__Sample *sample = unpack(file, &pprof__sample__descriptor, each->content);
    if (!sample)
        return;
    if (sample->n_values != file->types->len)
        wk_import_fail(file->import, "a sample has %zu values for %u types; record it again",
                       sample->n_values, file->types->len);
    else
        wk_import_total(file->import, (wk_total){.thread = thread_of(file, sample),
                                                 .stack = stack_of(file, sample),
                                                 .wall_ns = value_of(file, sample, file->wall),
                                                 .cpu_ns = value_of(file, sample, file->cpu),
                                                 .count = value_of(file, sample, file->count)});
    free_message(sample);
}

static void read_fields(pprof *file, wk_bytes all, void (*use)(pprof *, const wk_field *)) {
    for (wk_bytes rest = all; rest.length && !file->import->error;) {
        size_t position = all.length - rest.length;
        wk_field each;
        wk_field_result result = wk_take_field(&rest, &each);
        if (result == WK_FIELD_CUT_OFF) {
            file->import->cut_off = true;
            return;
        }
        if (result == WK_FIELD_DAMAGED)
            wk_import_fail(file->import, "a field is damaged; copy or record it again");
        else
            use(file, &each);
        wk_import_locate(file->import, "byte %zu of the pprof data", position);
    }
}

static void clear_file(pprof *file) {
    GHashTable *const tables[] = {file->mappings, file->locations, file->functions,
                                  file->places,   file->processes, file->threads};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_ptr_array_unref(file->strings);
    g_ptr_array_unref(file->types);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pprof, clear_file)

static wk_profile *read_pprof(wk_input *input, GError **error) {
    wk_bytes all;
    if (!wk_input_peek_all(input, MAX_FILE_BYTES, "a pprof profile", &all, error))
        return NULL;
    g_autoptr(wk_import) import = wk_import_new();
    import->cut_off = wk_input_cut_off(input);
    g_auto(pprof) file = {
        .import = import,
        .work_left = WK_EXPANSION_ALLOWANCE + WORK_PER_BYTE * (int64_t)all.length,
        .strings = g_ptr_array_new_with_free_func(g_free),
        .types = g_ptr_array_new_with_free_func(free_message),
        .mappings = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_message),
        .locations = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_message),
        .functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_message),
        .places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    read_fields(&file, all, read_table_field);
    if (!file.types->len || !file.strings->len)
        wk_import_fail(import,
                       "this pprof profile %s its sample types and names; copy or record "
                       "it again",
                       import->cut_off ? "is cut off before" : "lacks");
    if (!import->error)
        choose_columns(&file);
    read_fields(&file, all, read_sample_field);
    wk_recording_add_stats(import->recording, &file.stats);
    return wk_import_finish(import, error);
}

const wk_reader wk_pprof_reader = {"pprof", is_pprof, read_pprof};
