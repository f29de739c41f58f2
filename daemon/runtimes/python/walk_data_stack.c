/* The walk for 3.11 and later, where a thread's frames lie one above the other in a data stack.
 *
 * The current-frame pointer is older than the copy of the frames, and a call takes less time than
 * that. Following back links from it therefore splices frames from different moments. Dropping or
 * retrying such samples would favour code that makes few calls. So for a running thread the walk
 * goes the other way, from the root, and takes each next frame only if its caller, as copied, is
 * calling it. The back links just propose candidates, chiefly those that lie outside the data
 * stack: generators, and frames in its next chunk.
 */
#include "walk.h"

/* How much is copied above the top of the stack, for the calls made since that was read. */
enum {
    HEADROOM = 1024
};
enum {
    RECENT_GENERATORS = 8,
    LARGEST_CODE = 64 << 20,
    WORD = 8
};

typedef enum {
    UNLINKED,
    DIRECT,
    THROUGH_C,
} link_kind;

typedef struct {
    py_walker *walker;
    py_trail *trail;
    const py_walk_start *start;
    const py_layout *layout;
    int64_t position;    /* in the chain, of the last accepted frame; -1 once the two have parted */
    uint64_t next_slot;  /* where the next frame in the data stack would be */
    guint doubtful_from; /* see accept_if_alive; 0 for none */
} walk;

static py_frame *frame_at(const GArray *frames, size_t index) {
    return &g_array_index(frames, py_frame, index);
}

static py_instruction_kind kind_of(const py_frame *frame) {
    return frame->unit < 0 ? PY_INSTRUCTION_PLAIN : frame->code->kinds[frame->unit];
}

/* Up to 3.13 a frame that runs, or is inside C, says so. Later a popped frame loses its code. */
static bool marks_execution(const walk *self) {
    return self->layout->frame_stack_depth != PY_ABSENT;
}

static link_kind link_between(walk *self, const py_frame *caller, const py_frame *callee) {
    if (callee->previous == caller->address)
        return callee->is_entry ? THROUGH_C : DIRECT;
    if (self->layout->owner_interpreter == PY_ABSENT || !callee->previous)
        return UNLINKED;
    /* A marker is on the C stack, and may have been overwritten by the time it was copied. */
    py_frame marker;
    if (py_read_frame(self->walker, self->trail, callee->previous, false, &marker) &&
        marker.is_marker && marker.previous == caller->address)
        py_note_pair(self->walker, callee->previous, caller->address);
    return py_knows_pair(self->walker, callee->previous, caller->address) ? THROUGH_C : UNLINKED;
}

static bool slots_hold(walk *self, const py_frame *frame, int64_t first, int64_t count,
                       uint64_t object) {
    int64_t capacity = (frame->code->frame_size - self->layout->frame_locals) / WORD;
    if (first < 0 || first >= capacity)
        return false;
    count = MIN(count, capacity - first);
    const uint8_t *slots =
        wk_snapshot_get(self->trail->snapshot,
                        frame->address + self->layout->frame_locals + first * WORD, count * WORD);
    for (int32_t i = 0; slots && i < count; i++)
        if ((py_word(slots, i * WORD) & ~UINT64_C(7)) == object)
            return true;
    return false;
}

static bool accept_direct_call(walk *self, const py_frame *caller, const py_frame *callee) {
    if (caller->code->is_trampoline)
        return kind_of(caller) != PY_INSTRUCTION_RETURN;
    if (marks_execution(self) && caller->depth < 0)
        return false;
    switch (kind_of(caller)) {
    case PY_INSTRUCTION_CALL:
        /* The function is still in one of the two slots that the call has just popped. */
        return callee->code->is_trampoline ||
               slots_hold(self, caller, caller->depth, 2, callee->function);
    case PY_INSTRUCTION_OTHER_CALL:
        return true;
    case PY_INSTRUCTION_HIDDEN:
        return slots_hold(self, caller, caller->depth, 2, callee->function) ||
               callee->address < self->start->stack_top;
    default:
        return false;
    }
}

/* A caller that is in C, or was copied at another moment, cannot vouch for its callee. One that an
 * exception ended looks like one that is making a call, and stays in doubt until a frame above it
 * is executing. */
static bool accept_if_alive(walk *self, const py_frame *callee) {
    if (!marks_execution(self) || callee->depth < 0)
        return true;
    /* It has returned, unless the chain goes on above it, as into a tracer. */
    if (kind_of(callee) == PY_INSTRUCTION_RETURN && self->position <= 0)
        return false;
    if (callee->address >= self->start->stack_top && !self->doubtful_from)
        self->doubtful_from = self->walker->path->len;
    return true;
}

/* Even one frame is not copied at one instant: about once in a thousand, its slots already belong
 * to its successor, and vouch for that one's callee. So the first callee to break a long streak is
 * not believed. A call that really varies loses at most 0.4% of its samples to its caller. */
static bool is_plausible(walk *self, const py_frame *caller, const py_frame *callee) {
    enum {
        LONG_STREAK = 100
    };
    py_call_site *site = &self->walker->call_sites[caller->instruction / 2 % PY_CALL_SITES];
    if (site->instruction == caller->instruction && site->callee == callee->code_address) {
        site->streak += site->streak < LONG_STREAK;
        return true;
    }
    bool breaks_streak = site->instruction == caller->instruction && site->streak == LONG_STREAK;
    *site = (py_call_site){caller->instruction, callee->code_address, 0};
    return !breaks_streak;
}

/* What lies above the top of the stack is often no frame, and its link is not worth a read. */
static bool may_be_frame(const py_frame *frame) {
    return frame->code_address &&
           (frame->bytecode_copy || frame->instruction - frame->code_address < LARGEST_CODE);
}

static bool accept_function(walk *self, const py_frame *caller, py_frame *callee,
                            bool allow_through_c) {
    if (callee->is_generator || callee->is_marker || !may_be_frame(callee))
        return false;
    link_kind link = link_between(self, caller, callee);
    if (link == UNLINKED || (link == THROUGH_C && !allow_through_c) ||
        !py_resolve_frame(self->walker, callee))
        return false;
    /* A frame that has become a generator is popped with its code still in it. */
    if (!marks_execution(self) && callee->code->makes_generator)
        return false;
    if (link == THROUGH_C || caller->is_generator)
        return accept_if_alive(self, callee);
    return accept_direct_call(self, caller, callee) && is_plausible(self, caller, callee);
}

static bool holds_generator(walk *self, const py_frame *caller, const py_frame *generator) {
    return slots_hold(self, caller, caller->code->local_count, INT32_MAX,
                      generator->address - self->layout->generator_frame);
}

/* A generator is copied at another moment than its caller, so its link alone is not enough. */
static bool accept_generator(walk *self, const py_frame *caller, py_frame *generator,
                             bool on_chain) {
    if (!generator->is_generator)
        return false;
    link_kind link = generator->is_alive ? link_between(self, caller, generator) : UNLINKED;
    py_instruction_kind kind = kind_of(caller);
    bool accepted = false;
    if (kind == PY_INSTRUCTION_RESUME && link != UNLINKED && on_chain) {
        py_note_pair(self->walker, caller->instruction, generator->code_address);
        if (!caller->is_generator)
            py_note_pair(self->walker, caller->code_address, generator->code_address);
        accepted = true;
    } else if (kind == PY_INSTRUCTION_RESUME) {
        /* It may have yielded since its caller was copied, which clears its link. */
        accepted = py_knows_pair(self->walker, caller->instruction, generator->code_address) &&
                   (link != UNLINKED || holds_generator(self, caller, generator));
    } else if (link == THROUGH_C) {
        accepted = on_chain;
    } else if (link == DIRECT) {
        /* Throwing into a chain of generators links them all, and runs only the innermost. */
        accepted = on_chain && (kind == PY_INSTRUCTION_CALL || kind == PY_INSTRUCTION_HIDDEN ||
                                py_is_relaying(caller));
    }
    return accepted && py_resolve_frame(self->walker, generator);
}

static bool is_on_path(const walk *self, uint64_t address) {
    const GArray *path = self->walker->path;
    for (guint i = path->len; i-- > 0;)
        if (frame_at(path, i)->address == address)
            return true;
    return false;
}

static bool find_recent_generator(walk *self, const py_frame *caller, py_frame *callee) {
    for (size_t i = 0; i < RECENT_GENERATORS; i++) {
        uint64_t address = self->trail->recent[i];
        if (address && py_read_frame(self->walker, self->trail, address, true, callee) &&
            callee->was_planned && accept_generator(self, caller, callee, false) &&
            !is_on_path(self, address))
            return true;
    }
    return false;
}

static bool find_on_last_path(walk *self, const py_frame *caller, py_frame *callee) {
    const py_trail *trail = self->trail;
    guint depth = self->walker->path->len;
    if (depth >= trail->last_path->len ||
        py_footprint_at(trail, depth - 1)->address != caller->address)
        return false;
    uint64_t address = py_footprint_at(trail, depth)->address;
    if (!py_read_frame(self->walker, self->trail, address, true, callee))
        return false;
    return accept_generator(self, caller, callee, false) ||
           (address != self->next_slot && accept_function(self, caller, callee, false));
}

/* The position of the next function's frame on the chain, towards its inner end, or -1. */
static int64_t next_on_chain(const walk *self, int64_t position) {
    do
        position--;
    while (position >= 0 && frame_at(self->walker->chain, position)->is_marker);
    return MAX(position, -1);
}

static bool read_next_slot(walk *self, py_frame *frame) {
    const py_walk_start *start = self->start;
    bool at_chunk_end = self->next_slot <= start->stack_limit &&
                        self->next_slot + self->layout->frame_locals > start->stack_limit;
    return !at_chunk_end && py_read_frame(self->walker, self->trail, self->next_slot, true, frame);
}

static bool find_callee(walk *self, const py_frame *caller, py_frame *callee) {
    int64_t position = next_on_chain(self, self->position);
    py_frame *proposed = position < 0 ? NULL : frame_at(self->walker->chain, position);
    self->position = position;
    if (proposed && accept_function(self, caller, proposed, true)) {
        *callee = *proposed;
        return true;
    }
    self->position = -1;
    py_frame above;
    bool has_above =
        (!proposed || proposed->address != self->next_slot) && read_next_slot(self, &above);
    if (has_above && accept_function(self, caller, &above, false)) {
        *callee = above;
        return true;
    }
    if (proposed && accept_generator(self, caller, proposed, true)) {
        self->position = position;
        *callee = *proposed;
        return true;
    }
    if (find_recent_generator(self, caller, callee) || find_on_last_path(self, caller, callee))
        return true;
    if (!has_above || !accept_function(self, caller, &above, true))
        return false;
    *callee = above;
    return true;
}

static void remember_generator(walk *self, uint64_t address) {
    py_trail *trail = self->trail;
    uint64_t state = address - self->layout->generator_frame + self->layout->generator_state;
    /* Of a server's many coroutines few are seen twice, and planning for them would slow the read.
     */
    if (py_remember_frame(trail, address, RECENT_GENERATORS))
        wk_snapshot_want(trail->snapshot, state, address + self->layout->frame_locals - state);
}

static void add_to_path(walk *self, const py_frame *frame) {
    g_array_append_vals(self->walker->path, frame, 1);
    if (frame->is_generator)
        remember_generator(self, frame->address);
    else
        self->next_slot = frame->address + frame->code->frame_size;
    if (frame->depth < 0)
        self->doubtful_from = 0;
}

static void descend(walk *self, py_frame frame) {
    GArray *path = self->walker->path;
    self->doubtful_from = 0;
    py_frame callee;
    for (;; frame = callee) {
        add_to_path(self, &frame);
        if (path->len >= PY_DEEPEST_STACK || !find_callee(self, &frame, &callee))
            break;
    }
    if (self->doubtful_from)
        g_array_set_size(path, self->doubtful_from);
}

/* A thread that holds still needs no such care. */
static bool copy_chain(walk *self) {
    guint kept = self->walker->path->len;
    for (int64_t at = self->position; at >= 0; at = next_on_chain(self, at)) {
        py_frame *frame = frame_at(self->walker->chain, at);
        if (!py_resolve_frame(self->walker, frame)) {
            g_array_set_size(self->walker->path, kept);
            return false;
        }
        add_to_path(self, frame);
    }
    return true;
}

/* Any thread's first frame was called from C. A generator that has yielded has no link either. */
static bool is_outermost(const py_frame *frame) {
    return frame->is_marker || (frame->is_entry && (!frame->is_generator || frame->is_alive));
}

static void want_headroom(const walk *self) {
    uint64_t top = self->start->stack_top, limit = self->start->stack_limit;
    if (top && top <= limit)
        wk_snapshot_want(self->trail->snapshot, top - WORD, WORD + MIN(HEADROOM, limit - top));
}

/* A generator that a plain function loops over is found from that function's instruction, and a
 * second chance would count it too often. */
static bool had_its_chance(walk *self, const py_frame *generator) {
    const GArray *path = self->walker->path;
    for (guint i = path->len - MIN(path->len, 4); generator->was_planned && i < path->len; i++)
        if (py_knows_pair(self->walker, frame_at(path, i)->code_address, generator->code_address))
            return true;
    return false;
}

/* The position on the chain of the outermost generator that the path has missed, or -1. */
static int64_t find_missed_generator(walk *self, uint64_t *lowest_frame) {
    const GArray *chain = self->walker->chain;
    uint64_t lowest = self->start->stack_top;
    int64_t found = -1;
    for (guint i = 0; i < MIN(chain->len, PY_TRUNCATED_DEPTH); i++) {
        py_frame *frame = frame_at(chain, i);
        if (frame->is_marker)
            continue;
        if (!frame->is_generator) {
            lowest = frame->address;
        } else if (is_on_path(self, frame->address) || had_its_chance(self, frame)) {
            break;
        } else if (py_resolve_frame(self->walker, frame) && frame->code->makes_generator) {
            found = i;
            *lowest_frame = lowest;
        }
    }
    return found;
}

/* A coroutine often yields before it can be read. That it ran is still known, since the current
 * frame led to it, so it goes on top of the frames that were beneath it. */
static void add_missed_generator(walk *self) {
    uint64_t lowest = 0;
    int64_t position = find_missed_generator(self, &lowest);
    if (position < 0)
        return;
    GArray *path = self->walker->path;
    for (guint i = 1; i < path->len; i++)
        if (frame_at(path, i)->address >= lowest &&
            frame_at(path, i)->address < self->start->stack_limit)
            g_array_set_size(path, i);
    py_frame generator = *frame_at(self->walker->chain, position);
    generator.is_detached = !generator.is_alive || link_between(self, frame_at(path, path->len - 1),
                                                                &generator) == UNLINKED;
    self->position = position;
    self->next_slot = lowest;
    descend(self, generator);
}

/* A thread's first frame starts a chunk, and so does a greenlet's. */
static bool starts_chunk(uint64_t address) {
    enum {
        PAGE = 4096,
        CHUNK_HEADER = 32
    };
    return address && address % PAGE <= CHUNK_HEADER;
}

/* Returns false if the chain says that the thread has no frames. */
static bool find_root_on_chain(walk *self, py_chain_end end) {
    const GArray *chain = self->walker->chain;
    GArray *path = self->walker->path;
    if (end == PY_CHAIN_JOINED) { /* the walk begins at the junction, as if that were the root */
        self->trail->proposed_root = frame_at(path, 0)->address;
        self->position = chain->len - 1;
        g_array_set_size(path, path->len - 1);
        return true;
    }
    g_array_set_size(path, 0);
    if (end == PY_CHAIN_BROKEN ||
        (end == PY_CHAIN_ENDED && !is_outermost(frame_at(chain, chain->len - 1))))
        return true;
    int64_t position = next_on_chain(self, chain->len);
    uint64_t root = position < 0 ? 0 : frame_at(chain, position)->address;
    if (!py_believe_root(self->trail, self->start, root) && !starts_chunk(root) &&
        end == PY_CHAIN_ENDED)
        return true;
    self->position = position;
    return root != 0;
}

static bool read_last_root(walk *self, py_frame *root) {
    const py_trail *trail = self->trail;
    /* In another chunk it may be another greenlet that runs. */
    return trail->last_path->len && trail->last_limit == self->start->stack_limit &&
           py_read_frame(self->walker, self->trail, py_footprint_at(trail, 0)->address, false,
                         root);
}

wk_stack_outcome py_walk_data_stack(py_walker *walker, py_trail *trail,
                                    const py_walk_start *start) {
    walk self = {walker, trail, start, &walker->python->layout, .position = -1};
    py_keep_outer_frames(walker, trail);
    py_chain_end end = py_follow_back_links(walker, trail, start->current_frame);
    if (!find_root_on_chain(&self, end))
        return WK_STACK_ABSENT;
    want_headroom(&self);
    if (self.position < 0 || !start->at_rest || !copy_chain(&self)) {
        py_frame root;
        if (self.position >= 0)
            root = *frame_at(walker->chain, self.position);
        else if (!read_last_root(&self, &root))
            return WK_STACK_UNREADABLE;
        if (!py_resolve_frame(walker, &root))
            return WK_STACK_UNREADABLE;
        descend(&self, root);
        add_missed_generator(&self);
    }
    trail->last_limit = start->stack_limit;
    /* Planning for every greenlet that has run would only put off the copy of the one that does. */
    if (trail->last_path->len &&
        py_footprint_at(trail, 0)->address != frame_at(walker->path, 0)->address)
        wk_snapshot_forget(trail->snapshot);
    return end == PY_CHAIN_TOO_LONG ? WK_STACK_TRUNCATED : WK_STACK_WHOLE;
}
