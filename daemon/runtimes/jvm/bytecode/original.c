#include "original.h"

#include "../agent/instructions.h"
#include "../agent/rewrite.h"
#include "opcodes.h"
#include "pool.h"
#include "wick/memory.h"

enum {
    MOST_BREAKPOINTS = 1 << 14,
    CALL_BYTES = 3,
};

typedef struct {
    const jvm_vm *vm;
    uint64_t constant, pool, cache;
} restorer;

static uint8_t opcode_under_breakpoint(const restorer *self, uint32_t offset) {
    const jvm_vm *vm = self->vm;
    uint64_t name = jvm_read(vm, self->constant + vm->at.constant_name, 2);
    uint64_t signature = jvm_read(vm, self->constant + vm->at.constant_signature, 2);
    uint64_t holder = jvm_read(vm, self->pool + vm->at.pool_holder, 8);
    uint64_t each = jvm_read(vm, holder + vm->at.class_breakpoints, 8);
    for (int steps = 0; each && steps < MOST_BREAKPOINTS; steps++) {
        if (jvm_read(vm, each + vm->at.breakpoint_offset, 4) == offset &&
            jvm_read(vm, each + vm->at.breakpoint_name, 2) == name &&
            jvm_read(vm, each + vm->at.breakpoint_signature, 2) == signature)
            return jvm_read(vm, each + vm->at.breakpoint_opcode, 1);
        each = jvm_read(vm, each + vm->at.breakpoint_next, 8);
    }
    return JVM_OP_BREAKPOINT;
}

/* The index in the pool of an entry in the cache. The cache was one table, out of which later
 * versions have moved dynamic calls, then fields, and then all other calls. */
static uint16_t index_behind(const restorer *self, jvm_shape shape, uint32_t entry) {
    const jvm_vm *vm = self->vm;
    struct {
        uint64_t table, size, index;
    } at = {vm->at.cache_calls, vm->at.call_entry_size, vm->at.call_entry_index};
    if (shape == JVM_SHAPE_FIELD)
        at = (typeof(at)){vm->at.cache_fields, vm->at.field_entry_size, vm->at.field_entry_index};
    else if (shape == JVM_SHAPE_DYNAMIC_CALL)
        at = (typeof(at)){vm->at.cache_dynamic_calls, vm->at.dynamic_entry_size,
                          vm->at.dynamic_entry_index};
    if (!at.table)
        return jvm_read(vm,
                        self->cache + vm->at.cache_header_size + entry * vm->at.cache_entry_size +
                            vm->at.cache_entry_indexes,
                        2);
    uint64_t table = jvm_read(vm, self->cache + at.table, 8);
    return jvm_read(vm, table + JVM_ARRAY_OF_WORDS + entry * at.size + at.index, 2);
}

/* What HotSpot writes is in the machine's byte order. */
static void restore_operand(const restorer *self, uint8_t quick, uint8_t *instruction) {
    const jvm_vm *vm = self->vm;
    jvm_shape shape = jvm_shape_of(instruction[0]);
    uint8_t *operand = instruction + 1;
    uint32_t size = shape == JVM_SHAPE_NEAR_CONSTANT ? 1 : shape == JVM_SHAPE_DYNAMIC_CALL ? 4 : 2;
    bool is_object = quick != instruction[0] &&
                     (shape == JVM_SHAPE_NEAR_CONSTANT || shape == JVM_SHAPE_CONSTANT);
    if (!is_object && shape != JVM_SHAPE_FIELD && shape != JVM_SHAPE_CALL &&
        shape != JVM_SHAPE_INTERFACE_CALL && shape != JVM_SHAPE_DYNAMIC_CALL)
        return;
    int32_t entry = (int32_t)jvm_field(operand, size, 0, size);
    entry = entry < 0 ? ~entry : entry; /* as some versions number dynamic calls */
    uint16_t index =
        is_object
            ? jvm_array_item(vm, jvm_read(vm, self->cache + vm->at.cache_objects, 8), entry, 2)
            : index_behind(self, shape, entry);
    memset(operand, 0, size);
    operand[0] = index >> 8;
    operand[size > 1] = index;
}

GBytes *jvm_restore_code(const jvm_vm *vm, uint64_t constant) {
    restorer self = {vm, constant, .pool = jvm_read(vm, constant + vm->at.constant_pool, 8)};
    self.cache = jvm_read(vm, self.pool + vm->at.pool_cache, 8);
    uint32_t size = jvm_read(vm, constant + vm->at.constant_code_size, 2);
    g_autofree uint8_t *bytes = g_malloc(size);
    if (!size || !self.cache ||
        !wk_memory_read(vm->pid, constant + vm->at.constant_header_size, bytes, size))
        return NULL;
    for (reader code = {bytes, .size = size}; code.at < size;) {
        uint8_t *instruction = bytes + code.at;
        uint8_t quick = *instruction == JVM_OP_BREAKPOINT ? opcode_under_breakpoint(&self, code.at)
                                                          : *instruction;
        *instruction = jvm_standard_opcode(quick);
        jvm_skip_instruction(&code);
        if (code.failed)
            return NULL;
        restore_operand(&self, quick, instruction);
    }
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

static bool calls_probe(const jvm_vm *vm, uint64_t pool, reader code) {
    if (take(&code, 1) != JVM_OP_INVOKESTATIC)
        return false;
    g_autofree char *callee = jvm_describe_constant(vm, pool, take(&code, 2));
    return !g_strcmp0(callee, "Method " PROBE_CLASS ".see:" PROBE_DESCRIPTOR);
}

GArray *jvm_find_probes(const jvm_vm *vm, uint64_t constant) {
    /* The first probe starts with aconst_null, or a breakpoint in its place, and then nop. */
    uint64_t start = jvm_read(vm, constant + vm->at.constant_header_size, 2);
    if (start != JVM_OP_ACONST_NULL && start != JVM_OP_BREAKPOINT)
        return NULL;
    g_autoptr(GBytes) restored = jvm_restore_code(vm, constant);
    if (!restored)
        return NULL;
    uint64_t pool = jvm_read(vm, constant + vm->at.constant_pool, 8);
    g_autoptr(GArray) probes = g_array_new(false, false, sizeof(uint32_t));
    reader code = {g_bytes_get_data(restored, NULL), .size = g_bytes_get_size(restored)};
    for (uint32_t free_from = 0; code.at < code.size && !code.failed; jvm_skip_instruction(&code)) {
        if (code.at + CALL_BYTES < free_from + PROBE_BYTES || !calls_probe(vm, pool, code))
            continue;
        free_from = code.at + CALL_BYTES;
        g_array_append_vals(probes, &(uint32_t){free_from - PROBE_BYTES}, 1);
    }
    return probes->len ? g_steal_pointer(&probes) : NULL;
}

uint32_t jvm_offset_without_probes(const GArray *probes, uint32_t offset) {
    uint32_t added = 0;
    for (guint i = 0; probes && i < probes->len && g_array_index(probes, uint32_t, i) < offset; i++)
        added += MIN(offset - g_array_index(probes, uint32_t, i), PROBE_BYTES);
    return offset - added;
}
