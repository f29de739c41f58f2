/* The rows of a view. A row's id is its index plus one. */
#pragma once

#include "wick/code.h"

typedef struct {
    const char *function, *file;
    const char *text;    /* NULL until it is read */
    uint32_t line;       /* of the definition; of an excerpt, 0 until it is found in its file */
    uint32_t first_line; /* of `text`, as places number it */
    bool is_excerpt;
    uint32_t offset;  /* of an excerpt in its file */
    const char *lead; /* what its file has before an excerpt, on the same line */
} code_source;

typedef struct {
    wk_code_instruction given;
    uint32_t first_jump, jump_count; /* in `jumps` */
    wk_code_heat heat;
} code_instruction;

typedef struct {
    uint64_t start, end, target;
} code_handler;

typedef struct {
    uint32_t source, line; /* the line is the file's */
    wk_code_heat heat;
} code_line;

typedef struct {
    wk_code_node given;
    uint32_t first_instruction, end_instruction; /* indexes, for a basic block */
} code_node;

typedef struct {
    uint32_t from, to;
    wk_edge_kind kind;
} code_edge;

typedef struct {
    const char *label;
    bool is_deferred;
    GArray *successors; /* uint32_t */
} code_block;

typedef struct {
    const char *name, *text;
    wk_phase_kind kind;
    GArray *nodes, *edges, *blocks;
} code_phase;

struct wk_code {
    GStringChunk *strings;
    wk_frame frame;
    const char *title, *instruction_set;
    wk_address_style address_style;
    GPtrArray *notices;
    GArray *sources, *places, *instructions, *handlers, *lines, *phases;
    GArray *jumps;   /* uint64_t */
    GArray *origins; /* uint32_t, for each key */
    GHashTable *source_ids, *place_ids;
    bool skipped_instruction; /* so the jumps that follow are not the last one's */
    wk_code_heat heat;
};

#define CODE_ROW(rows, type, id) (&g_array_index(rows, type, (id)-1))
#define CODE_NO_INDEX UINT32_MAX

/* A valid copy that lives as long as the view. */
const char *code_keep(wk_code *code, const char *text);

/* How many instructions start below the address. */
uint32_t code_instructions_before(const wk_code *code, uint64_t address);

/* The index of the instruction that starts at the address, or CODE_NO_INDEX. */
uint32_t code_instruction_at(const wk_code *code, uint64_t address);

void code_add_heat(wk_code_heat *sum, const wk_code_heat *more);

/* The file's number for a line of one of the source's places. */
uint32_t code_file_line(const code_source *source, uint32_t line);

typedef struct {
    int64_t start, end; /* in UTF-16 units of the lead and the text; `start` is -1 if unknown */
} code_span;

/* One for each place. The caller frees them. */
code_span *code_find_spans(const wk_code *code);

/* The members that say whose view it is. */
void code_write_identity(const wk_code *code, wk_json *json);
