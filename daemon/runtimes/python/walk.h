/* Finds a thread's frames in a snapshot that was taken while the thread may have been running. */
#pragma once

#include "code.h"
#include "wick/runtime.h"
#include "wick/snapshot.h"

enum {
    PY_DEEPEST_STACK = 16384,
    /* Of a deeper one only so much is kept, since each new depth would be a whole new path. */
    PY_TRUNCATED_DEPTH = 256,
    PY_RECENT_FRAMES = 64,
    PY_KNOWN_PAIRS = 4096,
    PY_CALL_SITES = 1024,
};

typedef struct {
    uint64_t address, previous;
    uint64_t code_address, function, globals;
    uint64_t instruction; /* a pointer, and before 3.11 an offset */
    int64_t depth;        /* saved slots of locals and value stack; negative if it has saved none */
    uint32_t bytecode_copy; /* 0 for the code object's own */
    bool is_marker;         /* no function's frame: it records an entry from C */
    bool is_entry;          /* 3.11 has no markers, and flags the frame that C called instead */
    bool is_generator;
    bool is_alive;    /* for generators, and before 3.11 for all */
    bool was_planned; /* it was copied with the rest, and not read afterwards */
    bool is_detached; /* a generator that yielded before its link to its caller was read */

    /* These are set once the frame has been accepted. */
    bool collects; /* the garbage collector runs between it and any frame above */
    int32_t unit;  /* the instruction's index; -1 before the first */
    py_code *code;
} py_frame;
_Static_assert(sizeof(py_frame) <= 80, "gcc clears a larger one with a slow string instruction");

/* A frame of an earlier path. */
typedef struct {
    uint64_t address, code_address, instruction;
} py_footprint;

/* What the walks of one thread remember. */
typedef struct {
    wk_snapshot *snapshot;
    GArray *last_path;   /* py_footprint: the last accepted frames, outermost first */
    uint64_t last_limit; /* of the data stack chunk that the last path ended in */
    uint64_t proposed_root, chain_hash;
    /* Where to look for frames that no link leads to. */
    uint64_t recent[PY_RECENT_FRAMES];
    uint32_t next_recent;
} py_trail;

/* What an instruction was last seen calling, and how many times in a row. */
typedef struct {
    uint64_t instruction, callee;
    uint32_t streak;
} py_call_site;

/* What the walks of one process share. */
typedef struct {
    const py_interpreter *python;
    py_code_cache *codes;
    GArray *chain; /* py_frame: by back links from the current frame, innermost first */
    GArray *path;  /* py_frame: the result, outermost first */
    uint64_t known_pairs[PY_KNOWN_PAIRS];
    py_call_site call_sites[PY_CALL_SITES];
} py_walker;

/* Where a walk starts, from the thread state. */
typedef struct {
    uint64_t current_frame; /* 0 if it could not be read */
    uint64_t stack_top, stack_limit;
    bool at_rest;
} py_walk_start;

/* Each fills `walker->path`. The first is for 3.11 and later, the second for 3.9 and 3.10. */
wk_stack_outcome py_walk_data_stack(py_walker *walker, py_trail *trail, const py_walk_start *start);
wk_stack_outcome py_walk_frame_objects(py_walker *walker, py_trail *trail,
                                       const py_walk_start *start);

/* For the walks. */

static inline const py_footprint *py_footprint_at(const py_trail *trail, guint depth) {
    return &g_array_index(trail->last_path, py_footprint, depth);
}

/* With `peek`, it uses only what the snapshot already holds. */
bool py_read_frame(const py_walker *walker, py_trail *trail, uint64_t address, bool peek,
                   py_frame *frame);

/* The same from a copy of the frame, without what only its generator knows. */
void py_decode_frame(const py_layout *layout, uint64_t address, const uint8_t *copy,
                     py_frame *frame);

/* Sets the frame's code and unit. False if they do not check out. */
bool py_resolve_frame(py_walker *walker, py_frame *frame);

/* True for a generator that is suspended in `await` or `yield from`, just past its SEND. */
bool py_is_relaying(const py_frame *frame);

typedef enum {
    PY_CHAIN_ENDED,  /* at a null link */
    PY_CHAIN_JOINED, /* at the junction, which is its last frame */
    PY_CHAIN_BROKEN,
    PY_CHAIN_TOO_LONG, /* cut to PY_TRUNCATED_DEPTH */
} py_chain_end;

/* Fills `walker->chain`, markers included. It stops at the last frame of `walker->path`, the
 * junction, if there is one and it gets there. */
py_chain_end py_follow_back_links(py_walker *walker, py_trail *trail, uint64_t address);

/* From 3.11. Fills `walker->path` with outer frames of the last path that have not moved since. */
void py_keep_outer_frames(py_walker *walker, py_trail *trail);

/* Keeps an address among the first `capacity` of `trail->recent`, and says if it was there. */
bool py_remember_frame(py_trail *trail, uint64_t address, uint32_t capacity);

/* Whether to believe that a frame with no other sign of it is the thread's outermost. A link that
 * was being overwritten can end a chain anywhere, so in a running thread it has to show twice. */
bool py_believe_root(py_trail *trail, const py_walk_start *start, uint64_t address);

uint64_t py_hash_pair(uint64_t first, uint64_t second);

/* A lossy memory of links that some walk has seen intact. */
void py_note_pair(py_walker *walker, uint64_t first, uint64_t second);
bool py_knows_pair(const py_walker *walker, uint64_t first, uint64_t second);
