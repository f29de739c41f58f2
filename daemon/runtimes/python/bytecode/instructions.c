#include "instructions.h"

#include "wick/code.h"
#include "wick/memory.h"

enum {
    MOST_COMPARED_COPIES = 256,
    MOST_COMPARED_UNITS = 1 << 20,
};

typedef struct {
    const py_interpreter *python;
    const py_opcode *opcodes;
    uint64_t code;
    uint32_t unit_count;
} decoder;

static uint64_t member(const decoder *self, uint64_t object, int32_t offset) {
    return object ? py_read_word(self->python, object + offset) : 0;
}

/* 0, which is no instruction, if it cannot be read. */
static uint8_t byte_at(const decoder *self, uint64_t address) {
    uint8_t byte = 0;
    return wk_memory_read(self->python->pid, address, &byte, 1) ? byte : 0;
}

/* Each unit has an entry that starts with the opcode. Entries had two bytes until a patch release
 * of 3.13 put their size first. In that place the older table has 0, for the function's prologue.
 */
static uint8_t opcode_under_line_hook(const decoder *self, uint32_t unit) {
    const py_layout *layout = &self->python->layout;
    uint64_t monitoring = member(self, self->code, layout->code_monitoring);
    uint64_t lines = member(self, monitoring, layout->monitoring_lines);
    uint64_t size = layout->minor > 12 ? byte_at(self, lines) : 0;
    return byte_at(self, lines + (size ? 1 + size * unit : 2 * (uint64_t)unit));
}

static uint8_t opcode_under_instruction_hook(const decoder *self, uint32_t unit) {
    const py_layout *layout = &self->python->layout;
    uint64_t monitoring = member(self, self->code, layout->code_monitoring);
    return byte_at(self, member(self, monitoring, layout->monitoring_opcodes) + unit);
}

/* Returns the opcode that a stand-in hides, and mends the argument, which may name an executor. */
static uint8_t uncover(const decoder *self, uint32_t unit, uint8_t opcode, uint8_t *argument) {
    const py_layout *layout = &self->python->layout;
    if (self->opcodes[opcode].flow == PY_FLOW_EXECUTOR) {
        uint64_t executors = member(self, self->code, layout->code_executors);
        uint64_t executor = member(self, executors, layout->executors_items + 8 * *argument);
        opcode = byte_at(self, executor + layout->executor_opcode);
        *argument = byte_at(self, executor + layout->executor_argument);
    }
    if (self->opcodes[opcode].flow == PY_FLOW_LINE_HOOK)
        opcode = opcode_under_line_hook(self, unit);
    if (self->opcodes[opcode].flow == PY_FLOW_INSTRUCTION_HOOK)
        opcode = opcode_under_instruction_hook(self, unit);
    return opcode;
}

static int64_t target_of(const py_instruction *instruction) {
    int64_t distance = (int64_t)instruction->argument * instruction->base->scale;
    switch (instruction->base->operand) {
    case PY_OPERAND_RELATIVE:
        return instruction->offset + instruction->size + distance;
    case PY_OPERAND_ABSOLUTE:
        return distance;
    default:
        return -1;
    }
}

/* It goes one instruction past what a view holds, so that the view says that it is cut short. */
static GArray *decode(const decoder *self, uint64_t address) {
    g_autofree uint8_t *bytes = g_malloc_n(self->unit_count, 2);
    if (!wk_memory_read(self->python->pid, address, bytes, 2 * (size_t)self->unit_count))
        return NULL;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(py_instruction));
    uint32_t extension = 0;
    for (uint32_t at = 0; at < 2 * self->unit_count && all->len <= WK_CODE_MAX_INSTRUCTIONS;) {
        uint8_t argument = bytes[at + 1], opcode = uncover(self, at / 2, bytes[at], &argument);
        py_instruction each = {at, .argument = extension | argument,
                               .opcode = &self->opcodes[opcode]};
        if (!opcode || !each.opcode->name)
            return NULL;
        each.stand_in = opcode == bytes[at] ? NULL : &self->opcodes[bytes[at]];
        each.base = &self->opcodes[each.opcode->base];
        each.size = 2 + 2 * each.base->caches;
        each.target = target_of(&each);
        g_array_append_val(all, each);
        extension = each.base->operand == PY_OPERAND_EXTENSION ? each.argument << 8 : 0;
        at += each.size;
    }
    return g_steal_pointer(&all);
}

static int64_t count_specialised(const GArray *instructions) {
    int64_t count = instructions ? 0 : -1;
    for (guint i = 0; instructions && i < instructions->len; i++) {
        const py_instruction *each = &g_array_index(instructions, py_instruction, i);
        count += each->opcode != each->base;
    }
    return count;
}

static GArray *decode_most_specialised(const decoder *self) {
    const py_layout *layout = &self->python->layout;
    uint64_t copies = member(self, self->code, layout->code_bytecode_copies);
    uint64_t count = MIN(member(self, copies, layout->bytecode_copies_count), 1 << 16);
    uint32_t allowance = MIN(MOST_COMPARED_COPIES, 1 + MOST_COMPARED_UNITS / self->unit_count);
    GArray *best = NULL;
    for (int32_t i = 0; i < (int32_t)count && allowance; i++) {
        uint64_t address = member(self, copies, layout->bytecode_copies_items + 8 * i);
        g_autoptr(GArray) each = address ? decode(self, address) : NULL;
        allowance -= address != 0;
        if (count_specialised(each) > count_specialised(best)) {
            g_clear_pointer(&best, g_array_unref);
            best = g_steal_pointer(&each);
        }
    }
    return best;
}

GArray *py_read_instructions(const py_interpreter *python, uint64_t code, uint32_t unit_count) {
    const py_layout *layout = &python->layout;
    decoder self = {python, py_opcodes_of(layout->minor), code, unit_count};
    if (layout->code_bytecode_copies != PY_ABSENT)
        return decode_most_specialised(&self);
    return decode(&self, layout->code_bytes == PY_ABSENT
                             ? code + layout->code_size
                             : member(&self, code, layout->code_bytes) + layout->bytes_data);
}
