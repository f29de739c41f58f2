/* The walk for 3.9 and 3.10, where frames are objects scattered over the heap.
 *
 * They cannot be copied at one instant, so the sample is the current-frame pointer itself. That
 * works because a code object keeps its last frame for the next call, link and all: a frame that
 * has returned since the pointer was read still leads to its caller. The link of such a frame is
 * trusted only between two functions that have been seen calling one another.
 */
#include "walk.h"

static py_frame *frame_at(const GArray *frames, size_t index) {
    return &g_array_index(frames, py_frame, index);
}

static bool extend_path(py_walker *walker, py_frame *frame) {
    GArray *path = walker->path;
    const py_frame *caller = path->len ? frame_at(path, path->len - 1) : NULL;
    if (caller && caller->is_alive && frame->is_alive && frame->previous == caller->address)
        py_note_pair(walker, caller->code_address, frame->code_address);
    if ((caller && !frame->is_detached &&
         !py_knows_pair(walker, caller->code_address, frame->code_address)) ||
        !py_resolve_frame(walker, frame))
        return false;
    g_array_append_vals(path, frame, 1);
    return true;
}

static bool extend_by_chain(py_walker *walker) {
    for (guint i = walker->chain->len; i-- > 0;)
        if (!extend_path(walker, frame_at(walker->chain, i)))
            return false;
    return true;
}

static bool extend_if_called(py_walker *walker, py_trail *trail, uint64_t address, bool peek) {
    const GArray *path = walker->path;
    uint64_t caller = path->len ? frame_at(path, path->len - 1)->address : 0;
    py_frame frame;
    return py_read_frame(walker, trail, address, peek, &frame) && frame.is_alive &&
           frame.previous == caller && extend_path(walker, &frame);
}

/* A throw into a chain of generators links the outer ones without marking them alive. A chain
 * that ends in a live frame, and is the same in two samples, is taken as it is. */
static void revive_if_steady(py_walker *walker, py_trail *trail, bool at_rest) {
    GArray *chain = walker->chain;
    uint64_t hash = 0;
    for (guint i = 0; i < chain->len; i++)
        hash = py_hash_pair(hash ^ frame_at(chain, i)->address, frame_at(chain, i)->code_address);
    bool steady =
        chain->len && frame_at(chain, 0)->is_alive && (at_rest || hash == trail->chain_hash);
    trail->chain_hash = hash;
    for (guint i = 0; steady && i < chain->len; i++)
        frame_at(chain, i)->is_alive = true;
}

/* Goes from the root through frames of earlier samples that are alive and linked. Returns how
 * many of them the last path had. */
static guint retrace(py_walker *walker, py_trail *trail) {
    const GArray *last = trail->last_path;
    for (guint i = walker->path->len; i < last->len; i++)
        if (!extend_if_called(walker, trail, py_footprint_at(trail, i)->address, false))
            break;
    guint lasting = walker->path->len;
    bool extended = lasting > 0;
    for (int step = 0; extended && step < PY_RECENT_FRAMES; step++) {
        extended = false;
        for (size_t i = 0; i < PY_RECENT_FRAMES && !extended; i++)
            extended = extend_if_called(walker, trail, trail->recent[i], true);
    }
    return lasting;
}

static void remember_inner_frames(const py_walker *walker, py_trail *trail) {
    enum {
        INNER_FRAMES = 8
    };
    const GArray *path = walker->path;
    for (guint i = path->len - MIN(path->len, INNER_FRAMES); i < path->len; i++) {
        uint64_t address = frame_at(path, i)->address;
        wk_snapshot_want(trail->snapshot, address, walker->python->layout.frame_state + 1);
        py_remember_frame(trail, address, PY_RECENT_FRAMES);
    }
}

/* A generator that yields drops its link, and a frame that is freed reuses it. */
static void mend_broken_chain(py_walker *walker, py_trail *trail, py_frame *outermost) {
    GArray *path = walker->path;
    guint lasting = retrace(walker, trail);
    if (!path->len || !outermost || !outermost->code->makes_generator)
        return;
    /* The thread may have moved on, so the path is cut back to the generator's known caller, or
     * else to what it shares with the last path. */
    guint depth = path->len;
    while (depth > 0 &&
           !py_knows_pair(walker, frame_at(path, depth - 1)->code_address, outermost->code_address))
        depth--;
    outermost->is_detached = depth == 0;
    g_array_set_size(path, depth ? depth : lasting);
    extend_by_chain(walker);
}

wk_stack_outcome py_walk_frame_objects(py_walker *walker, py_trail *trail,
                                       const py_walk_start *start) {
    GArray *chain = walker->chain, *path = walker->path;
    g_array_set_size(path, 0);
    py_chain_end end = py_follow_back_links(walker, trail, start->current_frame);
    if (end == PY_CHAIN_TOO_LONG) {
        extend_by_chain(walker);
        return path->len ? WK_STACK_TRUNCATED : WK_STACK_UNREADABLE;
    }
    py_frame *outermost =
        end == PY_CHAIN_ENDED && chain->len ? frame_at(chain, chain->len - 1) : NULL;
    if (outermost && !py_resolve_frame(walker, outermost))
        outermost = NULL;
    bool rooted =
        outermost && outermost->is_alive &&
        (py_believe_root(trail, start, outermost->address) || !outermost->code->makes_generator);
    revive_if_steady(walker, trail, start->at_rest);
    if (!rooted)
        mend_broken_chain(walker, trail, outermost);
    else if (!extend_by_chain(walker))
        retrace(walker, trail);
    remember_inner_frames(walker, trail);
    return path->len ? WK_STACK_WHOLE : WK_STACK_UNREADABLE;
}
