/* .folded: a line `thread;outer;...;inner MICROSECONDS` for each stack.
 *
 * Stacks go into a tree keyed by the text that is printed, so that equal lines merge and come out
 * sorted without all of them being held as text.
 */
#include <inttypes.h>
#include <string.h>

#include "formats.h"
#include "tracks.h"

typedef struct {
    GTree *children; /* label -> branch; NULL for a leaf */
    int64_t self_ns;
} branch;

typedef struct {
    const wk_profile *profile;
    GPtrArray *branches; /* owns them all, the root first */
    GStringChunk *labels;
    const char **frame_labels; /* by frame, made on first use */
} folding;

/* One level of the walk that prints. */
typedef struct {
    GTreeNode *next;
    size_t prefix_length;
} level;

static void free_branch(void *data) {
    branch *node = data;
    g_clear_pointer(&node->children, g_tree_unref);
    g_free(node);
}

static branch *add_branch(folding *fold) {
    branch *node = g_new0(branch, 1);
    g_ptr_array_add(fold->branches, node);
    return node;
}

static int compare_labels(const void *left, const void *right) {
    return strcmp(left, right);
}

static branch *child_of(folding *fold, branch *parent, const char *label) {
    if (!parent->children)
        parent->children = g_tree_new(compare_labels);
    branch *child = g_tree_lookup(parent->children, label);
    if (!child) {
        child = add_branch(fold);
        g_tree_insert(parent->children, (void *)label, child);
    }
    return child;
}

/* The format has no escapes. */
static const char *safe_label(folding *fold, const char *text) {
    g_autofree char *label = g_strstrip(g_strdelimit(wk_on_one_line(text), ";", ','));
    return g_string_chunk_insert(fold->labels, *label ? label : "(anonymous)");
}

static char *describe_frame(const wk_frame *frame) {
    if (!*frame->file)
        return g_strdup(frame->name);
    const char *name = *frame->name ? frame->name : "(anonymous)";
    return g_strdup_printf("%s (%s:%" PRIu32 ")", name, frame->file, frame->line);
}

static const char *node_label(folding *fold, const wk_flame_node *node) {
    if (node->state != WK_STATE_RUNNING)
        return wk_state_leaf(node->state);
    if (!fold->frame_labels[node->frame]) {
        g_autofree char *text = describe_frame(wk_frame_at(fold->profile->table, node->frame));
        fold->frame_labels[node->frame] = safe_label(fold, text);
    }
    return fold->frame_labels[node->frame];
}

static void add_track(folding *fold, branch *root, const wk_track *track, wk_clock clock) {
    g_autoptr(wk_flame_builder) builder = wk_flame_builder_new(fold->profile, clock);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(wk_span));
    wk_add_total_spans(fold->profile, track, clock, builder, spans);
    wk_add_sample_spans(fold->profile, track, clock, builder, spans);
    const GArray *tree = wk_flame_builder_nodes(builder);
    g_autofree branch **branches = g_new(branch *, tree->len);
    for (guint i = 0; i < tree->len; i++) {
        const wk_flame_node *node = &g_array_index(tree, wk_flame_node, i);
        branches[i] = i ? child_of(fold, branches[node->parent], node_label(fold, node))
                        : child_of(fold, root, safe_label(fold, track->label));
        branches[i]->self_ns += node->self_ns;
    }
}

static void descend(GArray *levels, const branch *node, const GString *line) {
    if (!node->children)
        return;
    level below = {g_tree_node_first(node->children), line->len};
    g_array_append_val(levels, below);
}

static void print_lines(const branch *root, FILE *out) {
    g_autoptr(GString) line = g_string_new("");
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(level));
    int64_t printed_ns = 0;
    descend(levels, root, line);
    while (levels->len) {
        level *top = &g_array_index(levels, level, levels->len - 1);
        if (!top->next) {
            g_array_set_size(levels, levels->len - 1);
            continue;
        }
        const branch *node = g_tree_node_value(top->next);
        g_string_truncate(line, top->prefix_length);
        g_string_append(line, g_tree_node_key(top->next));
        top->next = g_tree_node_next(top->next);
        int64_t weight_us = wk_round_us(printed_ns + node->self_ns) - wk_round_us(printed_ns);
        printed_ns += node->self_ns;
        if (weight_us)
            fprintf(out, "%s %" PRId64 "\n", line->str, weight_us);
        g_string_append_c(line, ';');
        descend(levels, node, line);
    }
}

static void write_folded(const wk_profile *profile, const wk_write_options *options, FILE *out) {
    g_autoptr(GPtrArray) tracks = wk_tracks(profile, false);
    g_autoptr(GPtrArray) branches = g_ptr_array_new_with_free_func(free_branch);
    g_autoptr(GStringChunk) labels = g_string_chunk_new(4096);
    g_autofree const char **frame_labels = g_new0(const char *, profile->frame_count);
    folding fold = {profile, branches, labels, frame_labels};
    branch *root = add_branch(&fold);
    for (guint i = 0; i < tracks->len; i++)
        add_track(&fold, root, tracks->pdata[i], options->clock);
    print_lines(root, out);
}

const wk_format wk_folded_format = {
    .name = "folded",
    .extension = ".folded",
    .description = "folded stacks in microseconds, for flamegraph.pl and speedscope",
    .write = write_folded,
};
