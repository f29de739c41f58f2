/* Trace events, shaped by how the DevTools front end reads them.
 *
 * Its chart draws a sample until the next one, but its source gutter gives a sample's line the
 * time since the previous one. So a span becomes two samples: one at its start for the chart, and
 * one at its end, which lasts no time and carries the line.
 */
#include "wick/trace_events.h"

#include <string.h>

#include "call_frame.h"
#include "tracks.h"

enum {
    ARRAY_BYTES = 512 * 1024,
    CHUNK_SAMPLES = 8192,   /* the front end spreads a chunk's columns into a call's arguments */
    TIME_ZERO_US = 1000000, /* it takes an event at time 0 for one that has no time */
    MAX_DEPTH = 2000,       /* it recurses on depth, and from about 4,000 draws no track at all */
    IDLE_NODE_ID = 2,       /* after the root's 1; the other nodes of the tree follow */
};

static const char PROFILER_CATEGORY[] = "disabled-by-default-v8.cpu_profiler";

typedef struct {
    int64_t delta_us;
    uint32_t node_id, line;
} trace_sample;

typedef struct {
    uint32_t depth;
    uint32_t marker_id; /* that this node's callees hang from; 0 if they hang from the node */
} placement;

typedef struct {
    const wk_profile *profile;
    wk_json_buffer *buffer;
    wk_json *json;
    wk_json_consumer *consume;
    void *data;
    /* The track being written. Real pids and tids need not be unique, so these are our own. */
    uint32_t pid, tid;
    bool is_task;    /* marked, so that a reader does not count its time twice */
    int64_t time_us; /* of its latest sample */
    GArray *samples; /* trace_sample, not yet written */
} tracer;

static int64_t trace_time_us(int64_t time_ns) {
    return TIME_ZERO_US + wk_round_us(time_ns);
}

/* Leaves the event's "args" open. */
static void begin_event(tracer *trace, const char *name, const char *phase, const char *category,
                        int64_t time_us) {
    wk_json *json = trace->json;
    if (wk_json_buffer_size(trace->buffer) >= ARRAY_BYTES) {
        wk_json_end_array(json);
        wk_json_buffer_hand_over(trace->buffer, trace->consume, trace->data);
        wk_json_begin_array(json, NULL);
    }
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "name", name);
    wk_json_string(json, "ph", phase);
    wk_json_string(json, "cat", category);
    wk_json_int(json, "ts", time_us);
    wk_json_int(json, "pid", trace->pid);
    wk_json_int(json, "tid", trace->tid);
    if (*phase == 'I')
        wk_json_string(json, "s", "t");
    if (*phase == 'P') {
        char id[sizeof "0xffffffff"];
        g_snprintf(id, sizeof id, "0x%x", trace->tid);
        wk_json_string(json, "id", id);
    }
    wk_json_begin_object(json, "args");
}

static void end_event(tracer *trace) {
    wk_json_end_object(trace->json);
    wk_json_end_object(trace->json);
}

/* Profile events do not extend the time axis; these do. */
static void write_mark(tracer *trace, const char *name, int64_t time_us) {
    begin_event(trace, name, "I", "wick", time_us);
    end_event(trace);
}

/* With a page, a track's title is its name alone. */
static void write_page(tracer *trace, int64_t start_us) {
    wk_json *json = trace->json;
    begin_event(trace, "TracingStartedInBrowser", "I", "disabled-by-default-devtools.timeline",
                start_us);
    wk_json_begin_object(json, "data");
    wk_json_int(json, "frameTreeNodeId", 1);
    wk_json_bool(json, "persistentIds", true);
    wk_json_begin_array(json, "frames");
    if (trace->profile->processes->len) {
        g_autofree char *url =
            g_strdup_printf("wick://pid-%d/", wk_profile_process(trace->profile, 0)->pid);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "frame", "F");
        wk_json_string(json, "url", url);
        wk_json_string(json, "name", "");
        wk_json_int(json, "processId", trace->pid);
        wk_json_bool(json, "isInPrimaryMainFrame", true);
        wk_json_bool(json, "isOutermostMainFrame", true);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
    wk_json_end_object(json);
    end_event(trace);
}

/* A trace that has no page gets a heading for each process, with its threads beneath. */
static void write_process_names(tracer *trace) {
    for (uint32_t id = 0; id < trace->profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(trace->profile, id);
        g_autofree char *name = g_strdup_printf("%s, pid %d", process->name, process->pid);
        trace->pid = id + 1;
        begin_event(trace, "process_name", "M", "__metadata", 0);
        wk_json_string(trace->json, "name", name);
        end_event(trace);
    }
}

/* The front end hides, renames or groups the threads that have the names of Chromium's own. */
static bool is_browser_thread(const char *name) {
    static const char *const prefixes[] = {
        "ThreadPool",
        "Compositor",
        "Chrome_ChildIOThread",
        "GpuMemoryThread",
        "PerfettoTrace",
        "CrGpuMain",
        "DedicatedWorker thread",
        "CrRendererMain",
        "CrBrowserMain",
        "AuctionV8HelperThread",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

static void write_track_name(tracer *trace, const char *name) {
    g_autofree char *shown = is_browser_thread(name) ? wk_disguise_name(name) : g_strdup(name);
    begin_event(trace, "thread_name", "M", "__metadata", 0);
    wk_json_string(trace->json, "name", shown);
    if (trace->is_task)
        wk_json_bool(trace->json, "task", true);
    end_event(trace);
}

static void begin_chunk(tracer *trace) {
    begin_event(trace, "ProfileChunk", "P", PROFILER_CATEGORY, trace->time_us);
    wk_json_begin_object(trace->json, "data");
    wk_json_begin_object(trace->json, "cpuProfile");
}

/* Ends a chunk with the samples that are waiting. */
static void end_chunk(tracer *trace) {
    wk_json *json = trace->json;
    const trace_sample *rows = (const trace_sample *)trace->samples->data;
    guint count = trace->samples->len;
    wk_json_begin_array(json, "samples");
    for (guint i = 0; i < count; i++)
        wk_json_int(json, NULL, rows[i].node_id);
    wk_json_end_array(json);
    wk_json_end_object(json);
    wk_json_begin_array(json, "timeDeltas");
    for (guint i = 0; i < count; i++)
        wk_json_int(json, NULL, rows[i].delta_us);
    wk_json_end_array(json);
    wk_json_begin_array(json, "lines");
    for (guint i = 0; i < count; i++)
        wk_json_int(json, NULL, rows[i].line);
    wk_json_end_array(json);
    wk_json_begin_array(json, "columns");
    for (guint i = 0; i < count; i++)
        wk_json_int(json, NULL, rows[i].line ? 1 : 0);
    wk_json_end_array(json);
    wk_json_end_object(json);
    end_event(trace);
    g_array_set_size(trace->samples, 0);
}

static uint32_t node_id(uint32_t index) {
    return index ? IDLE_NODE_ID + index : 1;
}

static void write_marker_node(wk_json *json, uint32_t id, uint32_t parent_id, const char *name) {
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "id", id);
    if (parent_id)
        wk_json_int(json, "parent", parent_id);
    wk_write_marker_frame(json, name);
    wk_json_end_object(json);
}

/* Past MAX_DEPTH, every function hangs directly from a marker under its ancestor at that depth.
 * So a sample still shows its innermost function, and self times and lines stay right. */
static void write_node(tracer *trace, const GArray *tree, uint32_t index, placement *places) {
    wk_json *json = trace->json;
    const wk_flame_node *node = &g_array_index(tree, wk_flame_node, index);
    placement *parent = &places[node->parent];
    uint32_t parent_id = node_id(node->parent);
    if (node->state == WK_STATE_RUNNING && parent->depth >= MAX_DEPTH) {
        if (!parent->marker_id) {
            parent->marker_id = node_id(tree->len + node->parent);
            write_marker_node(json, parent->marker_id, parent_id, "(frames left out)");
        }
        parent_id = parent->marker_id;
    }
    places[index] = (placement){parent->depth + 1, parent->marker_id};
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "id", node_id(index));
    wk_json_int(json, "parent", parent_id);
    wk_write_call_frame(json, trace->profile, node);
    wk_json_end_object(json);
}

static void write_nodes(tracer *trace, const GArray *tree) {
    g_autofree placement *places = g_new0(placement, tree->len);
    for (uint32_t next = 0; next < tree->len;) {
        begin_chunk(trace);
        wk_json_begin_array(trace->json, "nodes");
        if (next == 0) {
            write_marker_node(trace->json, node_id(next++), 0, "(root)");
            write_marker_node(trace->json, IDLE_NODE_ID, node_id(0), "(idle)");
        }
        while (next < tree->len && wk_json_buffer_size(trace->buffer) < ARRAY_BYTES)
            write_node(trace, tree, next++, places);
        wk_json_end_array(trace->json);
        end_chunk(trace);
    }
}

static void add_sample(tracer *trace, int64_t time_us, uint32_t id, uint32_t line) {
    if (trace->samples->len == CHUNK_SAMPLES) {
        begin_chunk(trace);
        end_chunk(trace);
    }
    trace_sample sample = {time_us - trace->time_us, id, line};
    g_array_append_val(trace->samples, sample);
    trace->time_us = time_us;
}

static void write_samples(tracer *trace, const GArray *tree, const GArray *spans) {
    uint32_t current_id = IDLE_NODE_ID;
    for (guint i = 0; i < spans->len; i++) {
        const wk_span *span = &g_array_index(spans, wk_span, i);
        int64_t start_us = trace_time_us(span->start_ns);
        int64_t end_us = trace_time_us(span->start_ns + span->length_ns);
        if (start_us == end_us)
            continue;
        if (start_us > trace->time_us) {
            current_id = IDLE_NODE_ID;
            add_sample(trace, trace->time_us, current_id, 0);
        }
        if (current_id != node_id(span->node))
            add_sample(trace, start_us, node_id(span->node), 0);
        /* A waiting leaf has no script, so its time goes to the line that called it. */
        const wk_flame_node *node = &g_array_index(tree, wk_flame_node, span->node);
        current_id = node_id(node->state == WK_STATE_RUNNING ? span->node : node->parent);
        add_sample(trace, end_us, current_id, span->line);
    }
    add_sample(trace, trace->time_us, IDLE_NODE_ID, 0);
    begin_chunk(trace);
    end_chunk(trace);
}

static void write_track(tracer *trace, const char *name, const wk_flame_builder *builder,
                        const GArray *spans) {
    if (!spans->len)
        return;
    trace->tid++;
    trace->time_us = trace_time_us(g_array_index(spans, wk_span, 0).start_ns);
    write_track_name(trace, name);
    write_mark(trace, "START", trace->time_us);
    begin_event(trace, "Profile", "P", PROFILER_CATEGORY, trace->time_us);
    wk_json_begin_object(trace->json, "data");
    wk_json_int(trace->json, "startTime", trace->time_us);
    wk_json_end_object(trace->json);
    end_event(trace);
    write_nodes(trace, wk_flame_builder_nodes(builder));
    write_samples(trace, wk_flame_builder_nodes(builder), spans);
    write_mark(trace, "END", trace->time_us);
}

/* The label would repeat the pid that the heading gives. */
static const char *name_of(const wk_track *track) {
    return *track->thread->name ? track->thread->name : track->label;
}

static void write_timeline(tracer *trace, const wk_track *track) {
    g_autoptr(wk_flame_builder) builder = wk_flame_builder_new(trace->profile, WK_CLOCK_WALL);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(wk_span));
    wk_add_sample_spans(trace->profile, track, WK_CLOCK_WALL, builder, spans);
    write_track(trace, name_of(track), builder, spans);
}

/* Totals have no place in time, so they get a track of their own that says so. */
static void write_totals(tracer *trace, const wk_track *track, int64_t start_ns) {
    g_autoptr(wk_flame_builder) builder = wk_flame_builder_new(trace->profile, WK_CLOCK_WALL);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(wk_span));
    wk_add_total_spans(trace->profile, track, WK_CLOCK_WALL, builder, spans);
    for (guint i = 0; i < spans->len; i++) {
        wk_span *span = &g_array_index(spans, wk_span, i);
        span->start_ns = start_ns;
        start_ns += span->length_ns;
    }
    g_autofree char *name = g_strconcat(name_of(track), " (totals, not in time order)", NULL);
    write_track(trace, name, builder, spans);
}

static int64_t first_sample_ns(const GPtrArray *tracks) {
    int64_t first_ns = INT64_MAX;
    for (guint i = 0; i < tracks->len; i++) {
        const GPtrArray *samples = ((const wk_track *)tracks->pdata[i])->samples;
        if (samples->len)
            first_ns = MIN(first_ns, ((const wk_sample *)samples->pdata[0])->start_ns);
    }
    return first_ns == INT64_MAX ? 0 : first_ns;
}

void wk_trace_events(const wk_profile *profile, wk_json_consumer *consume, void *data) {
    g_autoptr(wk_json_buffer) buffer = wk_json_buffer_new();
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(trace_sample));
    g_autoptr(GPtrArray) tracks = wk_tracks(profile, true);
    tracer trace = {profile, buffer, &buffer->json, consume, data, .pid = 1, .samples = samples};
    int64_t start_ns = first_sample_ns(tracks);
    wk_json_begin_array(trace.json, NULL);
    if (profile->processes->len > 1)
        write_process_names(&trace);
    else
        write_page(&trace, trace_time_us(start_ns));
    for (guint i = 0; i < tracks->len; i++) {
        const wk_track *track = tracks->pdata[i];
        trace.pid = track->thread->process + 1;
        trace.is_task = track->thread->kind == WK_THREAD_TASK;
        write_timeline(&trace, track);
        write_totals(&trace, track, start_ns);
    }
    wk_json_end_array(trace.json);
    wk_json_buffer_hand_over(buffer, consume, data);
}
