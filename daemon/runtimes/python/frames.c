/* Reading single frames, for both walks. */
#include "walk.h"

/* From 3.14 the low bits of a reference on the stack are tags. */
#define UNTAGGED(reference) ((reference) & ~UINT64_C(7))

static const uint8_t *copy_of(py_trail *trail, uint64_t address, size_t size, bool peek) {
    return peek ? wk_snapshot_peek(trail->snapshot, address, size)
                : wk_snapshot_fetch(trail->snapshot, address, size);
}

static void decode_frame_object(const py_layout *layout, const uint8_t *copy, py_frame *frame) {
    frame->instruction = (uint64_t)py_int(copy, layout->frame_instruction);
    frame->is_alive = (int8_t)copy[layout->frame_state] == layout->state_executing;
}

static void decode_interpreter_frame(const py_layout *layout, const uint8_t *copy,
                                     py_frame *frame) {
    uint8_t owner = copy[layout->frame_owner];
    frame->function = UNTAGGED(py_word(copy, layout->frame_function));
    frame->instruction = py_word(copy, layout->frame_instruction);
    frame->is_generator = owner == layout->owner_generator;
    frame->is_marker = owner == layout->owner_interpreter;
    frame->is_entry = layout->frame_is_entry != PY_ABSENT && copy[layout->frame_is_entry] == 1;
    if (layout->frame_bytecode_copy != PY_ABSENT)
        frame->bytecode_copy = (uint32_t)py_int(copy, layout->frame_bytecode_copy);
    if (layout->frame_stack_depth != PY_ABSENT) {
        frame->depth = py_int(copy, layout->frame_stack_depth);
    } else {
        uint64_t locals = frame->address + layout->frame_locals;
        frame->depth = (int64_t)(py_word(copy, layout->frame_stack_pointer) - locals) / 8;
    }
}

void py_decode_frame(const py_layout *layout, uint64_t address, const uint8_t *copy,
                     py_frame *frame) {
    *frame = (py_frame){.address = address,
                        .previous = py_word(copy, layout->frame_previous),
                        .code_address = UNTAGGED(py_word(copy, layout->frame_code)),
                        .globals = py_word(copy, layout->frame_globals)};
    if (layout->frame_state != PY_ABSENT)
        decode_frame_object(layout, copy, frame);
    else
        decode_interpreter_frame(layout, copy, frame);
}

bool py_read_frame(const py_walker *walker, py_trail *trail, uint64_t address, bool peek,
                   py_frame *frame) {
    const py_layout *layout = &walker->python->layout;
    bool is_object = layout->frame_state != PY_ABSENT;
    size_t size = is_object ? layout->frame_state + 1 : layout->frame_locals;
    const uint8_t *copy = address % 8 ? NULL : copy_of(trail, address, size, peek);
    if (!copy)
        return false;
    py_decode_frame(layout, address, copy, frame);
    if (frame->is_generator) {
        copy = copy_of(trail, address - layout->generator_frame + layout->generator_state, 1, peek);
        frame->was_planned = wk_snapshot_was_planned(trail->snapshot, address);
        frame->is_alive = copy && (int8_t)*copy == layout->state_executing;
    } else if (!peek) {
        wk_snapshot_want(trail->snapshot, address, size);
    }
    return true;
}

bool py_resolve_frame(py_walker *walker, py_frame *frame) {
    const py_layout *layout = &walker->python->layout;
    frame->code = py_code_at(walker->codes, frame->code_address);
    if (!frame->code)
        return false;
    int64_t unit = (int64_t)frame->instruction;
    uint64_t start = frame->bytecode_copy ? py_code_start(walker->python, frame->code,
                                                          frame->bytecode_copy, frame->instruction)
                                          : frame->code_address + layout->code_size;
    if (layout->minor >= 11)
        unit = (int64_t)(frame->instruction - start) / 2;
    else if (layout->minor == 9 && unit > 0)
        unit /= 2;
    frame->unit = (int32_t)unit;
    return unit >= -1 && unit < frame->code->unit_count;
}

bool py_is_relaying(const py_frame *frame) {
    for (int32_t unit = frame->unit; frame->is_generator && unit >= MAX(frame->unit - 2, 0); unit--)
        if (frame->code->kinds[unit] == PY_INSTRUCTION_RESUME)
            return true;
    return false;
}

py_chain_end py_follow_back_links(py_walker *walker, py_trail *trail, uint64_t address) {
    GArray *chain = walker->chain;
    g_array_set_size(chain, 0);
    if (!address)
        return PY_CHAIN_BROKEN;
    const GArray *path = walker->path;
    uint64_t junction = path->len ? g_array_index(path, py_frame, path->len - 1).address : 0;
    /* Meeting the frame noted at the last power of two means a cycle. */
    for (uint64_t landmark = 0; address;) {
        py_frame frame;
        if (address == landmark || !py_read_frame(walker, trail, address, false, &frame))
            return PY_CHAIN_BROKEN;
        if (chain->len == PY_DEEPEST_STACK) {
            g_array_set_size(chain, PY_TRUNCATED_DEPTH);
            return PY_CHAIN_TOO_LONG;
        }
        if (!(chain->len & (chain->len - 1)))
            landmark = address;
        g_array_append_val(chain, frame);
        if (address == junction && path->len + chain->len < PY_DEEPEST_STACK)
            return PY_CHAIN_JOINED;
        address = frame.previous;
    }
    return PY_CHAIN_ENDED;
}

static bool is_called_by(const py_walker *walker, py_trail *trail, const py_frame *frame,
                         uint64_t caller) {
    enum {
        MOST_MARKERS = 2 /* from 3.15 a thread's first frame has that many beneath it */
    };
    uint64_t link = frame->previous;
    for (int markers = 0; link != caller; markers++) {
        py_frame marker;
        if (markers == MOST_MARKERS || !py_read_frame(walker, trail, link, false, &marker) ||
            !marker.is_marker)
            return false;
        link = marker.previous;
    }
    return true;
}

/* In a recursion it is where its caller is, which spares looking its code up. */
static bool resolve_after(py_walker *walker, const py_frame *caller, py_frame *frame) {
    if (!caller || caller->instruction != frame->instruction ||
        caller->code_address != frame->code_address)
        return py_resolve_frame(walker, frame);
    frame->code = caller->code;
    frame->unit = caller->unit;
    return true;
}

/* What was a true start of a stack still is one, if each frame is at the same instruction of the
 * same code, and links to the same caller. The innermost come and go, and are left to the walk.
 * This loop is most of what a deep stack costs, so all that it calls here is inlined. */
__attribute__((flatten)) void py_keep_outer_frames(py_walker *walker, py_trail *trail) {
    enum {
        INNER_FRAMES = 16
    };
    guint most = trail->last_path->len - MIN(trail->last_path->len, INNER_FRAMES), kept = 0;
    g_array_set_size(walker->path, most);
    const py_layout *layout = &walker->python->layout;
    for (const py_frame *caller = NULL; kept < most; kept++) {
        const py_footprint *last = py_footprint_at(trail, kept);
        py_frame *frame = &g_array_index(walker->path, py_frame, kept);
        const uint8_t *copy = wk_snapshot_get(trail->snapshot, last->address, layout->frame_locals);
        if (!copy)
            break;
        py_decode_frame(layout, last->address, copy, frame);
        if (frame->is_generator || frame->code_address != last->code_address ||
            frame->instruction != last->instruction || frame->is_marker ||
            !is_called_by(walker, trail, frame, caller ? caller->address : 0) ||
            !resolve_after(walker, caller, frame))
            break;
        caller = frame;
    }
    g_array_set_size(walker->path, kept);
}

bool py_remember_frame(py_trail *trail, uint64_t address, uint32_t capacity) {
    for (uint32_t i = 0; i < capacity; i++)
        if (trail->recent[i] == address)
            return true;
    trail->next_recent = trail->next_recent + 1 < capacity ? trail->next_recent + 1 : 0;
    trail->recent[trail->next_recent] = address;
    return false;
}

bool py_believe_root(py_trail *trail, const py_walk_start *start, uint64_t address) {
    bool believed = start->at_rest || !trail->last_path->len || address == trail->proposed_root ||
                    address == py_footprint_at(trail, 0)->address;
    trail->proposed_root = address;
    return believed;
}

uint64_t py_hash_pair(uint64_t first, uint64_t second) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    return (first * golden_ratio ^ second) * golden_ratio;
}

void py_note_pair(py_walker *walker, uint64_t first, uint64_t second) {
    uint64_t hash = py_hash_pair(first, second);
    walker->known_pairs[(hash >> 32) % PY_KNOWN_PAIRS] = hash;
}

bool py_knows_pair(const py_walker *walker, uint64_t first, uint64_t second) {
    uint64_t hash = py_hash_pair(first, second);
    return walker->known_pairs[(hash >> 32) % PY_KNOWN_PAIRS] == hash;
}
