/* The tables are packed backwards from the end of the ConstMethod, each behind its length, and
 * flags say which are there. */
#include "tables.h"

#include "wick/memory.h"

enum {
    HAS_DECLARED_EXCEPTIONS = 1 << 1,
    HAS_VARIABLES = 1 << 2,
    HAS_HANDLERS = 1 << 3,
    HAS_GENERIC_SIGNATURE = 1 << 4,
    HAS_PARAMETERS = 1 << 5,
    HAS_ANNOTATIONS = 0xf << 7, /* four kinds, with a pointer each */
};

/* Moves `end` back over a table, and returns how many rows it has. */
static uint32_t pass_table(const jvm_vm *vm, uint64_t *end, bool is_there, size_t row_size) {
    uint32_t count = is_there ? jvm_read(vm, *end - 2, 2) : 0;
    *end -= is_there ? 2 + count * row_size : 0;
    return count;
}

static GArray *take_table(const jvm_vm *vm, uint64_t *end, bool is_there, size_t row_size) {
    GArray *rows = g_array_new(false, false, row_size);
    g_array_set_size(rows, pass_table(vm, end, is_there, row_size));
    if (rows->len && !wk_memory_read(vm->pid, *end, rows->data, rows->len * row_size))
        g_array_set_size(rows, 0);
    return rows;
}

void jvm_read_tables(const jvm_vm *vm, uint64_t constant, GArray **handlers, GArray **variables) {
    uint32_t flags = jvm_read(vm, constant + vm->at.constant_flags, 2);
    uint64_t end = constant + 8 * jvm_read(vm, constant + vm->at.constant_size, 4);
    end -=
        8 * __builtin_popcount(flags & HAS_ANNOTATIONS) + (flags & HAS_GENERIC_SIGNATURE ? 2 : 0);
    pass_table(vm, &end, flags & HAS_PARAMETERS, 4);
    pass_table(vm, &end, flags & HAS_DECLARED_EXCEPTIONS, 2);
    *handlers = take_table(vm, &end, flags & HAS_HANDLERS, sizeof(jvm_handler));
    *variables = take_table(vm, &end, flags & HAS_VARIABLES, sizeof(jvm_variable));
}
