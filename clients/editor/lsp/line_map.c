#include "line_map.h"

#include <string.h>

enum {
    MOST_ROUNDS = 8 /* each reads all that is still unpaired */
};

typedef struct {
    uint32_t old, new;
} pair;

/* The lines between two pairs. */
typedef struct {
    pair after, before;
} gap;

typedef struct {
    const lsp_text *old, *new;
    lsp_line_map map;
} mapper;

static void join(const mapper *self, pair lines) {
    self->map.new_lines[lines.old] = lines.new;
    self->map.old_lines[lines.new] = lines.old;
}

/* Pairs the equal lines at a gap's start, and takes them out of it. */
static void run_on(const mapper *self, gap *span) {
    while (span->after.old + 1 < span->before.old &&
           span->after.new + 1 <
               span->before.new &&g_str_equal(self->old->lines[span->after.old],
                                              self->new->lines[span->after.new])) {
        span->after = (pair){span->after.old + 1, span->after.new + 1};
        join(self, span->after);
    }
}

/* NULL for a line that says nothing about where it is. */
static char *key_of(const char *line, bool is_head) {
    const char *end = is_head ? strchr(line, '(') : strchr(line, '\0');
    for (const char *at = line; end && at < end; at++)
        if (g_ascii_isalnum(*at) || *at & 0x80)
            return g_strndup(line, (size_t)(end - line));
    return NULL;
}

/* From a key to its line, or to 0 if several have it. */
static GHashTable *index_lines(const lsp_text *text, uint32_t after, uint32_t before,
                               bool is_head) {
    GHashTable *lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t line = after + 1; line < before; line++) {
        char *key = key_of(text->lines[line - 1], is_head);
        if (key)
            g_hash_table_insert(lines, key,
                                GUINT_TO_POINTER(g_hash_table_contains(lines, key) ? 0 : line));
    }
    return lines;
}

static GArray *unique_pairs(const mapper *self, gap span, bool is_head) {
    g_autoptr(GHashTable) old = index_lines(self->old, span.after.old, span.before.old, is_head);
    g_autoptr(GHashTable) new = index_lines(self->new, span.after.new, span.before.new, is_head);
    GArray *pairs = g_array_new(false, false, sizeof(pair));
    for (uint32_t line = span.after.old + 1; line < span.before.old; line++) {
        g_autofree char *key = key_of(self->old->lines[line - 1], is_head);
        pair found = {line, key ? GPOINTER_TO_UINT(g_hash_table_lookup(new, key)) : 0};
        if (found.new &&g_hash_table_lookup(old, key))
            g_array_append_val(pairs, found);
    }
    return pairs;
}

/* Keeps the most pairs that are in the same order in both versions. */
static void keep_longest_run(GArray *pairs) {
    pair *all = (pair *)pairs->data;
    g_autofree guint *ends = g_new0(guint, pairs->len + 1); /* of the best run of each length */
    g_autofree guint *previous = g_new0(guint, pairs->len + 1);
    guint longest = 0;
    for (guint i = 0; i < pairs->len; i++) {
        guint low = 0, high = longest;
        while (low < high) {
            guint middle = low + (high - low) / 2;
            if (all[ends[middle]].new < all[i].new)
                low = middle + 1;
            else
                high = middle;
        }
        previous[i] = low ? ends[low - 1] : 0;
        ends[low] = i;
        longest = MAX(longest, low + 1);
    }
    for (guint length = longest; length > 1; length--)
        ends[length - 2] = previous[ends[length - 1]];
    for (guint i = 0; i < longest; i++)
        all[i] = all[ends[i]];
    g_array_set_size(pairs, longest);
}

static void split(const mapper *self, gap span, GArray *rest) {
    if (span.after.old + 1 == span.before.old || span.after.new + 1 == span.before.new)
        return;
    g_autoptr(GArray) pairs = unique_pairs(self, span, false);
    if (!pairs->len) {
        g_array_unref(pairs);
        pairs = unique_pairs(self, span, true);
    }
    keep_longest_run(pairs);
    for (guint i = 0; pairs->len && i <= pairs->len; i++) {
        gap part = {i ? g_array_index(pairs, pair, i - 1) : span.after,
                    i < pairs->len ? g_array_index(pairs, pair, i) : span.before};
        if (i)
            join(self, part.after);
        run_on(self, &part);
        g_array_append_val(rest, part);
    }
}

lsp_line_map lsp_map_lines(const lsp_text *old, const lsp_text *new) {
    mapper self = {
        old, new, {g_new0(uint32_t, old->line_count + 1), g_new0(uint32_t, new->line_count + 1)}};
    if (g_str_equal(old->digest, new->digest)) {
        for (uint32_t line = 1; line <= MIN(old->line_count, new->line_count); line++)
            join(&self, (pair){line, line});
        return self.map;
    }
    gap whole = {.before = {old->line_count + 1, new->line_count + 1}};
    run_on(&self, &whole);
    g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(gap));
    g_array_append_val(gaps, whole);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        g_autoptr(GArray) current = gaps;
        gaps = g_array_new(false, false, sizeof(gap));
        for (guint i = 0; i < current->len; i++)
            split(&self, g_array_index(current, gap, i), gaps);
    }
    return self.map;
}

void lsp_line_map_clear(lsp_line_map *map) {
    g_free(map->new_lines);
    g_free(map->old_lines);
}
