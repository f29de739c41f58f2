/* Interned frames, and stacks as a prefix tree over them:
 *
 *     stack 0 (empty) <- stack 1 (main, line 9) <- stack 2 (work, line 3)
 *                                               <- stack 3 (work, line 4)
 *
 * A parent's id is always below its children's, so one pass in either direction visits a tree.
 * Rows never move or change. One thread adds rows; any other may read those whose ids it was
 * handed, which is how a profile is exported while sampling goes on.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The numbers are stored in files. */
typedef enum {
    WK_CATEGORY_UNKNOWN,
    WK_CATEGORY_OWN,
    WK_CATEGORY_LIBRARY,
    WK_CATEGORY_STDLIB,
    WK_CATEGORY_NATIVE,
    WK_CATEGORY_ACCELERATOR,
    WK_CATEGORY_COUNT,
} wk_category;

/* "unknown", "own", "library", "stdlib", "native" or "accelerator". */
const char *wk_category_name(wk_category category);

typedef struct {
    const char *name;     /* qualified; like every string in a table, valid UTF-8 */
    const char *file;     /* "" when unknown */
    const char *language; /* "python"; "" for markers such as "(truncated)" */
    uint32_t line;        /* of the definition, from 1; 0 when unknown */
    wk_category category;
    uint32_t file_id; /* set by the table: equal for equal files, dense from 1, and 0 for "" */
} wk_frame;

typedef struct {
    uint32_t parent;
    uint32_t frame;
    uint32_t line; /* being executed in `frame`, from 1; 0 when unknown */
} wk_stack;

enum {
    WK_ROOT_FRAME = 0, /* "(root)" */
    WK_ROOT_STACK = 0, /* the empty stack; it is its own parent */
    WK_MAX_FRAMES = 1 << 20,
    WK_MAX_STACKS = 1 << 22,
};

typedef struct wk_stack_table wk_stack_table;

wk_stack_table *wk_stack_table_new(void);
wk_stack_table *wk_stack_table_ref(wk_stack_table *table);
void wk_stack_table_unref(wk_stack_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_stack_table, wk_stack_table_unref)

/* Both intern by value. Strings are copied and made valid UTF-8, and NULL means "". A full table
 * answers with the "(overflow)" frame, or with that frame as a stack directly under the root. */
uint32_t wk_intern_frame(wk_stack_table *table, const wk_frame *frame);
uint32_t wk_intern_stack(wk_stack_table *table, uint32_t parent, uint32_t frame, uint32_t line);

/* A stack that ends in a frame which is no function, such as "(truncated)". */
uint32_t wk_intern_marker(wk_stack_table *table, uint32_t parent, const char *name);

/* For the adding thread only; readers use the counts in their batch. */
uint32_t wk_frame_count(const wk_stack_table *table);
uint32_t wk_stack_count(const wk_stack_table *table);

const wk_frame *wk_frame_at(const wk_stack_table *table, uint32_t id);
const wk_stack *wk_stack_at(const wk_stack_table *table, uint32_t id);
