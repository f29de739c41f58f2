#include "disassembly.h"

#include "../agent/instructions.h"
#include "../names.h"
#include "opcodes.h"
#include "original.h"
#include "pool.h"
#include "tables.h"

enum {
    MOST_SEARCHED_VARIABLES = 4096
};

typedef struct {
    const jvm_vm *vm;
    const jvm_method *method;
    uint64_t pool;
    const GArray *variables;
    /* Of the instruction at hand. Its offsets are those in memory, where probes count. */
    uint32_t start, end;
    reader operands;
    GString *text;
    char *note;
    GArray *targets; /* uint32_t */
} disassembler;

static uint32_t shown_offset(const disassembler *self, uint32_t offset) {
    return jvm_offset_without_probes(self->method->probes, offset);
}

static int32_t take_signed(reader *from, uint32_t size) {
    uint32_t value = take(from, size);
    return size == 1 ? (int8_t)value : size == 2 ? (int16_t)value : (int32_t)value;
}

/* A variable's scope starts just after the instruction that first stores it. */
static void note_variable(disassembler *self, uint32_t slot) {
    for (guint i = 0; i < MIN(self->variables->len, MOST_SEARCHED_VARIABLES) && !self->note; i++) {
        jvm_variable each = g_array_index(self->variables, jvm_variable, i);
        if (each.slot == slot && each.start <= self->end &&
            self->start < (uint32_t)each.start + each.length)
            self->note = jvm_pool_text(self->vm, self->pool, each.name_index);
    }
}

static void write_variable(disassembler *self, jvm_shape shape, uint32_t size) {
    uint32_t slot = take(&self->operands, size);
    g_string_append_printf(self->text, " %u", slot);
    if (shape == JVM_SHAPE_INCREMENT)
        g_string_append_printf(self->text, ", %d", take_signed(&self->operands, size));
    note_variable(self, slot);
}

static void write_target(disassembler *self, int32_t distance) {
    uint32_t target = shown_offset(self, self->start + distance);
    g_string_append_printf(self->text, " %u", target);
    g_array_append_val(self->targets, target);
}

static void write_switch(disassembler *self, bool is_table) {
    reader *from = &self->operands;
    take_part(from, jvm_switch_padding(self->start));
    int32_t otherwise = take_signed(from, 4);
    uint32_t key = take(from, 4);
    take_part(from, is_table ? 4 : 0);
    g_string_append(self->text, " {");
    while (from->at < from->size && !from->failed) {
        g_string_append_printf(self->text, " %d:", (int32_t)(is_table ? key++ : take(from, 4)));
        write_target(self, take_signed(from, 4));
        g_string_append_c(self->text, ',');
    }
    g_string_append(self->text, " default:");
    write_target(self, otherwise);
    g_string_append(self->text, " }");
}

static void write_constant(disassembler *self, jvm_shape shape) {
    uint32_t index = take(&self->operands, shape == JVM_SHAPE_NEAR_CONSTANT ? 1 : 2);
    g_string_append_printf(self->text, " #%u", index);
    if (self->operands.at < self->operands.size)
        g_string_append_printf(self->text, ", %u", take(&self->operands, 1));
    self->note = jvm_describe_constant(self->vm, self->pool, index);
}

static void write_array_type(disassembler *self) {
    static const char LETTERS[] = "????ZCFDBSIJ";
    uint32_t type = take(&self->operands, 1);
    const char *name = type < strlen(LETTERS) ? jvm_primitive_name(LETTERS[type]) : NULL;
    g_string_append_printf(self->text, " %s", name ? name : "?");
}

static void write_operands(disassembler *self, uint8_t opcode, bool is_wide) {
    jvm_shape shape = jvm_shape_of(opcode);
    switch (shape) {
    case JVM_SHAPE_PLAIN:
        if (opcode >= JVM_OP_ILOAD_0 && opcode <= JVM_OP_ALOAD_3)
            note_variable(self, (opcode - JVM_OP_ILOAD_0) % 4);
        else if (opcode >= JVM_OP_ISTORE_0 && opcode <= JVM_OP_ASTORE_3)
            note_variable(self, (opcode - JVM_OP_ISTORE_0) % 4);
        break;
    case JVM_SHAPE_BYTE:
    case JVM_SHAPE_SHORT:
        g_string_append_printf(self->text, " %d",
                               take_signed(&self->operands, self->operands.size));
        break;
    case JVM_SHAPE_LOCAL:
    case JVM_SHAPE_INCREMENT:
        write_variable(self, shape, is_wide ? 2 : 1);
        break;
    case JVM_SHAPE_ARRAY_TYPE:
        write_array_type(self);
        break;
    case JVM_SHAPE_BRANCH:
    case JVM_SHAPE_LONG_BRANCH:
        write_target(self, take_signed(&self->operands, self->operands.size));
        break;
    case JVM_SHAPE_TABLE_SWITCH:
    case JVM_SHAPE_LOOKUP_SWITCH:
        write_switch(self, shape == JVM_SHAPE_TABLE_SWITCH);
        break;
    default:
        if (self->operands.size)
            write_constant(self, shape);
    }
}

static bool stops(uint8_t opcode) {
    jvm_shape shape = jvm_shape_of(opcode);
    return shape == JVM_SHAPE_EXIT || shape == JVM_SHAPE_TABLE_SWITCH ||
           shape == JVM_SHAPE_LOOKUP_SWITCH || opcode == JVM_OP_GOTO || opcode == JVM_OP_GOTO_W ||
           opcode == JVM_OP_RET;
}

static void list_instruction(disassembler *self, reader bytes, wk_listing *to) {
    uint8_t opcode = take(&bytes, 1);
    bool is_wide = jvm_shape_of(opcode) == JVM_SHAPE_WIDE;
    opcode = is_wide ? take(&bytes, 1) : opcode;
    self->operands = take_part(&bytes, bytes.size - bytes.at);
    g_string_printf(self->text, "%s%s", jvm_opcode_name(opcode), is_wide ? "_w" : "");
    g_array_set_size(self->targets, 0);
    write_operands(self, opcode, is_wide);
    wk_code_instruction instruction = {shown_offset(self, self->start), bytes.size, self->text->str,
                                       self->note, .stops = stops(opcode)};
    wk_listing_add_instruction(
        to, &instruction, &(wk_code_place){.line = jvm_method_line(self->method, self->start)});
    g_clear_pointer(&self->note, g_free);
    for (guint i = 0; i < self->targets->len; i++)
        wk_listing_add_jump(to, g_array_index(self->targets, uint32_t, i));
}

wk_listing *jvm_disassemble(const jvm_vm *vm, const jvm_method *method) {
    g_autoptr(GBytes) restored = jvm_restore_code(vm, method->constant);
    if (!restored)
        return NULL;
    g_autoptr(GArray) handlers = NULL;
    g_autoptr(GArray) variables = NULL;
    jvm_read_tables(vm, method->constant, &handlers, &variables);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint32_t));
    disassembler self = {
        vm,        method,       jvm_read(vm, method->constant + vm->at.constant_pool, 8),
        variables, .text = text, .targets = targets};
    g_autofree char *descriptor =
        jvm_pool_text(vm, self.pool, jvm_read(vm, method->constant + vm->at.constant_signature, 2));
    wk_listing *result = wk_listing_new("JVM bytecode", descriptor);
    reader code = {g_bytes_get_data(restored, NULL), .size = g_bytes_get_size(restored)};
    for (; self.start < code.size && !code.failed; self.start = self.end) {
        jvm_skip_instruction(&code);
        self.end = code.at;
        bool is_probe = shown_offset(&self, self.start) == shown_offset(&self, self.end);
        if (!is_probe)
            list_instruction(&self, (reader){code.data + self.start, .size = self.end - self.start},
                             result);
    }
    for (guint i = 0; i < handlers->len; i++) {
        jvm_handler each = g_array_index(handlers, jvm_handler, i);
        wk_listing_add_handler(result, shown_offset(&self, each.start),
                               shown_offset(&self, each.end), shown_offset(&self, each.target));
    }
    return result;
}
