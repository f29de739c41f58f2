/* .speedscope.json: a "sampled" profile for each thread, over one list of frames. */
#include "formats.h"
#include "tracks.h"
#include "wick/version.h"

typedef struct {
    const wk_profile *profile;
    wk_clock clock;
    wk_json json;
    GArray *frames;      /* wk_flame_node: one for each frame in the file */
    uint32_t *positions; /* in `frames`, from 1: of each state's leaf, and then of each frame */
} document;

static uint32_t frame_index(document *file, const wk_flame_node *node) {
    uint32_t *position =
        &file->positions[node->state == WK_STATE_RUNNING ? WK_STATE_COUNT + node->frame
                                                         : node->state];
    if (!*position) {
        g_array_append_vals(file->frames, node, 1);
        *position = file->frames->len;
    }
    return *position - 1;
}

static int64_t in_unit(const document *file, int64_t weight_ns) {
    return file->profile->untimed ? wk_round_us(weight_ns) : weight_ns;
}

static void write_stacks(document *file, const GArray *tree, const GArray *spans) {
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    wk_json_begin_array(&file->json, "samples");
    for (guint i = 0; i < spans->len; i++) {
        g_array_set_size(path, 0);
        for (uint32_t at = g_array_index(spans, wk_span, i).node; at;) {
            const wk_flame_node *node = &g_array_index(tree, wk_flame_node, at);
            uint32_t index = frame_index(file, node);
            g_array_append_val(path, index);
            at = node->parent;
        }
        wk_json_begin_array(&file->json, NULL);
        for (guint depth = path->len; depth-- > 0;)
            wk_json_int(&file->json, NULL, g_array_index(path, uint32_t, depth));
        wk_json_end_array(&file->json);
    }
    wk_json_end_array(&file->json);
}

/* Returns the weight. */
static int64_t write_profile(document *file, const char *name, const GArray *tree,
                             const GArray *spans) {
    wk_json *json = &file->json;
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "type", "sampled");
    wk_json_string(json, "name", name);
    wk_json_string(json, "unit", file->profile->untimed ? "none" : "nanoseconds");
    write_stacks(file, tree, spans);
    int64_t total = 0;
    wk_json_begin_array(json, "weights");
    for (guint i = 0; i < spans->len; i++) {
        int64_t weight = in_unit(file, g_array_index(spans, wk_span, i).length_ns);
        wk_json_int(json, NULL, weight);
        total += weight;
    }
    wk_json_end_array(json);
    wk_json_int(json, "startValue", 0);
    wk_json_int(json, "endValue", total);
    wk_json_end_object(json);
    return total;
}

static void write_profiles(document *file) {
    g_autoptr(GPtrArray) tracks = wk_tracks(file->profile, false);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(wk_span));
    int64_t written = 0, heaviest = 0, most_weight = 0;
    wk_json_begin_array(&file->json, "profiles");
    for (guint i = 0; i < tracks->len; i++) {
        const wk_track *track = tracks->pdata[i];
        g_autoptr(wk_flame_builder) builder = wk_flame_builder_new(file->profile, file->clock);
        g_array_set_size(spans, 0);
        wk_add_total_spans(file->profile, track, file->clock, builder, spans);
        wk_add_sample_spans(file->profile, track, file->clock, builder, spans);
        if (!spans->len)
            continue;
        int64_t weight = write_profile(file, track->label, wk_flame_builder_nodes(builder), spans);
        if (weight > most_weight) {
            most_weight = weight;
            heaviest = written;
        }
        written++;
    }
    if (!written) { /* speedscope refuses a file without a profile */
        g_autoptr(GArray) no_tree = g_array_new(false, false, sizeof(wk_flame_node));
        write_profile(file, "(no samples)", no_tree, spans);
    }
    wk_json_end_array(&file->json);
    wk_json_int(&file->json, "activeProfileIndex", heaviest);
}

static void write_frames(document *file) {
    wk_json *json = &file->json;
    wk_json_begin_object(json, "shared");
    wk_json_begin_array(json, "frames");
    for (guint i = 0; i < file->frames->len; i++) {
        const wk_flame_node *node = &g_array_index(file->frames, wk_flame_node, i);
        const wk_frame *frame = wk_frame_at(file->profile->table, node->frame);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", wk_flame_node_name(file->profile, node));
        if (*frame->file)
            wk_json_string(json, "file", frame->file);
        if (frame->line)
            wk_json_int(json, "line", frame->line);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
    wk_json_end_object(json);
}

static void write_speedscope(const wk_profile *profile, const wk_write_options *options,
                             FILE *out) {
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(wk_flame_node));
    g_autofree uint32_t *positions = g_new0(uint32_t, WK_STATE_COUNT + profile->frame_count);
    document file = {profile, options->clock, {.out = out}, frames, positions};
    wk_json_begin_object(&file.json, NULL);
    /* speedscope knows its format by this, whatever the file is named. */
    wk_json_string(&file.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    wk_json_string(&file.json, "exporter", "wick@" WK_VERSION);
    if (*wk_program_name(profile))
        wk_json_string(&file.json, "name", wk_program_name(profile));
    write_profiles(&file);
    write_frames(&file);
    wk_json_end_object(&file.json);
    putc('\n', out);
}

const wk_format wk_speedscope_format = {
    .name = "speedscope",
    .extension = ".speedscope.json",
    .description = "a profile for each thread, for speedscope",
    .write = write_speedscope,
};
