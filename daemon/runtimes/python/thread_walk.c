#include "thread_walk.h"

/* A walk is repeated, on the same snapshot, only when it has used a replaced code object. */
enum {
    MOST_WALKS = 3
};

typedef struct {
    py_walker *walker;
    py_threads *threads;
    py_collector *collector;
    bool at_rest;
} thread_walk;

/* The frames of one interpreter. */
typedef struct {
    uint64_t c_stack;
    GArray *path;
} layer;

static bool has_frames(wk_stack_outcome outcome) {
    return outcome == WK_STACK_WHOLE || outcome == WK_STACK_TRUNCATED;
}

static wk_stack_outcome walk_state(const thread_walk *self, py_thread *thread) {
    py_walker *walker = self->walker;
    py_walk_start start = {.at_rest = self->at_rest};
    if (!thread->state || !py_threads_read_start(self->threads, thread, &start))
        return WK_STACK_ABSENT;
    wk_stack_outcome outcome = walker->python->layout.minor >= 11
                                   ? py_walk_data_stack(walker, &thread->trail, &start)
                                   : py_walk_frame_objects(walker, &thread->trail, &start);
    if (!has_frames(outcome))
        return outcome;
    /* A truncated path's first frame is no root to start from. */
    GArray *last = thread->trail.last_path;
    g_array_set_size(last, outcome == WK_STACK_WHOLE ? walker->path->len : 0);
    for (guint i = 0; i < last->len; i++) {
        const py_frame *frame = &g_array_index(walker->path, py_frame, i);
        g_array_index(last, py_footprint, i) =
            (py_footprint){frame->address, frame->code_address, frame->instruction};
    }
    py_collector_mark(self->collector, thread, walker->path);
    return outcome;
}

static void clear_layer(void *each) {
    g_array_unref(((layer *)each)->path);
}

/* The machine stack grows down, so the interpreter that is active comes last. */
static int compare_layers(const void *left, const void *right) {
    uint64_t first = ((const layer *)left)->c_stack, second = ((const layer *)right)->c_stack;
    return (first < second) - (first > second);
}

static wk_stack_outcome walk_states(const thread_walk *self, py_thread *first) {
    GArray *path = self->walker->path;
    g_autoptr(GArray) layers = g_array_new(false, false, sizeof(layer));
    g_array_set_clear_func(layers, clear_layer);
    for (py_thread *thread = first; thread; thread = thread->next) {
        wk_stack_outcome outcome = walk_state(self, thread);
        if (outcome == WK_STACK_ABSENT)
            continue;
        if (outcome != WK_STACK_WHOLE)
            return outcome;
        layer found = {thread->c_stack ? thread->c_stack
                                       : g_array_index(path, py_frame, 0).previous,
                       g_array_copy(path)};
        g_array_append_val(layers, found);
    }
    g_array_sort(layers, compare_layers);
    g_array_set_size(path, 0);
    for (guint i = 0; i < layers->len; i++) {
        const GArray *frames = g_array_index(layers, layer, i).path;
        g_array_append_vals(path, frames->data, frames->len);
    }
    return layers->len ? WK_STACK_WHOLE : WK_STACK_ABSENT;
}

wk_stack_outcome py_walk_thread(py_walker *walker, py_threads *threads, py_collector *collector,
                                py_thread *thread, bool at_rest) {
    thread_walk self = {walker, threads, collector, at_rest};
    for (int walks = 0; walks < MOST_WALKS; walks++) {
        wk_stack_outcome outcome =
            thread->next ? walk_states(&self, thread) : walk_state(&self, thread);
        if (py_code_cache_confirm(walker->codes))
            return outcome;
    }
    return WK_STACK_UNREADABLE;
}
