/* A --trace-turbo file as it was read. Nodes come first in it, and the sources and links that they
 * need come last, so a view is built only afterwards. Strings live in `strings`. */
#pragma once

#include "../json.h"
#include "wick/code.h"

enum {
    TURBO_NONE = -1, /* for an id or an offset; as a source or inlining, the function itself */
};

typedef struct {
    int32_t offset, inlining; /* the offset is in the script, in UTF-16 units */
} turbo_position;

#define TURBO_NOWHERE ((turbo_position){TURBO_NONE, TURBO_NONE})

typedef struct {
    int32_t id;
    const char *function, *file, *text;
    int32_t start;
} turbo_source;

typedef struct {
    int32_t id, source;
    turbo_position call;
} turbo_inlining;

typedef struct {
    int32_t id, block;
    const char *label, *detail;
    turbo_position position;
    int32_t origin;
    const char *origin_phase;
    const char *operation; /* of a step: its label without the operands */
    bool is_control, is_dead;
} turbo_node;

typedef struct {
    int32_t from, to;
    wk_edge_kind kind;
} turbo_edge;

typedef struct {
    int32_t id;
    const char *kind;
    bool is_deferred;
} turbo_block;

typedef struct {
    int32_t from, to;
} turbo_pair;

typedef enum {
    TURBO_TEXT,
    TURBO_GRAPH, /* the sea of nodes, whose ids last from phase to phase */
    TURBO_SCHEDULE,
    TURBO_SHAFT,    /* Turboshaft, which numbers its operations anew whenever it copies them */
    TURBO_SEQUENCE, /* its nodes are the selected instructions, here called steps */
} turbo_kind;

typedef struct {
    const char *name, *text;
    turbo_kind kind;
    GArray *nodes, *edges, *blocks;
    GArray *flows;       /* turbo_pair of block ids */
    GHashTable *numbers; /* by id: a node's index plus one */
} turbo_phase;

/* The steps from `first` to just before `end` were selected for a node. */
typedef struct {
    int32_t node, first, end;
} turbo_selection;

/* A step's machine code starts at `start`, and reaches at least to `end`. */
typedef struct {
    int32_t step, start, end;
} turbo_emission;

typedef struct {
    wk_import *import;
    GStringChunk *strings;
    size_t row_count, text_bytes, source_bytes;
    bool is_compiler_output;
    bool counts_bytes; /* WebAssembly, whose positions are not in its text */
    turbo_source own;
    GArray *sources, *inlinings, *phases;
    GArray *loose_nodes; /* turbo_node: only a position or an origin, from the end of the file */
    GArray *selections, *emissions;
    GArray *block_starts; /* turbo_pair: a block and its offset in the machine code */
    int32_t blocks_end;   /* where the code that belongs to no block starts */
    const char *disassembly;
    GString *bytecode;
} turbo_file;

/* Both count against the limits, and fail the import past them. */
const char *turbo_keep(turbo_file *file, const char *text);
void turbo_add(turbo_file *file, GArray *rows, const void *row);

/* A number that is no id or offset gives TURBO_NONE. */
int32_t turbo_take_id(wk_cursor *json);
int32_t turbo_key_id(const wk_cursor *json);
turbo_position turbo_take_position(wk_cursor *json);
void turbo_take_origin(turbo_file *file, wk_cursor *json, turbo_node *node, GString *detail);

void turbo_read_phases(turbo_file *file, wk_cursor *json);
void turbo_clear_phase(void *data);
void turbo_read_blocks(turbo_file *file, wk_cursor *json, turbo_phase *phase);

/* Fills the phase from its text. `graph` is the latest sea of nodes, or NULL. */
void turbo_parse_schedule(turbo_file *file, turbo_phase *phase, const turbo_phase *graph);

wk_code *turbo_build(const turbo_file *file);

/* Tables from one of the file's ids to a number, which is 0 for an id that they lack. */
static inline uint32_t turbo_get(GHashTable *table, int32_t id) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, GINT_TO_POINTER(id)));
}

static inline void turbo_set(GHashTable *table, int32_t id, uint32_t value) {
    g_hash_table_insert(table, GINT_TO_POINTER(id), GUINT_TO_POINTER(value));
}
