#include "wick/stack_table.h"

#include <stdbool.h>

#include "internal.h"
#include "sites.h"

/* Rows live in blocks behind directories of fixed size, so that adding never moves one. */
enum {
    BLOCK_ROWS = 1024
};

typedef struct {
    wk_frame frame; /* first, so that a row is its own hash key */
    uint32_t id;
} frame_row;

typedef struct {
    wk_stack stack;
    uint32_t id;
} stack_row;

struct wk_stack_table {
    GStringChunk *strings;
    GHashTable *file_ids; /* interned path -> id */
    GHashTable *frame_index, *stack_index;
    wk_function_table *functions;
    wk_sites *sites; /* or NULL */
    uint32_t frame_count, stack_count;
    frame_row *frame_blocks[WK_MAX_FRAMES / BLOCK_ROWS];
    stack_row *stack_blocks[WK_MAX_STACKS / BLOCK_ROWS];
};

static const wk_frame OVERFLOW_FRAME = {.name = "(overflow)"};

const char *wk_category_name(wk_category category) {
    static const char *const names[WK_CATEGORY_COUNT] = {"unknown", "own",    "library",
                                                         "stdlib",  "native", "accelerator"};
    return names[category];
}

static guint hash_frame(const void *key) {
    const wk_frame *frame = key;
    return wk_hash_words((uintptr_t)frame->name, frame->file_id, frame->line);
}

static gboolean frames_equal(const void *left_key, const void *right_key) {
    const wk_frame *left = left_key, *right = right_key;
    return left->name == right->name && left->file == right->file && left->line == right->line &&
           left->language == right->language && left->category == right->category;
}

static guint hash_stack(const void *key) {
    const wk_stack *stack = key;
    return wk_hash_words(stack->parent, stack->frame, stack->line);
}

static gboolean stacks_equal(const void *left_key, const void *right_key) {
    const wk_stack *left = left_key, *right = right_key;
    return left->parent == right->parent && left->frame == right->frame &&
           left->line == right->line;
}

const char *wk_intern_string(wk_stack_table *table, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    return g_string_chunk_insert_const(table->strings, valid);
}

static uint32_t intern_file(wk_stack_table *table, const char *interned) {
    if (!*interned)
        return 0;
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(table->file_ids, interned));
    if (!id) {
        id = g_hash_table_size(table->file_ids) + 1;
        g_hash_table_insert(table->file_ids, (void *)interned, GUINT_TO_POINTER(id));
    }
    return id;
}

/* The last row of each table is kept for the overflow marker, which alone passes `reserved`. */
static bool find_or_add_frame(wk_stack_table *table, const wk_frame *frame, bool reserved,
                              uint32_t *id) {
    wk_frame key = *frame;
    key.name = wk_intern_string(table, frame->name);
    key.file = wk_intern_string(table, frame->file);
    key.language = wk_intern_string(table, frame->language);
    key.file_id = intern_file(table, key.file);
    frame_row *row = g_hash_table_lookup(table->frame_index, &key);
    if (!row) {
        if (!reserved && table->frame_count >= WK_MAX_FRAMES - 1)
            return false;
        frame_row **block = &table->frame_blocks[table->frame_count / BLOCK_ROWS];
        if (!*block)
            *block = g_new(frame_row, BLOCK_ROWS);
        row = &(*block)[table->frame_count % BLOCK_ROWS];
        *row = (frame_row){key, table->frame_count++};
        g_hash_table_add(table->frame_index, row);
    }
    *id = row->id;
    return true;
}

static bool find_or_add_stack(wk_stack_table *table, wk_stack key, bool reserved, uint32_t *id) {
    stack_row *row = g_hash_table_lookup(table->stack_index, &key);
    if (!row) {
        if (!reserved && table->stack_count >= WK_MAX_STACKS - 1)
            return false;
        stack_row **block = &table->stack_blocks[table->stack_count / BLOCK_ROWS];
        if (!*block)
            *block = g_new(stack_row, BLOCK_ROWS);
        row = &(*block)[table->stack_count % BLOCK_ROWS];
        *row = (stack_row){key, table->stack_count++};
        g_hash_table_add(table->stack_index, row);
    }
    *id = row->id;
    return true;
}

uint32_t wk_intern_frame(wk_stack_table *table, const wk_frame *frame) {
    uint32_t id = 0;
    if (!find_or_add_frame(table, frame, false, &id))
        find_or_add_frame(table, &OVERFLOW_FRAME, true, &id);
    return id;
}

uint32_t wk_intern_stack(wk_stack_table *table, uint32_t parent, uint32_t frame, uint32_t line) {
    uint32_t id = 0;
    wk_stack key = {wk_plain_stack(table, parent), frame, line};
    if (!find_or_add_stack(table, key, false, &id)) {
        wk_stack overflow = {.frame = wk_intern_frame(table, &OVERFLOW_FRAME)};
        find_or_add_stack(table, overflow, true, &id);
    } else if (table->sites) {
        wk_sites_note_call(table, parent, id);
    }
    return id;
}

uint32_t wk_intern_marker(wk_stack_table *table, uint32_t parent, const char *name) {
    return wk_intern_stack(table, parent, wk_intern_frame(table, &(wk_frame){.name = name}), 0);
}

wk_stack_table *wk_stack_table_new(void) {
    wk_stack_table *table = g_atomic_rc_box_new0(wk_stack_table);
    table->strings = g_string_chunk_new(4096);
    table->file_ids = g_hash_table_new(NULL, NULL);
    table->frame_index = g_hash_table_new(hash_frame, frames_equal);
    table->stack_index = g_hash_table_new(hash_stack, stacks_equal);
    table->functions = wk_function_table_new();
    wk_intern_marker(table, WK_ROOT_STACK, "(root)");
    return table;
}

wk_stack_table *wk_stack_table_ref(wk_stack_table *table) {
    return g_atomic_rc_box_acquire(table);
}

static void clear_table(void *data) {
    wk_stack_table *table = data;
    wk_function_table_free(table->functions);
    g_clear_pointer(&table->sites, wk_sites_free);
    g_hash_table_unref(table->stack_index);
    g_hash_table_unref(table->frame_index);
    g_hash_table_unref(table->file_ids);
    g_string_chunk_free(table->strings);
    for (size_t i = 0; i < G_N_ELEMENTS(table->frame_blocks); i++)
        g_free(table->frame_blocks[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(table->stack_blocks); i++)
        g_free(table->stack_blocks[i]);
}

void wk_stack_table_unref(wk_stack_table *table) {
    g_atomic_rc_box_release_full(table, clear_table);
}

wk_function_table *wk_functions_of(const wk_stack_table *table) {
    return table->functions;
}

void wk_stack_table_keep_sites(wk_stack_table *table) {
    table->sites = wk_sites_new();
}

wk_sites *wk_sites_of(const wk_stack_table *table) {
    return table->sites;
}

uint32_t wk_frame_count(const wk_stack_table *table) {
    return table->frame_count;
}

uint32_t wk_stack_count(const wk_stack_table *table) {
    return table->stack_count;
}

const wk_frame *wk_frame_at(const wk_stack_table *table, uint32_t id) {
    return &table->frame_blocks[id / BLOCK_ROWS][id % BLOCK_ROWS].frame;
}

const wk_stack *wk_stack_at(const wk_stack_table *table, uint32_t id) {
    if (id >= WK_MAX_STACKS)
        id = wk_plain_stack(table, id);
    return &table->stack_blocks[id / BLOCK_ROWS][id % BLOCK_ROWS].stack;
}
