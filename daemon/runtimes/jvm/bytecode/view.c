#include "view.h"

#include "disassembly.h"

enum {
    MOST_METHODS_OF_A_CLASS = 1 << 16
};

static jvm_method *read_if_same(const jvm_vm *vm, uint64_t constant, uint64_t key) {
    g_autoptr(jvm_method) method = jvm_method_read(vm, constant);
    return method && method->key == key ? g_steal_pointer(&method) : NULL;
}

/* Turning types on or off replaces every method of a class, and the old ones are soon freed. So the
 * class is asked for its present one first. */
static jvm_method *find_method(const listing_origin *origin) {
    const jvm_vm *vm = origin->process;
    uint64_t methods = jvm_read(vm, origin->holder + vm->at.class_methods, 8);
    for (uint32_t i = 0; i < MOST_METHODS_OF_A_CLASS; i++) {
        uint64_t address = jvm_array_item(vm, methods, i, 8);
        if (!address)
            break;
        uint64_t constant = jvm_read(vm, address + vm->at.method_constant, 8);
        jvm_method *method = jvm_method_name_symbol(vm, constant) == origin->name
                                 ? read_if_same(vm, constant, origin->key)
                                 : NULL;
        if (method)
            return method;
    }
    return read_if_same(vm, origin->address, origin->key);
}

static GBytes *copy(GBytes *where, GError **error) {
    const listing_origin *origin = g_bytes_get_data(where, NULL);
    const jvm_vm *vm = origin->process;
    g_autoptr(jvm_method) before = vm->shows_bytecode ? find_method(origin) : NULL;
    g_autoptr(listing) result = before ? jvm_disassemble(vm, before) : NULL;
    g_autoptr(jvm_method) after = before ? read_if_same(vm, before->constant, origin->key) : NULL;
    if (result && after)
        return g_byte_array_free_to_bytes(g_steal_pointer(&result));
    if (after || !vm->shows_bytecode)
        wk_fail(error, WK_ERROR_UNSUPPORTED, "%s keeps it in a form that Wick does not know",
                vm->version);
    else
        wk_fail(error, WK_ERROR_NOT_FOUND, "process %d has ended, or has unloaded its class",
                vm->pid);
    return NULL;
}

const wk_code_operations jvm_code_operations = {
    .language = "java",
    .absence = "it is a native method, or no sample has shown which instruction it ran",
    .copy = copy,
    .describe = listing_describe,
};

uint32_t jvm_intern_unit(wk_stack_table *table, jvm_vm *vm, const jvm_method *method) {
    listing_origin origin = {vm, method->key, method->constant, method->holder,
                             jvm_method_name_symbol(vm, method->constant)};
    return method->code_size ? listing_intern_unit(table, &jvm_code_operations, &origin) : 0;
}
