/* Each native frame of the evaluation loop stands for one run of Python frames: a frame that C
 * called, and those that it called directly. What lies between two such frames goes between their
 * runs.
 *
 * The Python stack of a running thread is read after its sample, when the thread may be elsewhere.
 * But the loop keeps a pointer to its next instruction, and the sample has that: it shows which
 * function the thread was in. If that is no longer on the stack, one that was lately seen there
 * takes its place. Failing that, the native frames are left out rather than put under another.
 */
#include "mixed.h"

#include "plumbing.h"
#include "wick/clock.h"
#include "wick/memory.h"

enum {
    RECENT_MOMENTS = 32,
    CHECKED_FRAMES = 4,       /* of a run, from its inner end */
    LONGEST_INSTRUCTION = 22, /* with its caches */
    MOST_CLUES = 128,
    KNOWN_CALLS = 256,
    MOST_SIGHTINGS = 256,
    CLEAR_MAJORITY = 4,
    WORD = 8,
};

#define MEMORY_NS (2 * WK_SECOND)

typedef struct {
    uint32_t frame, line;
    bool starts_run;
    uint64_t marker; /* from 3.12: where on the C stack its run was entered */
    /* Only for the innermost few. */
    uint64_t bytecode, bytecode_end, instruction;
    const py_code *code; /* good only in the present moment */
} level;

/* One Python stack, outermost first. */
typedef struct {
    GArray *levels;
    pid_t tid;
    uint32_t stack;
    int64_t seen_ns;
    uint32_t sightings;
} moment;

struct py_mixer {
    const py_interpreter *python;
    wk_stack_table *table;
    py_machine_code code;
    moment present, recent[RECENT_MOMENTS];
    /* Calls in the loop across which it is known to keep its instruction pointer in a register. */
    uint64_t register_calls[KNOWN_CALLS];
    GArray *loops;   /* size_t: the indices of the loop's frames, innermost first */
    GArray *scratch; /* wk_native_frame */
};

/* Words of the sample, one of which should be the loop's instruction pointer. */
typedef struct {
    uint64_t words[MOST_CLUES];
    size_t count;
} clues;

/* The first `depth` levels of a moment. */
typedef struct {
    const moment *moment;
    guint depth;
    uint32_t line;
} position;

static level *level_at(const moment *when, guint index) {
    return &g_array_index(when->levels, level, index);
}

py_mixer *py_mixer_new(const py_interpreter *python, wk_stack_table *table) {
    py_mixer *mixer = g_new0(py_mixer, 1);
    mixer->python = python;
    mixer->table = table;
    mixer->present.levels = g_array_new(false, false, sizeof(level));
    for (size_t i = 0; i < RECENT_MOMENTS; i++)
        mixer->recent[i].levels = g_array_new(false, false, sizeof(level));
    mixer->loops = g_array_new(false, false, sizeof(size_t));
    mixer->scratch = g_array_new(false, false, sizeof(wk_native_frame));
    return mixer;
}

void py_mixer_free(py_mixer *mixer) {
    g_array_unref(mixer->present.levels);
    for (size_t i = 0; i < RECENT_MOMENTS; i++)
        g_array_unref(mixer->recent[i].levels);
    g_array_unref(mixer->loops);
    g_array_unref(mixer->scratch);
    g_free(mixer);
}

static void locate_bytecode(const py_interpreter *python, const py_frame *frame, level *each) {
    const py_layout *layout = &python->layout;
    each->code = frame->code;
    each->bytecode =
        layout->code_bytes == PY_ABSENT
            ? frame->code_address + layout->code_size
            : py_read_word(python, frame->code_address + layout->code_bytes) + layout->bytes_data;
    each->bytecode_end = each->bytecode + 2 * (uint64_t)frame->code->unit_count;
    each->instruction = each->bytecode + 2 * (uint64_t)MAX(frame->unit, 0);
}

/* Returns false if it stops short, at a frame whose callers were not seen. */
static bool take_present(py_mixer *mixer, const GArray *path, const wk_stack_request *request) {
    moment *present = &mixer->present;
    *present =
        (moment){present->levels, request->inner_tid, request->stack, .seen_ns = wk_now_ns()};
    g_array_set_size(present->levels, 0);
    int32_t minor = mixer->python->layout.minor;
    level next = {.starts_run = true};
    for (guint i = 0; i < path->len; i++) {
        const py_frame *frame = &g_array_index(path, py_frame, i);
        if (frame->is_detached)
            return false;
        bool after_marker = minor >= 12 && (!i || frame->previous != frame[-1].address);
        next.starts_run |= minor < 11 || frame->is_entry || after_marker;
        next.marker = after_marker ? frame->previous : next.marker;
        if (frame->code->is_trampoline)
            continue;
        next.frame = frame->code->frame;
        next.line = frame->unit < 0 ? frame->code->first_line : frame->code->lines[frame->unit];
        if (path->len - i <= CHECKED_FRAMES)
            locate_bytecode(mixer->python, frame, &next);
        g_array_append_val(present->levels, next);
        next = (level){0};
    }
    return true;
}

static const level *innermost(const moment *when) {
    return level_at(when, when->levels->len - 1);
}

static bool is_recent(const py_mixer *mixer, const moment *each) {
    return each->sightings && each->tid == mixer->present.tid &&
           each->seen_ns + MEMORY_NS > mixer->present.seen_ns;
}

/* A function that has been seen under various callers cannot be given one from memory. */
static bool has_usual_callers(const py_mixer *mixer, const moment *chosen) {
    uint32_t callers = wk_stack_at(mixer->table, chosen->stack)->parent, same = 0, other = 0;
    for (const moment *each = mixer->recent; each < mixer->recent + RECENT_MOMENTS; each++) {
        if (!is_recent(mixer, each) || innermost(each)->bytecode != innermost(chosen)->bytecode)
            continue;
        if (wk_stack_at(mixer->table, each->stack)->parent == callers)
            same += each->sightings;
        else
            other += each->sightings;
    }
    return same >= CLEAR_MAJORITY * other;
}

static void remember_present(py_mixer *mixer) {
    const moment *present = &mixer->present;
    moment *slot = &mixer->recent[0];
    for (moment *each = mixer->recent; each < mixer->recent + RECENT_MOMENTS; each++) {
        if (is_recent(mixer, each) && each->stack == present->stack &&
            innermost(each)->instruction == innermost(present)->instruction) {
            each->sightings += each->sightings < MOST_SIGHTINGS;
            each->seen_ns = present->seen_ns;
            return;
        }
        if (each->seen_ns < slot->seen_ns)
            slot = each;
    }
    *slot = (moment){slot->levels, present->tid, present->stack, present->seen_ns, 1};
    g_array_set_size(slot->levels, 0);
    g_array_append_vals(slot->levels, present->levels->data, present->levels->len);
}

static size_t loop_at(const py_mixer *mixer, guint index) {
    return g_array_index(mixer->loops, size_t, index);
}

static void find_loops(py_mixer *mixer, const wk_native_stack *native) {
    g_array_set_size(mixer->loops, 0);
    for (size_t i = 0; i < native->count; i++)
        if (py_is_loop(&mixer->code, &native->frames[i]))
            g_array_append_val(mixer->loops, i);
}

/* Whether the runs of a position are those of the loop's frames, as far as the walk found any. */
static bool fits_loops(const py_mixer *mixer, const wk_native_stack *native, position at) {
    guint runs = 0;
    for (guint i = at.depth; i-- > 0;) {
        const level *each = level_at(at.moment, i);
        if (!each->starts_run || runs++ >= mixer->loops->len || !each->marker)
            continue;
        const wk_native_frame *loop = &native->frames[loop_at(mixer, runs - 1)];
        if (each->marker < loop->sp || (loop->cfa && each->marker >= loop->cfa))
            return false;
    }
    return native->truncated ? runs >= mixer->loops->len : runs == mixer->loops->len;
}

static clues registers_in_loop(py_mixer *mixer, const wk_native_stack *native, size_t loop) {
    wk_unwind_result result = {.last = *native->registers};
    if (loop) {
        g_array_set_size(mixer->scratch, loop + 1);
        wk_unwind(native->space, native->registers, &native->copy,
                  (wk_native_frame *)mixer->scratch->data, loop + 1, &result);
    }
    clues found = {0};
    for (size_t i = 0; i < WK_MAX_REGISTERS; i++)
        if (result.last.known >> i & 1)
            found.words[found.count++] = result.last.values[i];
    return found;
}

static clues variables_of(const wk_native_stack *native, const wk_native_frame *frame) {
    clues found = {0};
    uint64_t start = frame->sp - native->copy.address;
    uint64_t end = MIN(frame->cfa - native->copy.address, native->copy.size);
    found.count = start < end ? MIN((end - start) / WORD, MOST_CLUES) : 0;
    if (found.count)
        memcpy(found.words, (const char *)native->copy.bytes + start, found.count * WORD);
    return found;
}

/* The first clue in [first, last], or 0. */
static uint64_t clue_within(const clues *found, uint64_t first, uint64_t last) {
    for (size_t i = 0; first && i < found->count; i++)
        if (found->words[i] >= first && found->words[i] <= last)
            return found->words[i];
    return 0;
}

typedef enum {
    SAME_INSTRUCTION,
    SAME_FUNCTION,
} closeness;

static bool points_into(const clues *found, const level *each, closeness how, position *at) {
    at->line = each->line;
    if (how == SAME_INSTRUCTION)
        return clue_within(found, each->instruction,
                           MIN(each->instruction + LONGEST_INSTRUCTION, each->bytecode_end));
    /* Some versions keep the start of the bytecode in a register too. */
    uint64_t next = each->bytecode ? clue_within(found, each->bytecode + 2, each->bytecode_end) : 0;
    if (next && each->code)
        at->line = each->code->lines[(next - each->bytecode) / 2 - 1];
    return next != 0;
}

static bool find_position(const py_mixer *mixer, const wk_native_stack *native, const clues *found,
                          closeness how, position *at) {
    const moment *present = &mixer->present;
    guint depth = present->levels->len;
    for (*at = (position){present, depth, 0}; at->depth && depth - at->depth < CHECKED_FRAMES;
         at->depth--)
        if (points_into(found, level_at(present, at->depth - 1), how, at) &&
            fits_loops(mixer, native, *at))
            return true;
    for (const moment *each = mixer->recent; each < mixer->recent + RECENT_MOMENTS; each++) {
        if (!is_recent(mixer, each))
            continue;
        level leaf = *innermost(each);
        leaf.code = NULL;
        *at = (position){each, each->levels->len, 0};
        if (points_into(found, &leaf, how, at) && fits_loops(mixer, native, *at) &&
            has_usual_callers(mixer, each))
            return true;
    }
    return false;
}

static bool points_to_one_function(const py_mixer *mixer, const clues *found, position at) {
    uint64_t bytecode = level_at(at.moment, at.depth - 1)->bytecode;
    for (const moment *each = mixer->recent; each < mixer->recent + RECENT_MOMENTS; each++) {
        position other;
        if (is_recent(mixer, each) && innermost(each)->bytecode != bytecode &&
            points_into(found, innermost(each), SAME_INSTRUCTION, &other))
            return false;
    }
    return true;
}

/* Where the thread was in Python when it was sampled. */
static bool find_sampled_position(py_mixer *mixer, const wk_native_stack *native, position *at) {
    if (!mixer->loops->len) { /* the walk ended early, so all that it passed over is searched */
        wk_native_frame all = {.sp = native->copy.address, .cfa = UINT64_MAX};
        clues registers = registers_in_loop(mixer, native, 0), top = variables_of(native, &all);
        return find_position(mixer, native, &registers, SAME_INSTRUCTION, at) ||
               find_position(mixer, native, &top, SAME_INSTRUCTION, at);
    }
    size_t loop = loop_at(mixer, 0);
    clues registers = registers_in_loop(mixer, native, loop);
    uint64_t call = native->frames[loop].pc, *known = &mixer->register_calls[call % KNOWN_CALLS];
    if (find_position(mixer, native, &registers, SAME_INSTRUCTION, at) ||
        find_position(mixer, native, &registers, SAME_FUNCTION, at)) {
        *known = loop ? call : *known;
        return true;
    }
    /* Its variables may be left over from other instructions, so they are a last resort. */
    if (!loop || *known == call)
        return false;
    clues variables = variables_of(native, &native->frames[loop]);
    return find_position(mixer, native, &variables, SAME_INSTRUCTION, at) &&
           points_to_one_function(mixer, &variables, *at);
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

static uint32_t interleave(const py_mixer *mixer, const wk_native_stack *native, position at,
                           bool with_leaf) {
    guint runs = 0, loops = mixer->loops->len;
    for (guint i = 0; i < at.depth; i++)
        runs += level_at(at.moment, i)->starts_run;
    uint32_t stack = WK_ROOT_STACK;
    size_t outer = native->count;
    for (guint i = 0; i < at.depth; i++) {
        const level *each = level_at(at.moment, i);
        if (each->starts_run && --runs < loops) {
            size_t loop = loop_at(mixer, runs);
            if (outer < native->count || !native->truncated)
                stack = push_between(mixer, native, stack, outer, loop + 1,
                                     i == 0 ? py_hides_start : NULL);
            outer = loop;
        }
        stack = wk_naming_push_frame(native->naming, stack, each->frame,
                                     i + 1 == at.depth ? at.line : each->line);
    }
    if (!with_leaf)
        return stack;
    if (!loops)
        stack = wk_naming_push_marker(native->naming, stack, "(truncated)");
    return push_between(mixer, native, stack, MIN(outer, PY_TRUNCATED_DEPTH), 0, NULL);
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
    const moment *present = &mixer->present;
    position now = {present, present->levels->len, innermost(present)->line}, sampled = now;
    bool found = native->copy.holds_still ? fits_loops(mixer, native, now)
                                          : find_sampled_position(mixer, native, &sampled);
    if (found && native->count) {
        request->stack = interleave(mixer, native, sampled, true);
        request->outcome = mixer->loops->len ? WK_STACK_WHOLE : WK_STACK_TRUNCATED;
    } else if (is_whole && fits_loops(mixer, native, now)) {
        request->stack = interleave(mixer, native, now, false);
    }
    if (is_whole && !native->copy.holds_still)
        remember_present(mixer);
}
