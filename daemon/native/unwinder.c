/* A step goes by the rule for the frame's address, and its result is checked: the stack must grow
 * outward, and the return address must be in code, just after a call. There are two weaker ways:
 *
 * - Code without a rule is left by its frame pointer.
 * - A blocked thread shows no frame pointer. If a rule needs it, it is worked out from the
 *   function's prologue. The frames from there on are kept only if the rest of the walk holds.
 */
#include "address_space.h"
#include "frame_tables.h"
#include "processor.h"
#include "wick/memory.h"

enum {
    WORD = sizeof(uint64_t),
    MOST_PUSHED_ARGUMENTS = 16,
    LONGEST_BARE_LEAF = 128,
    LARGEST_FRAME = 64 << 20,
};

/* A step gives this, or a wk_unwind_end. */
enum {
    STEPPED = -1
};

typedef struct {
    wk_address_space *space;
    nt_stack stack;
    wk_registers registers;
    size_t sure_count; /* the frames from before the first frame pointer was worked out; or 0 */
} walk;

/* What a step changes. */
typedef struct {
    uint64_t cfa;
    bool interrupts;
    uint32_t kept, count;
    uint8_t targets[WK_MAX_REGISTERS];
    uint64_t values[WK_MAX_REGISTERS];
    uint64_t pc, sp;
} caller;

typedef union {
    nt_rule rule;
    char room[NT_LARGEST_RULE];
} spare_rule;

static bool read_from(const void *bytes, uint64_t start, uint64_t size, uint64_t address,
                      uint64_t *word) {
    if (size < WORD || address - start > size - WORD)
        return false;
    memcpy(word, (const char *)bytes + (address - start), WORD);
    return true;
}

static bool read_process(nt_stack *stack, uint64_t address, uint64_t *word) {
    uint8_t *window = nt_space_window(stack->space);
    if (read_from(window, stack->window_start, stack->window_size, address, word))
        return true;
    /* Page by page, since the stack may end inside the window. */
    wk_memory_range pages[NT_WINDOW_SIZE / NT_PAGE_SIZE];
    stack->window_start = address & -(uint64_t)NT_PAGE_SIZE;
    stack->window_size = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
        pages[i] = (wk_memory_range){.address = stack->window_start + i * NT_PAGE_SIZE,
                                     .buffer = window + i * NT_PAGE_SIZE,
                                     .size = NT_PAGE_SIZE};
    wk_memory_read_ranges(nt_space_pid(stack->space), pages, G_N_ELEMENTS(pages));
    for (size_t i = 0; i < G_N_ELEMENTS(pages) && pages[i].copied; i++)
        stack->window_size += NT_PAGE_SIZE;
    return read_from(window, stack->window_start, stack->window_size, address, word);
}

bool nt_stack_read(nt_stack *stack, uint64_t address, uint64_t *word) {
    if (read_from(stack->copy.bytes, stack->copy.address, stack->copy.size, address, word) ||
        (stack->copy.holds_still && read_process(stack, address, word)))
        return true;
    /* What a leaf keeps just below sp is in no copy, and is gone by the time anyone could look. */
    stack->missed |= stack->copy.address - address - 1 >= nt_cpu.red_zone;
    return false;
}

static int unreadable(const walk *state) {
    return state->stack.missed && !state->stack.copy.holds_still ? WK_UNWIND_OUT_OF_COPY
                                                                 : WK_UNWIND_FAILED;
}

static bool find_cfa(walk *state, const nt_location *rule, uint64_t *cfa) {
    bool is_value;
    if (rule->operation_count)
        return nt_evaluate(rule, &state->registers, 0, &state->stack, cfa, &is_value);
    *cfa = state->registers.values[rule->base] + (uint64_t)(int64_t)rule->offset;
    return nt_is_known(&state->registers, rule->base);
}

static void restore(walk *state, const nt_location *saved, caller *next) {
    uint64_t value = next->cfa + (uint64_t)(int64_t)saved->offset;
    bool is_value = false;
    if (saved->operation_count &&
        !nt_evaluate(saved, &state->registers, next->cfa, &state->stack, &value, &is_value))
        return;
    /* In an epilogue, the table still names the slots of registers that have been popped. */
    if (!is_value && !state->registers.after_call && saved->target != nt_cpu.return_address &&
        value < state->registers.values[nt_cpu.sp]) {
        next->kept |= UINT32_C(1) << saved->target;
        return;
    }
    if (!is_value && !nt_stack_read(&state->stack, value, &value))
        return;
    if (saved->target == nt_cpu.sp)
        next->sp = value;
    next->targets[next->count] = saved->target;
    next->values[next->count++] = value;
}

static int apply(walk *state, const nt_rule *rule, caller *next) {
    state->stack.missed = false;
    if (!find_cfa(state, &rule->cfa, &next->cfa))
        return unreadable(state);
    uint64_t sp = state->registers.values[nt_cpu.sp];
    /* A handler may have a stack of its own, and vfork takes its return address off the stack. */
    if (!rule->is_signal &&
        (next->cfa - sp > LARGEST_FRAME || (next->cfa == sp && state->registers.after_call)))
        return WK_UNWIND_FAILED;
    next->sp = next->cfa;
    next->interrupts = rule->interrupts;
    next->kept = rule->kept;
    next->count = 0;
    for (size_t i = 0; i < rule->saved_count; i++)
        restore(state, &rule->saved[i], next);
    for (size_t i = next->count; i-- > 0;)
        if (next->targets[i] == nt_cpu.return_address) {
            next->pc = next->values[i];
            return STEPPED;
        }
    return unreadable(state);
}

/* What made the call that `next` returns from. Only a direct call in `module` has a target. */
static nt_call call_of(walk *state, const caller *next, const wk_module *module) {
    wk_code_address code;
    if (!nt_space_find_known(state->space, next->pc - 1, &code))
        return (nt_call){0};
    if (!code.module)
        return (nt_call){.is_call = true};
    const nt_rule *rule = nt_acquire_rule(code.module, code.address);
    nt_call call = {rule->call.is_call, code.module == module ? rule->call.target : 0};
    nt_release_rule(code.module);
    return call;
}

static int step_without_rule(walk *state, const wk_native_frame *frame, bool at_boundary,
                             caller *next) {
    wk_module *module = frame->code.module;
    if (module && !nt_module_is_readable(module))
        return WK_UNWIND_FAILED;
    spare_rule spare = {0};
    if (module && !state->registers.after_call) {
        nt_set_entry_rule(&spare.rule);
        if (apply(state, &spare.rule, next) == STEPPED) {
            nt_call call = call_of(state, next, module);
            if (at_boundary ? call.is_call
                            : call.target && frame->code.address - call.target < LONGEST_BARE_LEAF)
                return STEPPED;
        }
    }
    if (at_boundary && !state->registers.after_call)
        return unreadable(state);
    nt_set_frame_pointer_rule(&spare.rule);
    int outcome = apply(state, &spare.rule, next);
    if (outcome != STEPPED)
        return outcome;
    /* If this code keeps no frame pointer, the register is still some outer function's. That shows
     * when the call went to a function that has a table. */
    uint64_t target = module ? call_of(state, next, module).target : 0;
    if (target) {
        bool has_table = nt_acquire_rule(module, target)->kind != NT_RULE_NONE;
        nt_release_rule(module);
        if (has_table)
            return WK_UNWIND_FAILED;
    }
    return next->pc ? STEPPED : WK_UNWIND_FAILED;
}

/* Arguments that `height` has missed put the frame pointer further up. Up there a word
 * could be any old return address, so it must be from a call of this very function. */
static bool recover_frame_pointer(walk *state, const wk_native_frame *frame, int32_t height) {
    /* Anywhere but at a call, as in a page fault, the frame may be half built. */
    if (!state->registers.after_call &&
        !nt_is_at_system_call(frame->code.module, frame->code.address))
        return false;
    spare_rule spare = {0};
    nt_set_frame_pointer_rule(&spare.rule);
    uint64_t start = 0, end;
    for (int pushed = 0; height >= 0 && pushed <= MOST_PUSHED_ARGUMENTS; pushed++) {
        caller next;
        nt_set_register(&state->registers, nt_cpu.fp, frame->sp + (uint64_t)height + pushed * WORD);
        if (apply(state, &spare.rule, &next) != STEPPED)
            break;
        nt_call call = call_of(state, &next, frame->code.module);
        if (call.is_call && !pushed)
            return true;
        if (call.target && !start)
            wk_module_function_range(frame->code.module, frame->code.address, &start, &end);
        if (call.target && call.target == start)
            return true;
    }
    state->registers.known &= ~(UINT32_C(1) << nt_cpu.fp);
    return false;
}

static int step_out_of_cgo(walk *state, wk_code_address code, const nt_rule *rule, caller *next) {
    uint64_t *sp = &state->registers.values[nt_cpu.sp], on_system_stack = *sp;
    bool left = state->registers.after_call &&
                nt_go_sp_before_cgo_call(code.module, code.address + 1, &state->stack,
                                         on_system_stack, sp) &&
                apply(state, rule, next) == STEPPED;
    *sp = on_system_stack;
    return left ? STEPPED : WK_UNWIND_SWITCHED;
}

static bool lacks_frame_pointer(const walk *state, const nt_rule *rule) {
    return rule->kind == NT_RULE_STEP && !rule->cfa.operation_count &&
           rule->cfa.base == nt_cpu.fp && !nt_is_known(&state->registers, nt_cpu.fp);
}

/* Counts the frame if it checks out, and finds its caller. */
static int step(walk *state, wk_native_frame *frame, size_t *count, caller *next) {
    wk_module *module = frame->code.module;
    if (!module) {
        ++*count;
        return step_without_rule(state, frame, false, next);
    }
    nt_rule *rule = nt_acquire_rule(module, frame->code.address);
    bool is_go_root = module->go && rule->kind == NT_RULE_ROOT;
    if (state->registers.after_call && !rule->call.is_call && !rule->is_signal && !is_go_root &&
        nt_module_is_readable(module)) {
        nt_release_rule(module);
        /* A coroutine's stack starts with a planted return to the start of some function. */
        uint64_t start, end, address = frame->code.address + 1;
        return wk_module_function_range(module, address, &start, &end) && start == address
                   ? WK_UNWIND_SWITCHED
                   : WK_UNWIND_FAILED;
    }
    ++*count;
    if (lacks_frame_pointer(state, rule)) {
        if (rule->fp_height == NT_HEIGHT_NOT_MEASURED)
            rule->fp_height = nt_measure_fp_height(module, frame->code.address, rule);
        int32_t height = rule->fp_height;
        nt_release_rule(module);
        state->stack.missed = false;
        if (!recover_frame_pointer(state, frame, height))
            return unreadable(state);
        if (!state->sure_count)
            state->sure_count = *count;
        rule = nt_acquire_rule(module, frame->code.address);
    }
    frame->is_signal = rule->is_signal;
    frame->code.address += rule->is_signal && state->registers.after_call;
    nt_rule_kind kind = rule->kind;
    bool at_boundary = rule->at_boundary;
    int outcome = kind == NT_RULE_STEP       ? apply(state, rule, next)
                  : kind == NT_RULE_CGO_CALL ? step_out_of_cgo(state, frame->code, rule, next)
                  : kind == NT_RULE_SWITCH   ? WK_UNWIND_SWITCHED
                                             : WK_UNWIND_ROOT;
    nt_release_rule(module);
    return kind == NT_RULE_NONE ? step_without_rule(state, frame, at_boundary, next) : outcome;
}

static void enter(wk_registers *registers, const caller *next) {
    registers->known &= next->kept;
    for (size_t i = 0; i < next->count; i++)
        nt_set_register(registers, next->targets[i], next->values[i]);
    nt_set_register(registers, nt_cpu.sp, next->sp);
    registers->pc = next->pc;
    registers->after_call = !next->interrupts;
}

static wk_unwind_end walk_frames(walk *state, wk_native_frame *frames, size_t capacity,
                                 size_t *count) {
    wk_registers *registers = &state->registers;
    while (*count < capacity) {
        wk_native_frame *frame = &frames[*count];
        *frame = (wk_native_frame){.pc = registers->pc, .sp = registers->values[nt_cpu.sp]};
        if (!nt_space_find(state->space, frame->pc - registers->after_call, &frame->code))
            return WK_UNWIND_FAILED;
        caller next;
        int outcome = step(state, frame, count, &next);
        if (outcome != STEPPED)
            return (wk_unwind_end)outcome;
        frame->cfa = next.sp;
        if (!next.pc) /* how some runtimes end a stack; but a leaf's table may just be wrong */
            return registers->after_call && !next.interrupts && !state->sure_count
                       ? WK_UNWIND_ROOT
                       : WK_UNWIND_FAILED;
        if (*count < capacity)
            enter(registers, &next);
    }
    return WK_UNWIND_FULL;
}

void wk_unwind(wk_address_space *space, const wk_registers *registers, const wk_stack_copy *stack,
               wk_native_frame *frames, size_t capacity, wk_unwind_result *result) {
    walk state = {
        .space = space, .stack = {.space = space, .copy = *stack}, .registers = *registers};
    nt_space_begin(space);
    result->count = 0;
    result->end = walk_frames(&state, frames, capacity, &result->count);
    result->last = state.registers;
    if (state.sure_count && result->end == WK_UNWIND_FAILED) {
        result->count = state.sure_count;
        frames[result->count - 1].cfa = 0;
    }
}
