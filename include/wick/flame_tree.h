/* Flame trees: a profile's weight summed by function path. docs/file-format.md defines them. */
#pragma once

#include "wick/profile.h"

#define WK_ALL_THREADS UINT32_MAX /* leaves out tasks, whose time their OS threads have too */

typedef struct {
    uint32_t parent; /* an index below this node's; node 0 is the root */
    uint32_t frame;  /* WK_ROOT_FRAME for the root and for a waiting leaf */
    wk_state state;  /* WK_STATE_RUNNING except in a waiting leaf, which wk_state_leaf names */
    int64_t self_ns, total_ns;
    int64_t calls; /* 0 when unknown */
} wk_flame_node;

/* A GArray of wk_flame_node for a thread id or WK_ALL_THREADS. Only the root may be weightless. */
GArray *wk_flame_tree(const wk_profile *profile, uint32_t thread, wk_clock clock);

/* The function's name, or the name of a waiting leaf. */
const char *wk_flame_node_name(const wk_profile *profile, const wk_flame_node *node);

/* Grows a tree weight by weight, for a writer that must know the node of each sample. Its cost
 * follows the stacks that it is given, not the size of the table. */
typedef struct wk_flame_builder wk_flame_builder;

wk_flame_builder *wk_flame_builder_new(const wk_profile *profile, wk_clock clock);
void wk_flame_builder_free(wk_flame_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_flame_builder, wk_flame_builder_free)

/* Returns the index of the node whose self time grew. */
uint32_t wk_flame_builder_add(wk_flame_builder *builder, const wk_total *weight);

/* The builder's own array of wk_flame_node. `total_ns` is not summed in it. */
const GArray *wk_flame_builder_nodes(const wk_flame_builder *builder);
