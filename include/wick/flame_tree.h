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

/* A GArray of wk_flame_node for one thread id or WK_ALL_THREADS. Only the root may be weightless. */
GArray *wk_flame_tree(const wk_profile *profile, uint32_t thread, wk_clock clock);
