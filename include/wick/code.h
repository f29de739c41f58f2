/* One function as source, compiler phases and instructions, with its samples. docs/code.md
 * describes the JSON form, and how it travels in a recording.
 *
 * A runtime with no compiler output fills a view like this:
 *
 *     wk_code *code = wk_code_new(frame, "x86-64", WK_ADDRESSES_HEX);
 *     for each instruction, by rising address:
 *         place = wk_code_add_place(code, &(wk_code_place){.source = WK_OWN_SOURCE, .line = 7});
 *         wk_code_add_instruction(code, &instruction);         which names that place
 *         wk_code_add_jump(code, target);                      for each target that it has
 *     wk_code_add_control_flow(code);
 *     wk_code_heat_address(code, address, &heat);              for each address that was sampled
 *
 * Sources, places, keys and blocks have ids from 1, so 0 means "none". Strings are copied and made
 * valid UTF-8, and NULL means "". One thread uses a view at a time.
 */
#pragma once

#include "wick/error.h"
#include "wick/json_writer.h"
#include "wick/stack_table.h"

typedef struct wk_code wk_code;

typedef enum {
    WK_ADDRESSES_HEX,
    WK_ADDRESSES_DECIMAL,
} wk_address_style;

enum {
    WK_OWN_SOURCE = 1,                 /* the function's own, which wk_code_new adds */
    WK_CODE_MAX_INSTRUCTIONS = 1 << 18 /* later ones are left out, with a notice */
};

/* `instruction_set` heads the instructions, as in "CPython 3.13 bytecode". */
wk_code *wk_code_new(const wk_frame *frame, const char *instruction_set, wk_address_style style);
void wk_code_free(wk_code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_code, wk_code_free)

/* Whether --code's pattern takes a function: as a glob or as it stands, of the whole name or of its
 * last part, as "add" takes "Cart.add" and "shop::add(int)". */
bool wk_code_name_matches(const char *pattern, const char *name);

/* The frame that the view belongs to. */
const wk_frame *wk_code_frame(const wk_code *code);
void wk_code_set_frame(wk_code *code, const wk_frame *frame);

/* Tells the views of one function apart, as in "pid 4711" or "compilation 2". */
void wk_code_set_title(wk_code *code, const char *title);

/* Something that a reader should know, such as why there are no lines. Repeats are dropped. */
G_GNUC_PRINTF(2, 3) void wk_code_add_notice(wk_code *code, const char *format, ...);

/* Source */

/* A function that was inlined, or a part of one that lies in another file. `line` is that of the
 * definition, or 0. Equal sources have one id. */
uint32_t wk_code_add_source(wk_code *code, const char *function, const char *file, uint32_t line);

/* A valid copy for wk_code_add_excerpt, which the caller frees. Whatever else ends a line for such
 * a compiler, a lone CR, U+2028 or U+2029, becomes a line feed. */
char *wk_code_excerpt_text(const char *text);

/* A source whose text a compiler gave, with no line numbers: `offset` is where it starts in the
 * file, in UTF-16 units. With WK_OWN_SOURCE it replaces that one, and with 0 it adds one. The lines
 * and columns of its places count from the start of `text`. */
uint32_t wk_code_add_excerpt(wk_code *code, uint32_t source, const char *function, const char *file,
                             const char *text, uint32_t offset);

/* A place in the source. Lines are the file's. Columns count bytes from 1, and 0 is unknown. */
typedef struct {
    uint32_t source;
    uint32_t line, column;
    uint32_t end_line, end_column; /* just past it; without them it is the token at `column` */
    uint32_t caller;               /* the place of the call that was inlined, added earlier */
} wk_code_place;

/* Equal places have one id. One without a line is 0. */
uint32_t wk_code_add_place(wk_code *code, const wk_code_place *place);

/* Gives the text of a file, which the caller frees, or NULL after setting `error`. */
typedef char *wk_code_file_reader(const char *file, void *data, GError **error);

/* Its data is a wk_file_access, or NULL for a process whose files are out of reach. */
wk_code_file_reader wk_code_read_file;

/* Gives each source that has no text the lines from its definition to its last place, and finds
 * the lines of each excerpt. Runtimes leave this to whoever shows or saves the view. A file that
 * cannot be read becomes a notice. */
void wk_code_read_sources(wk_code *code, wk_code_file_reader *read, void *data);

/* The function, file and first line of a source. The line is 0 for an excerpt that was not found.
 */
uint32_t wk_code_source_count(const wk_code *code);
wk_frame wk_code_source(const wk_code *code, uint32_t source);
const char *wk_code_source_text(const wk_code *code, uint32_t source); /* "" if it has none */

/* Instructions */

typedef struct {
    uint64_t address; /* as the runtime's own disassembler shows it; below 2^53 */
    uint32_t size;    /* control runs on only into an instruction at `address + size` */
    const char *text; /* the mnemonic, then a space and the operands */
    const char *note; /* such as the name of a callee; never a value that the job computed */
    uint32_t place;
    uint32_t key; /* of the node that it was made from */
    bool stops;   /* control never runs on: a return, a throw, or a jump without a condition */
} wk_code_instruction;

/* One whose address is not above the last one's is ignored. */
void wk_code_add_instruction(wk_code *code, const wk_code_instruction *instruction);

/* The instruction that was added last may jump there. A call is no jump. A target that is no
 * instruction's address is ignored. */
void wk_code_add_jump(wk_code *code, uint64_t target);

/* An exception at an address from `start` to just before `end` may go to `target`. */
void wk_code_add_handler(wk_code *code, uint64_t start, uint64_t end, uint64_t target);

/* Adds the phase "control flow", which has a node for each basic block of the instructions. */
void wk_code_add_control_flow(wk_code *code);

/* Heat */

typedef struct {
    int64_t samples, cpu_ns, wall_ns;
} wk_code_weight;

typedef struct {
    wk_code_weight self;    /* while the function was the innermost frame */
    wk_code_weight callees; /* while it waited for a call that it had made there */
} wk_code_heat;

/* Adds to the instruction that covers the address, and so to its block and its line. Heat that no
 * instruction covers counts in the function's total alone. */
void wk_code_heat_address(wk_code *code, uint64_t address, const wk_code_heat *heat);

/* For a runtime that samples lines but no instructions. The line is the file's, and may be 0. Only
 * the heat of WK_OWN_SOURCE counts in the total, so it must include what was inlined, as callees.
 */
void wk_code_heat_line(wk_code *code, uint32_t source, uint32_t line, const wk_code_heat *heat);

/* Phases of a compiler. Nodes, edges and blocks go to the phase that was added last. */

typedef enum {
    WK_PHASE_GRAPH,
    WK_PHASE_SCHEDULE,
    WK_PHASE_CONTROL_FLOW,
    WK_PHASE_TEXT,
} wk_phase_kind;

typedef enum {
    WK_EDGE_VALUE,
    WK_EDGE_EFFECT,
    WK_EDGE_CONTROL,
    WK_EDGE_CONTEXT,
    WK_EDGE_FRAME_STATE,
    WK_EDGE_NEXT, /* these three join basic blocks */
    WK_EDGE_JUMP,
    WK_EDGE_HANDLER,
} wk_edge_kind;

typedef struct {
    int64_t id; /* the compiler's number for it */
    const char *label;
    const char *detail; /* lines for a tooltip */
    uint32_t key;       /* equal in every phase that has this node */
    uint32_t place;
    uint32_t block;
    bool is_control;
    bool is_dead;
} wk_code_node;

/* `text` is for WK_PHASE_TEXT. */
void wk_code_add_phase(wk_code *code, const char *name, wk_phase_kind kind, const char *text);

uint32_t wk_code_add_key(wk_code *code);

/* Says which node another was made from. Ignored if it has an origin, or if that makes a cycle. */
void wk_code_set_origin(wk_code *code, uint32_t key, uint32_t origin);

/* Each returns an id, from 1 in each phase. */
uint32_t wk_code_add_block(wk_code *code, const char *label, bool is_deferred);
uint32_t wk_code_add_node(wk_code *code, const wk_code_node *node);

/* From an input to its use. Both ends must exist. */
void wk_code_add_edge(wk_code *code, uint32_t from_node, uint32_t to_node, wk_edge_kind kind);
void wk_code_add_successor(wk_code *code, uint32_t from_block, uint32_t to_block);

/* Gives the replacement for a text, which the caller frees, or NULL to keep it. */
typedef char *wk_code_text_editor(const char *text, void *data);

/* Offers each text of the nodes, text phases and instructions. */
void wk_code_edit_texts(wk_code *code, wk_code_text_editor *edit, void *data);

/* Writes the object that schemas/code.schema.json defines. */
void wk_code_write(const wk_code *code, wk_json *json, const char *key);
