/* Each native frame of the evaluation loop stands for one run of Python frames: a frame that C
 * called, and those that it called directly. What lies between two such frames goes between their
 * runs. */
#include "mixed.h"

#include "moments.h"
#include "wick/clock.h"

py_mixer *py_mixer_new(const py_interpreter *python, wk_stack_table *table) {
    py_mixer *mixer = g_new0(py_mixer, 1);
    mixer->python = python;
    mixer->table = table;
    mixer->present.levels = g_array_new(false, false, sizeof(py_level));
    for (size_t i = 0; i < PY_RECENT_MOMENTS; i++)
        mixer->recent[i].levels = g_array_new(false, false, sizeof(py_level));
    mixer->loops = g_array_new(false, false, sizeof(size_t));
    mixer->scratch = g_array_new(false, false, sizeof(wk_native_frame));
    return mixer;
}

void py_mixer_free(py_mixer *mixer) {
    g_array_unref(mixer->present.levels);
    for (size_t i = 0; i < PY_RECENT_MOMENTS; i++)
        g_array_unref(mixer->recent[i].levels);
    g_array_unref(mixer->loops);
    g_array_unref(mixer->scratch);
    g_free(mixer);
}

static void locate_bytecode(const py_interpreter *python, const py_frame *frame, py_level *each) {
    const py_layout *layout = &python->layout;
    each->code = frame->code;
    /* In a free-threaded build a thread may run its own copy, so the frame says where that is. */
    each->bytecode =
        layout->code_bytes == PY_ABSENT
            ? frame->instruction - 2 * (uint64_t)(int64_t)frame->unit
            : py_read_word(python, frame->code_address + layout->code_bytes) + layout->bytes_data;
    each->bytecode_end = each->bytecode + 2 * (uint64_t)frame->code->unit_count;
    each->instruction = each->bytecode + 2 * (uint64_t)MAX(frame->unit, 0);
}

/* Returns false if it stops short, at a frame whose callers were not seen. */
static bool take_present(py_mixer *mixer, const GArray *path, const wk_stack_request *request) {
    py_moment *present = &mixer->present;
    *present =
        (py_moment){present->levels, request->inner_tid, request->stack, .seen_ns = wk_now_ns()};
    g_array_set_size(present->levels, 0);
    int32_t minor = mixer->python->layout.minor;
    py_level next = {.starts_run = true};
    for (guint i = 0; i < path->len; i++) {
        const py_frame *frame = &g_array_index(path, py_frame, i);
        if (frame->is_detached)
            return false;
        bool after_marker = minor >= 12 && (!i || frame->previous != frame[-1].address);
        next.starts_run |= minor < 11 || frame->is_entry || after_marker;
        next.marker = after_marker ? frame->previous : next.marker;
        if (frame->code->is_trampoline)
            continue;
        next.collects = frame->collects;
        next.frame = frame->code->frame;
        next.body = frame->code->body;
        next.offset = 2 * MAX(frame->unit, 0);
        next.line = frame->unit < 0 ? frame->code->first_line : frame->code->lines[frame->unit];
        if (path->len - i <= PY_CHECKED_FRAMES)
            locate_bytecode(mixer->python, frame, &next);
        g_array_append_val(present->levels, next);
        next = (py_level){0};
    }
    return true;
}

static void find_loops(py_mixer *mixer, const wk_native_stack *native) {
    g_array_set_size(mixer->loops, 0);
    for (size_t i = 0; i < native->count; i++)
        if (py_is_loop(&mixer->code, &native->frames[i]))
            g_array_append_val(mixer->loops, i);
}

/* Pushes the frames from just inside `outer` to `inner`. */
static uint32_t push_between(const py_mixer *mixer, const wk_native_stack *native, uint32_t stack,
                             size_t outer, size_t inner, wk_function_filter *hides) {
    for (size_t i = outer; i-- > inner;) {
        bool own = py_is_in_interpreter(&mixer->code, &native->frames[i]);
        if (!own || inner == 0)
            stack = wk_native_stack_push(native, stack, i + 1, i, own ? py_hides_core : hides);
    }
    return stack;
}

static uint32_t interleave(const py_mixer *mixer, const wk_native_stack *native, py_position at,
                           bool with_leaf) {
    guint runs = 0, loops = mixer->loops->len;
    for (guint i = 0; i < at.depth; i++)
        runs += py_level_at(at.moment, i)->starts_run;
    uint32_t stack = WK_ROOT_STACK;
    size_t outer = native->count;
    for (guint i = 0; i < at.depth; i++) {
        const py_level *each = py_level_at(at.moment, i);
        if (each->starts_run && --runs < loops) {
            size_t loop = py_loop_at(mixer, runs);
            if (outer < native->count || !native->truncated)
                stack = push_between(mixer, native, stack, outer, loop + 1,
                                     i == 0 ? py_hides_start : NULL);
            outer = loop;
        }
        bool is_last = i + 1 == at.depth;
        stack =
            wk_naming_push_site(native->naming, stack, each->frame, is_last ? at.line : each->line,
                                each->body, is_last ? at.offset : each->offset);
        if (each->collects && (i + 1 < at.depth || at.depth == at.moment->levels->len))
            stack = wk_naming_push_marker(native->naming, stack, "(garbage collector)");
    }
    if (!with_leaf)
        return stack;
    if (!loops)
        stack = wk_naming_push_marker(native->naming, stack, "(truncated)");
    return push_between(mixer, native, stack, MIN(outer, PY_TRUNCATED_DEPTH), 0, NULL);
}

/* Where a thread is now may stand for one sample that was just taken, but not for a backlog: all
 * of that would go to one function. So a stale sample keeps only what it holds itself. */
static uint32_t push_innermost_call(const py_mixer *mixer, const wk_native_stack *native) {
    size_t outer = mixer->loops->len ? py_loop_at(mixer, 0) : native->count;
    uint32_t root = wk_naming_push_marker(native->naming, WK_ROOT_STACK, "(truncated)");
    return push_between(mixer, native, root, MIN(outer, PY_TRUNCATED_DEPTH), 0, NULL);
}

void py_mix(py_mixer *mixer, const wk_native_stack *native, const GArray *path,
            wk_stack_request *request) {
    if (!mixer->code.searched)
        py_find_machine_code(&mixer->code, mixer->python, native->space);
    find_loops(mixer, native);
    bool has_python = request->outcome == WK_STACK_WHOLE || request->outcome == WK_STACK_TRUNCATED;
    if (!mixer->code.module_id && has_python)
        return;
    if (!mixer->loops->len && (!native->truncated || !has_python)) {
        request->outcome = wk_native_stack_intern(native, &request->stack);
        return;
    }
    bool is_whole = request->outcome == WK_STACK_WHOLE && take_present(mixer, path, request);
    if (request->outcome != WK_STACK_WHOLE || !mixer->present.levels->len) {
        request->outcome = has_python ? request->outcome : WK_STACK_UNREADABLE;
        return;
    }
    const py_moment *present = &mixer->present;
    py_position now = {present, present->levels->len, py_innermost(present)->line,
                       py_innermost(present)->offset};
    py_position sampled = now;
    bool found = native->copy.holds_still ? py_fits_loops(mixer, native, now)
                                          : py_find_sampled_position(mixer, native, &sampled);
    if (found && native->count) {
        request->stack = interleave(mixer, native, sampled, true);
        request->outcome = mixer->loops->len ? WK_STACK_WHOLE : WK_STACK_TRUNCATED;
    } else if (native->copy.is_stale) {
        request->stack = push_innermost_call(mixer, native);
        request->outcome = WK_STACK_TRUNCATED;
    } else if (is_whole && py_fits_loops(mixer, native, now)) {
        request->stack = interleave(mixer, native, now, false);
    }
    if (is_whole && !native->copy.holds_still && !py_innermost(present)->collects)
        py_remember_present(mixer);
}
