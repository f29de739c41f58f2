/* The Python stack of a running thread is read after its sample, when the thread may be elsewhere.
 * But the loop keeps a pointer to its next instruction, and the sample has that: it shows which
 * function the thread was in. If that is no longer on the stack, one that was lately seen there
 * takes its place. Failing that, the native frames are left out rather than put under another.
 */
#include "moments.h"

#include "wick/clock.h"

enum {
    LONGEST_INSTRUCTION = 22, /* with its caches */
    MOST_CLUES = 128,
    MOST_SIGHTINGS = 256,
    CLEAR_MAJORITY = 4,
    WORD = 8,
};

#define MEMORY_NS (2 * WK_SECOND)

/* Words of the sample, one of which should be the loop's instruction pointer. */
typedef struct {
    uint64_t words[MOST_CLUES];
    size_t count;
} clues;

static bool is_recent(const py_mixer *mixer, const py_moment *each) {
    return each->sightings && each->tid == mixer->present.tid &&
           each->seen_ns + MEMORY_NS > mixer->present.seen_ns;
}

/* A function that has been seen under various callers cannot be given one from memory. */
static bool has_usual_callers(const py_mixer *mixer, const py_moment *chosen) {
    uint32_t callers = wk_stack_at(mixer->table, chosen->stack)->parent, same = 0, other = 0;
    for (const py_moment *each = mixer->recent; each < mixer->recent + PY_RECENT_MOMENTS; each++) {
        if (!is_recent(mixer, each) ||
            py_innermost(each)->bytecode != py_innermost(chosen)->bytecode)
            continue;
        if (wk_stack_at(mixer->table, each->stack)->parent == callers)
            same += each->sightings;
        else
            other += each->sightings;
    }
    return same >= CLEAR_MAJORITY * other;
}

void py_remember_present(py_mixer *mixer) {
    const py_moment *present = &mixer->present;
    py_moment *slot = &mixer->recent[0];
    for (py_moment *each = mixer->recent; each < mixer->recent + PY_RECENT_MOMENTS; each++) {
        if (is_recent(mixer, each) && each->stack == present->stack &&
            py_innermost(each)->instruction == py_innermost(present)->instruction) {
            each->sightings += each->sightings < MOST_SIGHTINGS;
            each->seen_ns = present->seen_ns;
            return;
        }
        if (each->seen_ns < slot->seen_ns)
            slot = each;
    }
    *slot = (py_moment){slot->levels, present->tid, present->stack, present->seen_ns, 1};
    g_array_set_size(slot->levels, 0);
    g_array_append_vals(slot->levels, present->levels->data, present->levels->len);
}

bool py_fits_loops(const py_mixer *mixer, const wk_native_stack *native, py_position at) {
    guint runs = 0;
    for (guint i = at.depth; i-- > 0;) {
        const py_level *each = py_level_at(at.moment, i);
        if (!each->starts_run || runs++ >= mixer->loops->len || !each->marker)
            continue;
        const wk_native_frame *loop = &native->frames[py_loop_at(mixer, runs - 1)];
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

static uint64_t end_of_instruction(const py_level *each) {
    return MIN(each->instruction + LONGEST_INSTRUCTION, each->bytecode_end);
}

static bool points_into(const clues *found, const py_level *each, closeness how, py_position *at) {
    at->line = each->line;
    at->offset = each->offset;
    if (how == SAME_INSTRUCTION)
        return clue_within(found, each->instruction, end_of_instruction(each));
    /* Some versions keep the start of the bytecode in a register too. */
    uint64_t next = each->bytecode ? clue_within(found, each->bytecode + 2, each->bytecode_end) : 0;
    if (next && each->code) {
        at->offset = next - each->bytecode - 2;
        at->line = each->code->lines[at->offset / 2];
    }
    return next != 0;
}

static bool find_position(const py_mixer *mixer, const wk_native_stack *native, const clues *found,
                          closeness how, py_position *at) {
    const py_moment *present = &mixer->present;
    guint depth = present->levels->len;
    for (*at = (py_position){present, .depth = depth};
         at->depth && depth - at->depth < PY_CHECKED_FRAMES; at->depth--)
        if (points_into(found, py_level_at(present, at->depth - 1), how, at) &&
            py_fits_loops(mixer, native, *at))
            return true;
    for (const py_moment *each = mixer->recent; each < mixer->recent + PY_RECENT_MOMENTS; each++) {
        if (!is_recent(mixer, each))
            continue;
        py_level leaf = *py_innermost(each);
        leaf.code = NULL;
        *at = (py_position){each, .depth = each->levels->len};
        if (points_into(found, &leaf, how, at) && py_fits_loops(mixer, native, *at) &&
            has_usual_callers(mixer, each))
            return true;
    }
    return false;
}

static size_t count_pointers_to(const clues *found, const py_level *each) {
    uint64_t last = end_of_instruction(each);
    size_t count = 0;
    for (size_t i = 0; each->instruction && i < found->count; i++)
        count += found->words[i] >= each->instruction && found->words[i] <= last;
    return count;
}

/* A word that another function has left behind may stay for good, so one alone cannot overrule two.
 */
static bool has_most_clues(const py_mixer *mixer, const clues *found, py_position at) {
    const py_level *chosen = py_level_at(at.moment, at.depth - 1);
    size_t support = count_pointers_to(found, chosen);
    for (const py_moment *each = mixer->recent; each < mixer->recent + PY_RECENT_MOMENTS; each++)
        if (is_recent(mixer, each) && py_innermost(each)->bytecode != chosen->bytecode &&
            count_pointers_to(found, py_innermost(each)) >= support)
            return false;
    return true;
}

bool py_find_sampled_position(py_mixer *mixer, const wk_native_stack *native, py_position *at) {
    if (!mixer->loops->len) { /* the walk ended early, so all that it passed over is searched */
        wk_native_frame all = {.sp = native->copy.address, .cfa = UINT64_MAX};
        clues registers = registers_in_loop(mixer, native, 0), top = variables_of(native, &all);
        return find_position(mixer, native, &registers, SAME_INSTRUCTION, at) ||
               find_position(mixer, native, &top, SAME_INSTRUCTION, at);
    }
    size_t loop = py_loop_at(mixer, 0);
    clues registers = registers_in_loop(mixer, native, loop);
    uint64_t call = native->frames[loop].pc, *known = &mixer->register_calls[call % PY_KNOWN_CALLS];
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
           has_most_clues(mixer, &variables, *at);
}
