#include "tracks.h"

#include "wick/summary.h"

static void free_track(void *data) {
    wk_track *track = data;
    g_free(track->label);
    g_ptr_array_unref(track->samples);
    g_ptr_array_unref(track->totals);
    g_free(track);
}

static wk_track *track_of(const wk_profile *profile, wk_track **by_thread, uint32_t thread) {
    if (!by_thread[thread]) {
        by_thread[thread] = g_new(wk_track, 1);
        *by_thread[thread] = (wk_track){.thread = wk_profile_thread(profile, thread),
                                        .samples = g_ptr_array_new(),
                                        .totals = g_ptr_array_new()};
    }
    return by_thread[thread];
}

/* What follows a thread's name, by process. Merged files and reused pids give equal pids. */
static GPtrArray *process_suffixes(const wk_profile *profile) {
    GPtrArray *suffixes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) uses_of_pid = g_hash_table_new(NULL, NULL);
    for (guint id = 0; id < profile->processes->len; id++) {
        int pid = wk_profile_process(profile, id)->pid;
        guint uses = GPOINTER_TO_UINT(g_hash_table_lookup(uses_of_pid, GINT_TO_POINTER(pid))) + 1;
        g_hash_table_insert(uses_of_pid, GINT_TO_POINTER(pid), GUINT_TO_POINTER(uses));
        if (profile->processes->len == 1)
            g_ptr_array_add(suffixes, g_strdup(""));
        else if (uses == 1)
            g_ptr_array_add(suffixes, g_strdup_printf(" (pid %d)", pid));
        else
            g_ptr_array_add(suffixes, g_strdup_printf(" (pid %d #%u)", pid, uses));
    }
    return suffixes;
}

GPtrArray *wk_tracks(const wk_profile *profile, bool with_tasks) {
    g_autofree wk_track **by_thread = g_new0(wk_track *, profile->threads->len + 1);
    for (guint c = 0; c < profile->chunks->len; c++) {
        wk_chunk *chunk = profile->chunks->pdata[c];
        for (wk_sample *row = chunk->samples; row < chunk->samples + chunk->length; row++)
            g_ptr_array_add(track_of(profile, by_thread, row->thread)->samples, row);
    }
    for (guint i = 0; i < profile->totals->len; i++) {
        wk_total *row = &g_array_index(profile->totals, wk_total, i);
        g_ptr_array_add(track_of(profile, by_thread, row->thread)->totals, row);
    }

    g_autoptr(GPtrArray) suffixes = process_suffixes(profile);
    g_autofree bool *totalled = wk_totalled_threads(profile);
    GPtrArray *tracks = g_ptr_array_new_with_free_func(free_track);
    for (guint id = 0; id < profile->threads->len; id++) {
        wk_track *track = by_thread[id];
        if (!track)
            continue;
        if (!totalled[id] && !with_tasks) {
            free_track(track);
            continue;
        }
        const char *suffix = suffixes->pdata[track->thread->process];
        track->label = *track->thread->name
                           ? g_strconcat(track->thread->name, suffix, NULL)
                           : g_strdup_printf("thread-%d%s", track->thread->tid, suffix);
        g_ptr_array_add(tracks, track);
    }
    return tracks;
}

const char *wk_program_name(const wk_profile *profile) {
    for (guint id = profile->processes->len; id-- > 0;)
        if (wk_profile_process(profile, id)->pid == wk_profile_process(profile, 0)->pid)
            return wk_profile_process(profile, id)->name;
    return "";
}

static void add_span(const wk_profile *profile, const wk_total *weight, int64_t start_ns,
                     wk_clock clock, wk_flame_builder *builder, GArray *spans) {
    wk_span span = {.start_ns = start_ns, .length_ns = wk_total_ns(weight, clock)};
    if (!span.length_ns)
        return;
    span.node = wk_flame_builder_add(builder, weight);
    span.line = wk_stack_at(profile->table, weight->stack)->line;
    /* Every flush splits the span of a thread that stays where it is. */
    wk_span *last = spans->len ? &g_array_index(spans, wk_span, spans->len - 1) : NULL;
    if (last && last->node == span.node && last->line == span.line &&
        last->start_ns + last->length_ns == start_ns)
        last->length_ns += span.length_ns;
    else
        g_array_append_val(spans, span);
}

void wk_add_sample_spans(const wk_profile *profile, const wk_track *track, wk_clock clock,
                         wk_flame_builder *builder, GArray *spans) {
    for (guint i = 0; i < track->samples->len; i++) {
        const wk_sample *sample = track->samples->pdata[i];
        wk_total weight = {.stack = sample->stack,
                           .state = sample->state,
                           .wall_ns = sample->wall_ns,
                           .cpu_ns = sample->cpu_ns};
        add_span(profile, &weight, sample->start_ns, clock, builder, spans);
    }
}

/* Each node's place in a walk that visits a node and then its whole subtree. */
static uint32_t *preorder_ranks(const GArray *tree) {
    const wk_flame_node *nodes = &g_array_index(tree, wk_flame_node, 0);
    g_autofree uint32_t *descendants = g_new0(uint32_t, tree->len);
    for (guint i = tree->len; i-- > 1;)
        descendants[nodes[i].parent] += descendants[i] + 1;
    g_autofree uint32_t *placed_below = g_new0(uint32_t, tree->len);
    uint32_t *ranks = g_new0(uint32_t, tree->len);
    for (guint i = 1; i < tree->len; i++) {
        ranks[i] = ranks[nodes[i].parent] + 1 + placed_below[nodes[i].parent];
        placed_below[nodes[i].parent] += descendants[i] + 1;
    }
    return ranks;
}

static int compare_ranks(const void *left_span, const void *right_span, void *data) {
    const uint32_t *ranks = data;
    uint32_t left = ranks[((const wk_span *)left_span)->node];
    uint32_t right = ranks[((const wk_span *)right_span)->node];
    return (left > right) - (left < right);
}

void wk_add_total_spans(const wk_profile *profile, const wk_track *track, wk_clock clock,
                        wk_flame_builder *builder, GArray *spans) {
    g_autoptr(GArray) added = g_array_new(false, false, sizeof(wk_span));
    for (guint i = 0; i < track->totals->len; i++)
        add_span(profile, track->totals->pdata[i], 0, clock, builder, added);
    g_autofree uint32_t *ranks = preorder_ranks(wk_flame_builder_nodes(builder));
    g_array_sort_with_data(added, compare_ranks, ranks);
    g_array_append_vals(spans, added->data, added->len);
}
