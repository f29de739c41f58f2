#include "heat.h"

#include "wick/compiler_log.h"

struct node_heat {
    wk_recording *recording;
    GHashTable *weights; /* wk_code_weight, by pid and stack */
};

static void take_batch(const wk_batch *batch, void *data) {
    node_heat *heat = data;
    for (wk_weights each = {.batch = batch}; wk_weights_next(&each);) {
        uint32_t process = wk_recording_thread(heat->recording, each.weight.thread)->process;
        uint32_t pid = (uint32_t)wk_recording_process(heat->recording, process)->pid;
        void *key = GSIZE_TO_POINTER((size_t)pid << 32 | each.weight.stack);
        wk_code_weight *sum = g_hash_table_lookup(heat->weights, key);
        if (!sum)
            g_hash_table_insert(heat->weights, key, sum = g_new0(wk_code_weight, 1));
        sum->samples += each.weight.count;
        sum->cpu_ns += each.weight.cpu_ns;
        sum->wall_ns += each.weight.wall_ns;
    }
}

node_heat *node_heat_new(wk_recording *recording) {
    node_heat *heat = g_new(node_heat, 1);
    *heat = (node_heat){recording, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    wk_recording_listen(recording, take_batch, heat);
    return heat;
}

void node_heat_free(node_heat *heat) {
    wk_recording_unlisten(heat->recording, take_batch, heat);
    g_hash_table_unref(heat->weights);
    g_free(heat);
}

GHashTable *node_heat_by_name(const node_heat *heat) {
    const wk_stack_table *table = wk_recording_table(heat->recording);
    GHashTable *counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id < wk_frame_count(table); id++)
        if (wk_compiler_log_covers(wk_frame_at(table, id)))
            g_hash_table_insert(counts, (void *)wk_frame_at(table, id)->name, GSIZE_TO_POINTER(1));
    GHashTableIter each;
    g_hash_table_iter_init(&each, heat->weights);
    for (void *key, *weight; g_hash_table_iter_next(&each, &key, &weight);) {
        const wk_stack *stack = wk_stack_at(table, (uint32_t)GPOINTER_TO_SIZE(key));
        const char *name = wk_frame_at(table, stack->frame)->name;
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name));
        if (count)
            g_hash_table_insert(counts, (void *)name,
                                GSIZE_TO_POINTER(count + ((wk_code_weight *)weight)->samples));
    }
    return counts;
}

static bool has_frames_in(const wk_stack_table *table, const char *file) {
    for (uint32_t id = 1; id < wk_frame_count(table); id++)
        if (g_str_equal(wk_frame_at(table, id)->file, file))
            return true;
    return false;
}

/* The frame of a source, or 0. Failing its line, the only one of its name will do: a source map
 * gives frames another file and line, and a script may have no file in which to find the line. */
static uint32_t find_frame(const wk_stack_table *table, const wk_frame *source) {
    bool may_be_mapped = !has_frames_in(table, source->file);
    uint32_t found = 0, count = 0;
    for (uint32_t id = 1; id < wk_frame_count(table); id++) {
        const wk_frame *frame = wk_frame_at(table, id);
        if (!wk_compiler_log_covers(frame) || !g_str_equal(frame->name, source->name))
            continue;
        bool is_same_file = g_str_equal(frame->file, source->file);
        if (is_same_file && frame->line == source->line)
            return id;
        if (is_same_file ? !source->line : may_be_mapped) {
            found = id;
            count++;
        }
    }
    return count == 1 ? found : 0;
}

typedef struct {
    uint32_t frame;
    uint32_t first_line, last_line; /* 0 if the frame's lines are not those of the text */
} known_source;

static known_source *know_sources(const wk_stack_table *table, const wk_code *code) {
    known_source *all = g_new0(known_source, wk_code_source_count(code) + 1);
    for (uint32_t id = 1; id <= wk_code_source_count(code); id++) {
        wk_frame source = wk_code_source(code, id);
        all[id].frame = find_frame(table, &source);
        if (!source.line || !g_str_equal(wk_frame_at(table, all[id].frame)->file, source.file))
            continue;
        all[id].first_line = all[id].last_line = source.line;
        for (const char *at = wk_code_source_text(code, id); *at; at++)
            all[id].last_line += *at == '\n';
    }
    return all;
}

static uint32_t line_in(const known_source *source, uint32_t line) {
    return line >= source->first_line && line <= source->last_line ? line : 0;
}

/* A sample in another function counts as a callee. It heats a line too if that function was
 * inlined here, and so were all between the two. */
static void add_sample(wk_code *code, const wk_stack_table *table, const known_source *sources,
                       GHashTable *source_ids, uint32_t stack, const wk_code_weight *weight) {
    const wk_stack *leaf = wk_stack_at(table, stack);
    if (leaf->frame == sources[WK_OWN_SOURCE].frame) {
        wk_code_heat_line(code, WK_OWN_SOURCE, line_in(&sources[WK_OWN_SOURCE], leaf->line),
                          &(wk_code_heat){.self = *weight});
        return;
    }
    bool is_inlined = true;
    for (; stack != WK_ROOT_STACK; stack = wk_stack_at(table, stack)->parent) {
        uint32_t frame = wk_stack_at(table, stack)->frame;
        if (frame == sources[WK_OWN_SOURCE].frame)
            break;
        is_inlined &= g_hash_table_contains(source_ids, GUINT_TO_POINTER(frame));
    }
    if (stack == WK_ROOT_STACK)
        return;
    wk_code_heat_line(code, WK_OWN_SOURCE, 0, &(wk_code_heat){.callees = *weight});
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(source_ids, GUINT_TO_POINTER(leaf->frame)));
    if (is_inlined)
        wk_code_heat_line(code, id, line_in(&sources[id], leaf->line),
                          &(wk_code_heat){.self = *weight});
}

bool node_heat_apply(const node_heat *heat, wk_code *code, pid_t pid) {
    const wk_stack_table *table = wk_recording_table(heat->recording);
    g_autofree known_source *sources = know_sources(table, code);
    wk_frame own = wk_code_source(code, WK_OWN_SOURCE);
    uint32_t frame = sources[WK_OWN_SOURCE].frame;
    wk_code_set_frame(code, frame ? wk_frame_at(table, frame) : &own);
    if (!frame) {
        wk_code_add_notice(code, "no samples are known to be this function's");
        return false;
    }
    wk_code_add_notice(
        code, "%s",
        sources[WK_OWN_SOURCE].first_line
            ? "V8 samples lines, not instructions; they have the time of all the function's "
              "compiled forms, of its interpreter, and of compiling it"
            : "lines have no samples, because the text that V8 compiled is not that "
              "of the frame's file");
    g_autoptr(GHashTable) source_ids = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= wk_code_source_count(code); id++)
        if (sources[id].frame)
            g_hash_table_insert(source_ids, GUINT_TO_POINTER(sources[id].frame),
                                GUINT_TO_POINTER(id));
    GHashTableIter each;
    g_hash_table_iter_init(&each, heat->weights);
    for (void *key, *weight; g_hash_table_iter_next(&each, &key, &weight);)
        if (GPOINTER_TO_SIZE(key) >> 32 == (size_t)pid)
            add_sample(code, table, sources, source_ids, (uint32_t)GPOINTER_TO_SIZE(key), weight);
    return true;
}
