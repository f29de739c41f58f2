#include "wick/flame_tree.h"

#include "internal.h"
#include "wick/summary.h"

typedef struct {
    uint32_t parent, frame;
    wk_state state;
    uint32_t node;
} edge;

struct wk_flame_builder {
    const wk_stack_table *table;
    wk_clock clock;
    GArray *nodes;
    GHashTable *edges;       /* edge, by all but its node */
    GHashTable *stack_nodes; /* stack -> node, which is 0 only for the empty stack */
    GArray *path;            /* scratch: the stacks between a new one and a known ancestor */
};

static guint hash_edge(const void *key) {
    const edge *row = key;
    return wk_hash_words(row->parent, row->frame, row->state);
}

static gboolean edges_match(const void *left_key, const void *right_key) {
    const edge *left = left_key, *right = right_key;
    return left->parent == right->parent && left->frame == right->frame &&
           left->state == right->state;
}

wk_flame_builder *wk_flame_builder_new(const wk_profile *profile, wk_clock clock) {
    wk_flame_builder *builder = g_new(wk_flame_builder, 1);
    *builder = (wk_flame_builder){
        .table = profile->table,
        .clock = clock,
        .nodes = g_array_new(false, true, sizeof(wk_flame_node)),
        .edges = g_hash_table_new_full(hash_edge, edges_match, g_free, NULL),
        .stack_nodes = g_hash_table_new(NULL, NULL),
        .path = g_array_new(false, false, sizeof(uint32_t)),
    };
    g_array_set_size(builder->nodes, 1);
    return builder;
}

void wk_flame_builder_free(wk_flame_builder *builder) {
    g_array_unref(builder->nodes);
    g_hash_table_unref(builder->edges);
    g_hash_table_unref(builder->stack_nodes);
    g_array_unref(builder->path);
    g_free(builder);
}

static uint32_t child_of(wk_flame_builder *builder, uint32_t parent, uint32_t frame,
                         wk_state state) {
    edge key = {parent, frame, state, builder->nodes->len};
    const edge *known = g_hash_table_lookup(builder->edges, &key);
    if (known)
        return known->node;
    g_hash_table_add(builder->edges, g_memdup2(&key, sizeof key));
    wk_flame_node node = {.parent = parent, .frame = frame, .state = state};
    g_array_append_val(builder->nodes, node);
    return key.node;
}

static uint32_t node_of_stack(wk_flame_builder *builder, uint32_t stack) {
    uint32_t node = 0;
    for (; stack != WK_ROOT_STACK; stack = wk_stack_at(builder->table, stack)->parent) {
        node = GPOINTER_TO_UINT(g_hash_table_lookup(builder->stack_nodes, GUINT_TO_POINTER(stack)));
        if (node)
            break;
        g_array_append_val(builder->path, stack);
    }
    for (guint i = builder->path->len; i-- > 0;) {
        stack = g_array_index(builder->path, uint32_t, i);
        node = child_of(builder, node, wk_stack_at(builder->table, stack)->frame, WK_STATE_RUNNING);
        g_hash_table_insert(builder->stack_nodes, GUINT_TO_POINTER(stack), GUINT_TO_POINTER(node));
    }
    g_array_set_size(builder->path, 0);
    return node;
}

uint32_t wk_flame_builder_add(wk_flame_builder *builder, const wk_total *weight) {
    uint32_t node = node_of_stack(builder, weight->stack);
    g_array_index(builder->nodes, wk_flame_node, node).calls += weight->calls;
    if (builder->clock == WK_CLOCK_WALL && weight->state != WK_STATE_RUNNING)
        node = child_of(builder, node, WK_ROOT_FRAME, weight->state);
    g_array_index(builder->nodes, wk_flame_node, node).self_ns +=
        wk_total_ns(weight, builder->clock);
    return node;
}

const GArray *wk_flame_builder_nodes(const wk_flame_builder *builder) {
    return builder->nodes;
}

static void sum_totals(GArray *tree) {
    wk_flame_node *nodes = &g_array_index(tree, wk_flame_node, 0);
    for (guint i = tree->len; i-- > 0;) {
        nodes[i].total_ns += nodes[i].self_ns;
        if (i)
            nodes[nodes[i].parent].total_ns += nodes[i].total_ns;
    }
}

static void remove_weightless(GArray *tree) {
    wk_flame_node *nodes = &g_array_index(tree, wk_flame_node, 0);
    g_autofree uint32_t *moved_to = g_new0(uint32_t, tree->len);
    uint32_t kept = 1;
    for (guint i = 1; i < tree->len; i++) {
        if (!nodes[i].total_ns)
            continue;
        moved_to[i] = kept;
        nodes[i].parent = moved_to[nodes[i].parent];
        nodes[kept++] = nodes[i];
    }
    g_array_set_size(tree, kept);
}

GArray *wk_flame_tree(const wk_profile *profile, uint32_t thread, wk_clock clock) {
    g_autoptr(wk_flame_builder) builder = wk_flame_builder_new(profile, clock);
    g_autofree bool *totalled = wk_totalled_threads(profile);
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);)
        if (thread == WK_ALL_THREADS ? totalled[each.weight.thread] : each.weight.thread == thread)
            wk_flame_builder_add(builder, &each.weight);
    sum_totals(builder->nodes);
    remove_weightless(builder->nodes);
    return g_array_ref(builder->nodes);
}

const char *wk_flame_node_name(const wk_profile *profile, const wk_flame_node *node) {
    if (node->state != WK_STATE_RUNNING)
        return wk_state_leaf(node->state);
    return wk_frame_at(profile->table, node->frame)->name;
}
