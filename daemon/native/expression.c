/* The DWARF operations that occur in unwind tables: in PLTs, signal trampolines, functions that
 * realign their stack, and hand-written assembly. None of those branches. */
#include <dwarf.h>

#include "processor.h"

enum {
    DEEPEST = 16
};

typedef struct {
    uint64_t values[DEEPEST];
    size_t depth;
    bool failed;
} machine;

static void push(machine *state, uint64_t value) {
    if (state->depth == DEEPEST)
        state->failed = true;
    else
        state->values[state->depth++] = value;
}

static uint64_t pop(machine *state) {
    state->failed |= state->depth == 0;
    return state->depth ? state->values[--state->depth] : 0;
}

static void push_register(machine *state, const wk_registers *registers, uint64_t number,
                          uint64_t offset) {
    if (number == nt_cpu.pc)
        push(state, registers->pc + offset);
    else if (nt_is_known(registers, number))
        push(state, registers->values[number] + offset);
    else
        state->failed = true;
}

static uint64_t combine(machine *state, uint8_t atom, uint64_t left, uint64_t right) {
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    default:
        state->failed = true;
        return 0;
    }
}

static void run(machine *state, const Dwarf_Op *operation, const wk_registers *registers,
                uint64_t cfa, nt_stack *stack) {
    uint64_t top = 0;
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(state, operation->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(state, operation->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(state, registers, operation->atom - DW_OP_breg0, operation->number);
        break;
    case DW_OP_bregx:
        push_register(state, registers, operation->number, operation->number2);
        break;
    case DW_OP_regx:
        push_register(state, registers, operation->number, 0);
        break;
    case DW_OP_call_frame_cfa:
        push(state, cfa);
        break;
    case DW_OP_plus_uconst:
        push(state, pop(state) + operation->number);
        break;
    case DW_OP_deref:
        top = pop(state);
        state->failed = state->failed || !nt_stack_read(stack, top, &top);
        push(state, top);
        break;
    case DW_OP_dup:
        top = pop(state);
        push(state, top);
        push(state, top);
        break;
    case DW_OP_drop:
        pop(state);
        break;
    case DW_OP_nop:
    case DW_OP_stack_value:
        break;
    default:
        top = pop(state);
        push(state, combine(state, operation->atom, pop(state), top));
    }
}

bool nt_evaluate(const nt_location *location, const wk_registers *registers, uint64_t cfa,
                 nt_stack *stack, uint64_t *result, bool *is_value) {
    machine state = {0};
    for (size_t i = 0; i < location->operation_count && !state.failed; i++)
        run(&state, &location->operations[i], registers, cfa, stack);
    uint8_t last = location->operations[location->operation_count - 1].atom;
    *is_value = last == DW_OP_stack_value || last == DW_OP_regx;
    *result = pop(&state);
    return !state.failed;
}
