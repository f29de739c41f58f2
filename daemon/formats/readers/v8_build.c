/* A sample lasts until the next one, and the last one no time. V8's clock may step back, so the
 * time of a sample is the latest so far.
 */
#include "v8_rows.h"

enum {
    WICK_IDLE_NODE = 2
};

typedef struct {
    wk_import *import;
    wk_v8_profile *profile;
    uint32_t thread;
    GHashTable *nodes; /* id -> node */
    GPtrArray *path;
} builder;

static node *find_node(const builder *build, uint32_t id) {
    return g_hash_table_lookup(build->nodes, GUINT_TO_POINTER(id));
}

static void link_nodes(builder *build) {
    for (guint i = 0; i < build->profile->nodes->len; i++) {
        node *row = &g_array_index(build->profile->nodes, node, i);
        g_hash_table_insert(build->nodes, GUINT_TO_POINTER(row->id), row);
    }
    for (guint i = 0; i < build->profile->edges->len; i++) {
        edge link = g_array_index(build->profile->edges, edge, i);
        node *child = find_node(build, link.child);
        if (child)
            child->parent = find_node(build, link.parent);
    }
}

static uint32_t stack_of(builder *build, node *leaf) {
    if (leaf->stack != UNRESOLVED)
        return leaf->stack;
    node *at = leaf;
    for (; at && at->stack == UNRESOLVED; at = at->parent) {
        at->stack = RESOLVING;
        g_ptr_array_add(build->path, at);
    }
    if (at && at->stack == RESOLVING)
        wk_import_fail(build->import, "node %u is its own ancestor; record it again", at->id);
    uint32_t stack = at ? at->stack : WK_ROOT_STACK;
    while (build->path->len) {
        at = g_ptr_array_steal_index(build->path, build->path->len - 1);
        if (at->parent || at->frame != WK_ROOT_FRAME)
            stack = wk_import_call(build->import, stack, at->frame, 0);
        at->stack = stack;
    }
    return stack;
}

static uint32_t stack_of_sample(builder *build, guint index, uint32_t line) {
    uint32_t id = g_array_index(build->profile->samples, uint32_t, index);
    node *leaf = find_node(build, id);
    if (!leaf)
        return wk_import_fail(build->import,
                              "sample %u is in node %u, which is not defined; record it again",
                              index + 1, id);
    uint32_t stack = stack_of(build, leaf);
    if (!line || stack == WK_ROOT_STACK)
        return stack;
    const wk_stack *row = wk_stack_at(build->import->table, stack);
    return wk_import_call(build->import, row->parent, row->frame, line);
}

static uint32_t line_of_sample(const wk_v8_profile *profile, guint index) {
    return index < profile->lines->len ? g_array_index(profile->lines, uint32_t, index) : 0;
}

static int64_t bound_ns(wk_import *import, const wk_v8_profile *profile, long double time) {
    return wk_import_round(import, time * (profile->in_seconds ? WK_SECOND : WK_MICROSECOND));
}

int64_t wk_v8_start_ns(wk_import *import, const wk_v8_profile *profile) {
    if (profile->times_are_absolute && profile->times->len)
        return g_array_index(profile->times, int64_t, 0);
    return profile->has_start ? bound_ns(import, profile, profile->start) : 0;
}

static int compare_pieces(const void *left_row, const void *right_row) {
    const piece_row *left = left_row, *right = right_row;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

static void add_sample(builder *build, guint index, int64_t start_ns, int64_t end_ns,
                       bool written_by_wick) {
    if (written_by_wick &&
        g_array_index(build->profile->samples, uint32_t, index) == WICK_IDLE_NODE)
        return;
    uint32_t line = line_of_sample(build->profile, index + written_by_wick);
    wk_import_span(build->import, build->thread, stack_of_sample(build, index, line), start_ns,
                   end_ns - start_ns, !written_by_wick);
}

static void add_timeline(builder *build, bool written_by_wick) {
    const wk_v8_profile *profile = build->profile;
    int64_t clock_ns = wk_v8_start_ns(build->import, profile), latest_ns = 0;
    guint previous = G_MAXUINT;
    g_array_sort(profile->pieces, compare_pieces);
    for (guint p = 0; p < profile->pieces->len; p++) {
        piece_row piece = g_array_index(profile->pieces, piece_row, p);
        for (guint i = piece.first; i < piece.first + piece.count && !build->import->error; i++) {
            int64_t time_ns = g_array_index(profile->times, int64_t, i);
            clock_ns = profile->times_are_absolute
                           ? time_ns
                           : wk_import_round(build->import, clock_ns + time_ns);
            int64_t now_ns = previous == G_MAXUINT ? clock_ns : MAX(latest_ns, clock_ns);
            if (previous != G_MAXUINT)
                add_sample(build, previous, latest_ns, now_ns, written_by_wick);
            latest_ns = now_ns;
            previous = i;
        }
    }
    if (previous != G_MAXUINT)
        add_sample(build, previous, latest_ns, latest_ns, written_by_wick);
}

/* Without a time for each sample, the hits share the profile's length, as they do in DevTools. */
static void add_hits(builder *build) {
    wk_import *import = build->import;
    const wk_v8_profile *profile = build->profile;
    long double all_hits = 0, hits_so_far = 0;
    for (guint i = 0; i < profile->nodes->len; i++)
        all_hits += g_array_index(profile->nodes, node, i).hits;
    long double length_ns = bound_ns(import, profile, profile->end - profile->start);
    if (!profile->has_start || !profile->has_end || length_ns <= 0) {
        wk_recording_mark_untimed(import->recording);
        length_ns = all_hits * WK_UNTIMED_SAMPLE;
    }
    for (guint i = 0; i < profile->nodes->len && all_hits && !import->error; i++) {
        node *row = &g_array_index(profile->nodes, node, i);
        int64_t before_ns = wk_import_round(import, length_ns * hits_so_far / all_hits);
        hits_so_far += row->hits;
        int64_t ns = wk_import_round(import, length_ns * hits_so_far / all_hits) - before_ns;
        wk_import_total(import, (wk_total){.thread = build->thread,
                                           .stack = stack_of(build, row),
                                           .wall_ns = ns,
                                           .cpu_ns = ns,
                                           .count = row->hits});
    }
}

static void count_hits(builder *build) {
    const wk_v8_profile *profile = build->profile;
    for (guint i = 0; i < profile->nodes->len; i++)
        g_array_index(profile->nodes, node, i).hits = 0;
    for (guint i = 0; i < profile->samples->len && !build->import->error; i++) {
        stack_of_sample(build, i, 0);
        node *leaf = find_node(build, g_array_index(profile->samples, uint32_t, i));
        if (leaf)
            leaf->hits++;
    }
}

static bool has_hits(const wk_v8_profile *profile) {
    for (guint i = 0; i < profile->nodes->len; i++)
        if (g_array_index(profile->nodes, node, i).hits)
            return true;
    return false;
}

void wk_v8_build(wk_import *import, wk_v8_profile *profile, uint32_t thread, bool written_by_wick) {
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    builder build = {import, profile, thread, nodes, path};
    link_nodes(&build);
    guint samples = profile->samples->len, times = profile->times->len;
    if (!profile->pieces->len && samples && times) {
        if (times < samples && !import->cut_off)
            wk_import_fail(import, "it has %u samples but times for %u; record it again", samples,
                           times);
        g_array_append_vals(profile->pieces, &(piece_row){0, 0, MIN(samples, times)}, 1);
    }
    if (profile->pieces->len) {
        add_timeline(&build, written_by_wick);
        return;
    }
    if (samples && !(import->cut_off && has_hits(profile)))
        count_hits(&build);
    add_hits(&build);
}
