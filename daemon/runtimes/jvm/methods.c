#include "methods.h"

#include "names.h"
#include "wick/clock.h"
#include "wick/memory.h"

enum {
    HEADER_BYTES = 128,
    HAS_LINE_TABLE = 1,
    MOST_LINE_BYTES = 1 << 18,
    MOST_METHODS = 1 << 18
};

typedef struct {
    uint32_t index, line;
} line_start;

struct jvm_methods {
    const jvm_vm *vm;
    wk_stack_table *table;
    GHashTable *by_address;
    jvm_sources *sources;
};

static void free_method(void *data) {
    g_array_unref(((jvm_method *)data)->lines);
    g_free(data);
}

jvm_methods *jvm_methods_new(const jvm_vm *vm, wk_stack_table *table) {
    jvm_methods *methods = g_new(jvm_methods, 1);
    *methods = (jvm_methods){vm, table, g_hash_table_new_full(NULL, NULL, NULL, free_method),
                             jvm_sources_new(vm->pid)};
    return methods;
}

void jvm_methods_free(jvm_methods *methods) {
    g_hash_table_unref(methods->by_address);
    jvm_sources_free(methods->sources);
    g_free(methods);
}

static char *read_symbol(const jvm_vm *vm, uint64_t symbol) {
    size_t length = jvm_read(vm, symbol + vm->at.symbol_length, 2);
    g_autofree char *text = g_malloc0(length + 1);
    return length && wk_memory_read(vm->pid, symbol + vm->at.symbol_body, text, length)
               ? g_steal_pointer(&text)
               : NULL;
}

static char *read_pool_text(const jvm_vm *vm, uint64_t pool, uint64_t index) {
    return index ? read_symbol(vm, jvm_read(vm, pool + vm->at.pool_header_size + 8 * index, 8))
                 : NULL;
}

static int32_t read_signed(const jvm_vm *vm, jvm_stream *stream) {
    uint32_t value = jvm_stream_read(vm, stream);
    return (int32_t)((value >> 1) ^ -(value & 1));
}

/* Each row is a byte with two small steps, or 0xff and two large ones. Returns the least line. */
static uint32_t read_lines(const jvm_vm *vm, jvm_method *method, uint64_t end) {
    uint64_t start = method->code + method->code_size;
    size_t size = MIN(end - start, MOST_LINE_BYTES);
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    if (!wk_memory_read(vm->pid, start, bytes, size))
        return 0;
    jvm_stream stream = {bytes, bytes + size};
    line_start row = {0};
    uint32_t least = 0;
    while (stream.next < stream.end && *stream.next) {
        uint8_t steps = *stream.next++;
        row.index += steps == 0xff ? read_signed(vm, &stream) : steps >> 3;
        row.line += steps == 0xff ? read_signed(vm, &stream) : steps & 7;
        g_array_append_val(method->lines, row);
        least = least ? MIN(least, row.line) : row.line;
    }
    return least;
}

static jvm_method *read_method(jvm_methods *methods, uint64_t constant, const uint8_t *header) {
    const jvm_vm *vm = methods->vm;
#define FIELD(name, size) jvm_field(header, HEADER_BYTES, vm->at.name, size)
    uint64_t pool = FIELD(constant_pool, 8);
    g_autofree char *signature = read_pool_text(vm, pool, FIELD(constant_signature, 2));
    if (!signature || signature[0] != '(')
        return NULL;
    g_autofree char *name = read_pool_text(vm, pool, FIELD(constant_name, 2));
    uint64_t holder = jvm_read(vm, pool + vm->at.pool_holder, 8);
    g_autofree char *class_name = read_symbol(vm, jvm_read(vm, holder + vm->at.class_name, 8));
    if (!name || !class_name)
        return NULL;
    g_autofree char *source = read_pool_text(vm, pool, jvm_read(vm, pool + vm->at.pool_source, 2));
    jvm_method *method = g_new(jvm_method, 1);
    *method = (jvm_method){.code = constant + vm->at.constant_header_size,
                           .code_size = FIELD(constant_code_size, 2),
                           .lines = g_array_new(false, false, sizeof(line_start))};
    uint32_t line = FIELD(constant_flags, 1) & HAS_LINE_TABLE
                        ? read_lines(vm, method, constant + 8 * FIELD(constant_size, 4))
                        : 0;
    method->frame = jvm_intern_method(methods->table, methods->sources, class_name, name,
                                      source ? source : "", line);
    return method;
}

const jvm_method *jvm_methods_find(jvm_methods *methods, uint64_t address, int64_t now_ns) {
    const jvm_vm *vm = methods->vm;
    jvm_method *method = g_hash_table_lookup(methods->by_address, (void *)address);
    if (method && now_ns - method->checked_ns < JVM_RECHECK_NS)
        return method;
    uint8_t header[HEADER_BYTES];
    uint64_t constant = address % 8 ? 0 : jvm_read(vm, address + vm->at.method_constant, 8);
    if (!constant ||
        !wk_memory_read(vm->pid, constant, header, MIN(vm->at.constant_header_size, sizeof header)))
        return NULL;
    uint64_t pool = FIELD(constant_pool, 8);
    uint64_t holder = jvm_read(vm, pool + vm->at.pool_holder, 8);
    uint64_t identity[] = {constant, jvm_read(vm, holder + vm->at.class_name, 8),
                           FIELD(constant_name, 2) << 16 | FIELD(constant_code_size, 2)};
#undef FIELD
    if (!method || memcmp(identity, method->identity, sizeof identity) != 0) {
        method = read_method(methods, constant, header);
        if (!method)
            return NULL;
        memcpy(method->identity, identity, sizeof identity);
        if (g_hash_table_size(methods->by_address) >= MOST_METHODS)
            g_hash_table_remove_all(methods->by_address);
        g_hash_table_insert(methods->by_address, (void *)address, method);
    }
    method->checked_ns = now_ns;
    return method;
}

uint32_t jvm_method_line(const jvm_method *method, uint32_t index) {
    line_start best = {0};
    for (guint i = 0; i < method->lines->len; i++) {
        line_start row = g_array_index(method->lines, line_start, i);
        if (row.index <= index && row.index >= best.index)
            best = row;
    }
    return best.line            ? best.line
           : method->lines->len ? g_array_index(method->lines, line_start, 0).line
                                : 0;
}
