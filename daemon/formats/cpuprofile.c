/* .cpuprofile: V8's Profiler.Profile, which has one timeline and one weight.
 *
 * Readers weigh it in two ways, and both must give our times. By `timeDeltas` a sample lasts until
 * the next one, so spans go end to end and a last sample on the root closes them. By `hitCount`
 * and `positionTicks` every tick is equally long, so those count time in ticks of one length. Long
 * spans are cut into samples of about a tick, for readers that count samples.
 */
#include "call_frame.h"
#include "formats.h"
#include "tracks.h"

enum {
    TIME_ZERO_US = 1000000, /* DevTools takes time 0 for no time */
    MAX_TICKS = 500000,
    ROOT_ID = 1,
};

typedef struct {
    const wk_track *track;
    wk_flame_builder *builder;
    GArray *spans;    /* wk_span */
    uint32_t root_id; /* of its tree's node 0, which the others follow */
} section;

typedef struct {
    const wk_profile *profile;
    wk_json json;
    GArray *sections; /* section, one for each thread that has weight */
    bool names_threads;
    int64_t total_ns, tick_ns;
    int64_t counted_ns; /* the time given out as ticks so far */
} cpuprofile;

static void clear_section(void *data) {
    section *part = data;
    wk_flame_builder_free(part->builder);
    g_array_unref(part->spans);
}

static void lay_out(cpuprofile *file, const GPtrArray *tracks, wk_clock clock) {
    uint32_t next_id = ROOT_ID + file->names_threads;
    int64_t span_count = 0;
    for (guint i = 0; i < tracks->len; i++) {
        section part = {tracks->pdata[i], wk_flame_builder_new(file->profile, clock),
                        g_array_new(false, false, sizeof(wk_span)), next_id};
        wk_add_total_spans(file->profile, part.track, clock, part.builder, part.spans);
        wk_add_sample_spans(file->profile, part.track, clock, part.builder, part.spans);
        if (!part.spans->len) {
            clear_section(&part);
            continue;
        }
        for (guint s = 0; s < part.spans->len; s++) {
            wk_span *span = &g_array_index(part.spans, wk_span, s);
            span->start_ns = file->total_ns;
            file->total_ns += span->length_ns;
        }
        span_count += part.spans->len;
        next_id += wk_flame_builder_nodes(part.builder)->len;
        g_array_append_val(file->sections, part);
    }
    int64_t mean_span_ns = file->total_ns / MAX(span_count, 1);
    file->tick_ns = MAX(CLAMP(mean_span_ns, WK_MICROSECOND, WK_MILLISECOND),
                        file->total_ns / MAX(span_count, MAX_TICKS));
}

static int64_t round_ticks(const cpuprofile *file, int64_t time_ns) {
    return (time_ns + file->tick_ns / 2) / file->tick_ns;
}

static int64_t take_ticks(cpuprofile *file, int64_t length_ns) {
    int64_t before = round_ticks(file, file->counted_ns);
    file->counted_ns += length_ns;
    return round_ticks(file, file->counted_ns) - before;
}

static int compare_places(const void *left_span, const void *right_span) {
    const wk_span *left = left_span, *right = right_span;
    if (left->node != right->node)
        return left->node < right->node ? -1 : 1;
    return (left->line > right->line) - (left->line < right->line);
}

/* Writes the ticks of node `index`, whose spans start at `next` in `places`, and returns where
 * those of the next node start. */
static guint write_ticks(cpuprofile *file, const GArray *places, guint next, uint32_t index,
                         bool has_lines) {
    const wk_span *spans = (const wk_span *)places->data;
    int64_t hits = 0;
    bool listing = false;
    while (next < places->len && spans[next].node == index) {
        const wk_span *first = &spans[next];
        int64_t ticks = 0;
        for (; next < places->len && !compare_places(first, &spans[next]); next++)
            ticks += take_ticks(file, spans[next].length_ns);
        hits += ticks;
        if (!ticks || !first->line || !has_lines)
            continue;
        if (!listing)
            wk_json_begin_array(&file->json, "positionTicks");
        listing = true;
        wk_json_begin_object(&file->json, NULL);
        wk_json_int(&file->json, "line", first->line);
        wk_json_int(&file->json, "ticks", ticks);
        wk_json_end_object(&file->json);
    }
    if (listing)
        wk_json_end_array(&file->json);
    wk_json_int(&file->json, "hitCount", hits);
    return next;
}

/* At the top level, V8's names for time outside JavaScript have a meaning of their own. */
static void write_thread_frame(wk_json *json, const char *label) {
    static const char *const reserved[] = {"(idle)", "(program)", "(garbage collector)", NULL};
    g_autofree char *name =
        g_strv_contains(reserved, label) ? wk_disguise_name(label) : g_strdup(label);
    wk_write_marker_frame(json, name);
}

static void write_tree(cpuprofile *file, const section *part) {
    const GArray *tree = wk_flame_builder_nodes(part->builder);
    const wk_flame_node *nodes = &g_array_index(tree, wk_flame_node, 0);
    g_autofree uint32_t *first_child = g_new0(uint32_t, tree->len);
    g_autofree uint32_t *next_sibling = g_new0(uint32_t, tree->len);
    for (guint i = tree->len; i-- > 1;) {
        next_sibling[i] = first_child[nodes[i].parent];
        first_child[nodes[i].parent] = i;
    }
    g_autoptr(GArray) places = g_array_copy(part->spans);
    g_array_sort(places, compare_places);

    wk_json *json = &file->json;
    for (guint i = 0, next_place = 0; i < tree->len; i++) {
        wk_json_begin_object(json, NULL);
        wk_json_int(json, "id", part->root_id + i);
        if (i == 0 && file->names_threads)
            write_thread_frame(json, part->track->label);
        else
            wk_write_call_frame(json, file->profile, &nodes[i]);
        next_place = write_ticks(file, places, next_place, i, nodes[i].state == WK_STATE_RUNNING);
        wk_json_begin_array(json, "children");
        for (uint32_t child = first_child[i]; child; child = next_sibling[child])
            wk_json_int(json, NULL, part->root_id + child);
        wk_json_end_array(json);
        wk_json_end_object(json);
    }
}

static void write_root_above_threads(cpuprofile *file) {
    wk_json *json = &file->json;
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "id", ROOT_ID);
    wk_write_marker_frame(json, "(root)");
    wk_json_int(json, "hitCount", 0);
    wk_json_begin_array(json, "children");
    for (guint i = 0; i < file->sections->len; i++)
        wk_json_int(json, NULL, g_array_index(file->sections, section, i).root_id);
    wk_json_end_array(json);
    wk_json_end_object(json);
}

typedef enum {
    COLUMN_NODES,
    COLUMN_DELTAS,
} sample_column;

static void write_samples(cpuprofile *file, const char *key, sample_column column) {
    wk_json *json = &file->json;
    int64_t previous_us = 0;
    wk_json_begin_array(json, key);
    for (guint i = 0; i < file->sections->len; i++) {
        const section *part = &g_array_index(file->sections, section, i);
        for (guint s = 0; s < part->spans->len; s++) {
            const wk_span *span = &g_array_index(part->spans, wk_span, s);
            int64_t pieces = MAX(round_ticks(file, span->length_ns), 1);
            for (int64_t piece = 0; piece < pieces; piece++) {
                int64_t time_us = wk_round_us(span->start_ns + span->length_ns / pieces * piece);
                wk_json_int(json, NULL,
                            column == COLUMN_NODES ? part->root_id + span->node
                                                   : time_us - previous_us);
                previous_us = time_us;
            }
        }
    }
    if (file->sections->len)
        wk_json_int(json, NULL,
                    column == COLUMN_NODES ? ROOT_ID : wk_round_us(file->total_ns) - previous_us);
    wk_json_end_array(json);
}

static void write_cpuprofile(const wk_profile *profile, const wk_write_options *options,
                             FILE *out) {
    g_autoptr(GPtrArray) tracks = wk_tracks(profile, false);
    g_autoptr(GArray) sections = g_array_new(false, false, sizeof(section));
    g_array_set_clear_func(sections, clear_section);
    cpuprofile file = {profile, {.out = out}, sections, .names_threads = tracks->len > 1};
    lay_out(&file, tracks, options->clock);

    wk_json_begin_object(&file.json, NULL);
    wk_json_begin_array(&file.json, "nodes");
    if (file.names_threads || !sections->len)
        write_root_above_threads(&file);
    for (guint i = 0; i < sections->len; i++)
        write_tree(&file, &g_array_index(sections, section, i));
    wk_json_end_array(&file.json);
    wk_json_int(&file.json, "startTime", TIME_ZERO_US);
    wk_json_int(&file.json, "endTime", TIME_ZERO_US + wk_round_us(file.total_ns));
    write_samples(&file, "samples", COLUMN_NODES);
    write_samples(&file, "timeDeltas", COLUMN_DELTAS);
    wk_json_end_object(&file.json);
}

const wk_format wk_cpuprofile_format = {
    .name = "cpuprofile",
    .extension = ".cpuprofile",
    .description = "V8 profile with threads end to end, for DevTools and VS Code",
    .write = write_cpuprofile,
};
