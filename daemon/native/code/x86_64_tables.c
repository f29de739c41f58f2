/* Compilers jump through a table in one of two ways, and may load its address much earlier:
 *
 *     lea    base, [rip + TABLE]              jmp [TABLE + index*8]
 *     movsxd to, [base + index*4]             or the same with a base, or by way of a register
 *     add    to, base
 *     jmp    to
 */
#if defined(__x86_64__)

#include <capstone.h>

#include "instructions.h"

enum {
    LONGEST_DISPATCH = 12, /* instructions from the check of the index to the jump */
    MOST_ENTRIES = 4096,
};

typedef struct {
    uint64_t address; /* 0 if there is none */
    bool is_relative; /* its entries are 32-bit distances from it, and not addresses */
} table;

static const nt_instruction *row(const GArray *instructions, guint index) {
    return &g_array_index(instructions, nt_instruction, index);
}

/* The last before `index` whose first operand is the register, or NULL. It moves `index` there. */
static const nt_instruction *last_writer(const GArray *instructions, guint *index, uint16_t reg) {
    while (reg && *index > 0) {
        const nt_instruction *each = row(instructions, --*index);
        /* An epilogue may lie between the two, on another path. */
        if (each->operands[0].reg == reg && each->operation != X86_INS_POP &&
            each->operation != X86_INS_PUSH && each->operation != X86_INS_CMP &&
            each->operation != X86_INS_TEST)
            return each;
    }
    return NULL;
}

static uint64_t address_in(const GArray *instructions, guint index, uint16_t reg) {
    const nt_instruction *writer = last_writer(instructions, &index, reg);
    return writer && writer->operation == X86_INS_LEA ? writer->reference : 0;
}

static table table_of_addresses(const GArray *instructions, guint index, const nt_operand *entry) {
    uint64_t base = address_in(instructions, index, entry->base);
    bool is_known = entry->scale == sizeof(uint64_t) && (base || !entry->base);
    return (table){.address = is_known ? base + (uint64_t)entry->value : 0};
}

static table find_table(const GArray *instructions, guint jump) {
    const nt_operand *to = &row(instructions, jump)->operands[0];
    if (!to->reg)
        return table_of_addresses(instructions, jump, to);
    guint index = jump;
    const nt_instruction *writer = last_writer(instructions, &index, to->reg);
    if (!writer || jump - index > LONGEST_DISPATCH)
        return (table){0};
    const nt_operand *from = &writer->operands[1];
    if (writer->operation == X86_INS_MOV)
        return table_of_addresses(instructions, index, from);
    if (writer->operation != X86_INS_ADD && writer->operation != X86_INS_LEA)
        return (table){0};
    uint64_t base = address_in(instructions, index, from->reg ? from->reg : from->base);
    return (table){base ? base : address_in(instructions, index, to->reg), true};
}

/* By the check of its index, or else by where the function's next table or constant begins. */
static uint64_t most_entries(const GArray *instructions, guint jump, table found) {
    uint64_t most = MOST_ENTRIES, size = found.is_relative ? sizeof(int32_t) : sizeof(uint64_t);
    guint check = jump;
    while (check > 1 && jump - check < LONGEST_DISPATCH &&
           row(instructions, --check)->flow == NT_FLOW_ON) {
    }
    if (check > 0 && row(instructions, check)->operation == X86_INS_JA) {
        const nt_instruction *before = row(instructions, check - 1);
        if (before->operation == X86_INS_CMP && before->operands[1].is_constant)
            most = MIN(most, (uint64_t)before->operands[1].value + 1);
    }
    for (guint i = 0; i < instructions->len; i++) {
        const nt_instruction *each = row(instructions, i);
        uint64_t other = each->operands[0].scale && !each->operands[0].base
                             ? (uint64_t)each->operands[0].value
                             : each->reference;
        if (other > found.address)
            most = MIN(most, (other - found.address) / size);
    }
    return most;
}

static bool read_entry(wk_module *module, table found, uint64_t index, uint64_t *target) {
    int32_t distance = 0;
    if (!found.is_relative)
        return wk_module_read(module, found.address + index * sizeof *target, target,
                              sizeof *target);
    bool was_read =
        wk_module_read(module, found.address + index * sizeof distance, &distance, sizeof distance);
    *target = found.address + (uint64_t)(int64_t)distance;
    return was_read;
}

GArray *nt_read_jump_table(wk_module *module, const GArray *instructions, guint index) {
    table found = find_table(instructions, index);
    if (!found.address)
        return NULL;
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint64_t));
    uint64_t most = most_entries(instructions, index, found), target;
    for (uint64_t i = 0; i < most && read_entry(module, found, i, &target); i++) {
        const nt_instruction *reached = nt_find_range(instructions, target);
        if (reached && reached->range.start == target)
            g_array_append_val(targets, target);
        /* A case that cannot happen is sent just past the end. */
        else if (reached || !nt_find_range(instructions, target - 1))
            break;
    }
    return targets->len > 1 ? g_steal_pointer(&targets) : NULL;
}

#endif
