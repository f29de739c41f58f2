/* An interpreter has a flag that says that it is collecting. From 3.15 it also names the frame that
 * set the collection off. Before, the collecting thread is the one that holds the GIL, or has
 * stopped the others, when the collection is first seen. That need not stay so, for a finalizer
 * runs Python code and may let other threads run. So the frame is remembered, and counts only while
 * it has not moved.
 */
#include "collector.h"

enum {
    LARGEST_VIEW = 128,
    REMEMBERED = 16,
};

typedef struct {
    guint depth; /* 0 for none */
    uint64_t address, instruction;
} position;

typedef struct {
    uint64_t interpreter, counts, state;
    position origin;
    position
        beneath; /* what called into the origin's frames from C, in case they were a callback's */
} collection;

struct py_collector {
    const py_interpreter *python;
    /* What is read of an interpreter: the counts of past collections, the flag and the frame. */
    int32_t view_offset, view_size, flag;
    uint8_t main_view[LARGEST_VIEW];
    collection collections[REMEMBERED];
};

py_collector *py_collector_new(const py_interpreter *python) {
    const py_layout *layout = &python->layout;
    py_collector *self = g_new0(py_collector, 1);
    self->python = python;
    self->flag = MAX(layout->collector_counts_size, 0);
    self->view_offset = layout->interpreter_collector + layout->collector_busy - self->flag;
    self->view_size = self->flag + MAX(layout->collector_frame, 0) + (int32_t)sizeof(uint64_t);
    return self;
}

void py_collector_free(py_collector *self) {
    g_free(self);
}

void py_collector_plan(py_collector *self, GArray *ranges) {
    wk_memory_range range = {self->python->main + self->view_offset, self->main_view,
                             (uint32_t)self->view_size, false};
    g_array_append_val(ranges, range);
}

static py_frame *frame_at(const GArray *path, guint index) {
    return &g_array_index(path, py_frame, index);
}

static position position_at(const GArray *path, guint depth) {
    if (!depth)
        return (position){0};
    return (position){depth, frame_at(path, depth - 1)->address,
                      frame_at(path, depth - 1)->instruction};
}

static bool was_called_from_c(const py_layout *layout, const GArray *path, guint index) {
    const py_frame *frame = frame_at(path, index);
    return layout->minor < 11 || frame->is_entry || frame->previous != frame[-1].address;
}

static bool still_at(const py_layout *layout, const GArray *path, position at) {
    if (!at.depth || at.depth > path->len)
        return false;
    const py_frame *frame = frame_at(path, at.depth - 1);
    return frame->address == at.address && frame->instruction == at.instruction &&
           (at.depth == path->len || was_called_from_c(layout, path, at.depth));
}

static bool is_in_charge(const py_interpreter *python, const py_thread *thread) {
    const py_layout *layout = &python->layout;
    if (layout->interpreter_stopper != PY_ABSENT)
        return py_read_word(python, thread->interpreter + layout->interpreter_stopper) ==
               thread->state;
    uint64_t gil = thread->interpreter == python->main || layout->interpreter_gil == PY_ABSENT
                       ? python->gil
                       : py_read_word(python, thread->interpreter + layout->interpreter_gil);
    return py_read_word(python, gil + layout->gil_holder) == thread->state;
}

/* The depth of the frame beneath the outermost finalizer, or 0. */
static guint find_finalizer(const GArray *path) {
    for (guint i = 1; i < path->len; i++)
        if (g_str_has_suffix(frame_at(path, i)->code->name, "__del__"))
            return i;
    return 0;
}

static guint find_origin(py_collector *self, const py_thread *thread, const GArray *path,
                         const uint8_t *view) {
    const py_layout *layout = &self->python->layout;
    uint64_t counts = 0;
    for (int32_t at = 0; at < self->flag; at += sizeof counts)
        counts = py_hash_pair(counts, py_word(view, at));
    collection *known =
        &self->collections[(py_hash_pair(thread->interpreter, 0) >> 32) % REMEMBERED];
    if (known->interpreter != thread->interpreter || known->counts != counts) {
        guint finalizer = find_finalizer(path);
        if (!finalizer && !is_in_charge(self->python, thread))
            return 0;
        guint depth = finalizer ? finalizer : path->len, entry = depth - 1;
        while (entry && !was_called_from_c(layout, path, entry))
            entry--;
        *known = (collection){thread->interpreter, counts, thread->state, position_at(path, depth),
                              position_at(path, entry)};
    }
    if (known->state != thread->state)
        return 0;
    if (path->len == known->beneath.depth && still_at(layout, path, known->beneath))
        known->origin = known->beneath;
    return still_at(layout, path, known->origin) ? known->origin.depth : 0;
}

void py_collector_mark(py_collector *self, py_thread *thread, GArray *path) {
    const py_layout *layout = &self->python->layout;
    const uint8_t *view =
        thread->interpreter == self->python->main
            ? self->main_view
            : wk_snapshot_get(thread->trail.snapshot, thread->interpreter + self->view_offset,
                              self->view_size);
    if (!view || py_int(view, self->flag) != 1 || !path->len)
        return;
    if (layout->collector_frame != PY_ABSENT) {
        for (guint i = 0; i < path->len; i++)
            frame_at(path, i)->collects =
                frame_at(path, i)->address == py_word(view, layout->collector_frame);
        return;
    }
    guint depth = find_origin(self, thread, path, view);
    if (depth)
        frame_at(path, depth - 1)->collects = true;
}
