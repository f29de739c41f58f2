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
    if ((caller && !py_knows_pair(walker, caller->code_address, frame->code_address)) ||
        !py_resolve_frame(walker, frame))
        return false;
    g_array_append_vals(path, frame, 1);
    return true;
}

static void extend_by_chain(py_walker *walker) {
    for (guint i = walker->chain->len; i-- > 0;)
        if (!extend_path(walker, frame_at(walker->chain, i)))
            break;
}

/* Takes as much of the last path as is still alive and linked. */
static void retrace_last_path(py_walker *walker, py_trail *trail) {
    uint64_t caller = 0;
    for (guint i = 0; i < trail->last_path->len; i++) {
        py_frame frame;
        uint64_t address = g_array_index(trail->last_path, uint64_t, i);
        if (!py_read_frame(walker, trail, address, false, &frame) || !frame.is_alive ||
            frame.previous != caller || !extend_path(walker, &frame))
            return;
        caller = address;
    }
}

wk_stack_outcome py_walk_frame_objects(py_walker *walker, py_trail *trail,
                                       const py_walk_start *start) {
    g_array_set_size(walker->path, 0);
    py_chain_end end = py_follow_back_links(walker, trail, start->current_frame);
    GArray *chain = walker->chain;
    if (end == PY_CHAIN_TOO_LONG ||
        (end == PY_CHAIN_ENDED && frame_at(chain, chain->len - 1)->is_alive)) {
        extend_by_chain(walker);
    } else {
        /* A generator that yields drops its link, and a frame that is freed reuses it. */
        retrace_last_path(walker, trail);
        if (walker->path->len && end == PY_CHAIN_ENDED)
            extend_by_chain(walker);
    }
    if (!walker->path->len)
        return WK_STACK_UNREADABLE;
    return end == PY_CHAIN_TOO_LONG ? WK_STACK_TRUNCATED : WK_STACK_WHOLE;
}
