/* The rows of a wk_v8_profile, between reading and building. */
#pragma once

#include "v8.h"

/* In place of a node's stack. */
#define UNRESOLVED UINT32_MAX
#define RESOLVING (UINT32_MAX - 1)

typedef struct node {
    uint32_t id, frame, stack;
    int64_t hits;
    struct node *parent;
} node;

typedef struct {
    uint32_t parent, child; /* ids */
} edge;

typedef struct {
    int64_t time_ns;
    guint first, count; /* of the samples */
} piece_row;
