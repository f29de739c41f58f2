#include "methods.h"

#include "bytecode/original.h"
#include "bytecode/pool.h"
#include "bytecode/view.h"
#include "names.h"
#include "wick/clock.h"
#include "wick/listing.h"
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

typedef struct {
    char *class_name, *name, *signature;
} method_names;

static void clear_names(method_names *names) {
    g_free(names->class_name);
    g_free(names->name);
    g_free(names->signature);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(method_names, clear_names)

struct jvm_methods {
    jvm_vm *vm; /* a copy, which the units of code share */
    wk_stack_table *table;
    GHashTable *by_address;
    jvm_sources *sources;
};

void jvm_method_free(jvm_method *method) {
    g_array_unref(method->lines);
    g_clear_pointer(&method->probes, g_array_unref);
    g_free(method);
}

jvm_methods *jvm_methods_new(const jvm_vm *vm, wk_stack_table *table) {
    jvm_methods *methods = g_new(jvm_methods, 1);
    *methods =
        (jvm_methods){g_atomic_rc_box_dup(sizeof *vm, (jvm_vm *)vm), table,
                      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)jvm_method_free),
                      jvm_sources_new(vm->pid)};
    return methods;
}

void jvm_methods_free(jvm_methods *methods) {
    g_hash_table_unref(methods->by_address);
    jvm_sources_free(methods->sources);
    g_atomic_rc_box_release(methods->vm);
    g_free(methods);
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

#define FIELD(name, size) jvm_field(header, HEADER_BYTES, vm->at.name, size)

static bool read_header(const jvm_vm *vm, uint64_t constant, uint8_t *header) {
    return constant && wk_memory_read(vm->pid, constant, header,
                                      MIN(vm->at.constant_header_size, HEADER_BYTES));
}

static uint64_t key_of(const jvm_method *method, const method_names *names) {
    uint32_t numbers[] = {method->first_line, method->lines->len,
                          jvm_offset_without_probes(method->probes, method->code_size)};
    uint64_t key = wk_listing_hash(0, numbers, sizeof numbers);
    const char *texts[] = {names->class_name, names->name, names->signature};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        key = wk_listing_hash(key, texts[i], strlen(texts[i]));
    return key;
}

static jvm_method *read_method(const jvm_vm *vm, uint64_t constant, const uint8_t *header,
                               method_names *names) {
    uint64_t pool = FIELD(constant_pool, 8);
    names->signature = jvm_pool_text(vm, pool, FIELD(constant_signature, 2));
    if (!names->signature || names->signature[0] != '(')
        return NULL;
    names->name = jvm_pool_text(vm, pool, FIELD(constant_name, 2));
    names->class_name = jvm_pool_class(vm, pool);
    if (!names->name || !names->class_name)
        return NULL;
    jvm_method *method = g_new(jvm_method, 1);
    *method = (jvm_method){.constant = constant,
                           .holder = jvm_read(vm, pool + vm->at.pool_holder, 8),
                           .code = constant + vm->at.constant_header_size,
                           .code_size = FIELD(constant_code_size, 2),
                           .lines = g_array_new(false, false, sizeof(line_start)),
                           .probes = vm->shows_bytecode ? jvm_find_probes(vm, constant) : NULL};
    if (FIELD(constant_flags, 1) & HAS_LINE_TABLE)
        method->first_line = read_lines(vm, method, constant + 8 * FIELD(constant_size, 4));
    method->key = key_of(method, names);
    return method;
}

jvm_method *jvm_method_read(const jvm_vm *vm, uint64_t constant) {
    uint8_t header[HEADER_BYTES];
    g_auto(method_names) names = {0};
    return read_header(vm, constant, header) ? read_method(vm, constant, header, &names) : NULL;
}

uint64_t jvm_method_name_symbol(const jvm_vm *vm, uint64_t constant) {
    return jvm_pool_word(vm, jvm_read(vm, constant + vm->at.constant_pool, 8),
                         jvm_read(vm, constant + vm->at.constant_name, 2));
}

static jvm_method *intern_method(jvm_methods *methods, uint64_t constant, const uint8_t *header) {
    const jvm_vm *vm = methods->vm;
    g_auto(method_names) names = {0};
    jvm_method *method = read_method(vm, constant, header, &names);
    if (!method)
        return NULL;
    uint64_t pool = FIELD(constant_pool, 8);
    g_autofree char *source = jvm_pool_text(vm, pool, jvm_read(vm, pool + vm->at.pool_source, 2));
    method->frame = jvm_intern_method(methods->table, methods->sources, names.class_name,
                                      names.name, source ? source : "", method->first_line);
    method->unit = jvm_intern_unit(methods->table, methods->vm, method);
    return method;
}

const jvm_method *jvm_methods_find(jvm_methods *methods, uint64_t address, int64_t now_ns) {
    const jvm_vm *vm = methods->vm;
    jvm_method *method = g_hash_table_lookup(methods->by_address, (void *)address);
    if (method && now_ns - method->checked_ns < JVM_RECHECK_NS)
        return method;
    uint8_t header[HEADER_BYTES];
    uint64_t constant = address % 8 ? 0 : jvm_read(vm, address + vm->at.method_constant, 8);
    if (!read_header(vm, constant, header))
        return NULL;
    uint64_t pool = FIELD(constant_pool, 8);
    uint64_t holder = jvm_read(vm, pool + vm->at.pool_holder, 8);
    uint64_t identity[] = {constant, jvm_read(vm, holder + vm->at.class_name, 8),
                           FIELD(constant_name, 2) << 16 | FIELD(constant_code_size, 2)};
    if (!method || memcmp(identity, method->identity, sizeof identity) != 0) {
        method = intern_method(methods, constant, header);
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

jvm_frame jvm_method_frame(const jvm_method *method, uint32_t index) {
    return (jvm_frame){method->frame, jvm_method_line(method, index), method->unit,
                       jvm_offset_without_probes(method->probes, index)};
}
