#include "view.h"

#include "disassembly.h"

enum {
    MOST_METHODS_OF_A_CLASS = 1 << 16,
    MOST_LOADERS = 1 << 18,
    MOST_CLASSES_SEARCHED = 256,
};

/* Follows a list for at most `most` steps: to `wanted`, to its end at 0, or to where it gave up. */
static uint64_t search(const jvm_vm *vm, uint64_t head, uint64_t link, uint64_t wanted, int most) {
    uint64_t each = jvm_read(vm, head, 8);
    while (each && each != wanted && most--)
        each = jvm_read(vm, each + link, 8);
    return each;
}

/* An unloaded class looks whole until its memory is used again, but the texts that it points to are
 * then another's. A newer loader may have its loader's address, and has few classes as yet. */
static bool is_loaded(const jvm_vm *vm, uint64_t holder) {
    uint64_t loader = jvm_read(vm, holder + vm->at.class_loader, 8);
    return search(vm, vm->at.first_loader, vm->at.loader_next, loader, MOST_LOADERS) &&
           search(vm, loader + vm->at.loader_classes, vm->at.class_next, holder,
                  MOST_CLASSES_SEARCHED);
}

static jvm_method *read_if_same(const jvm_vm *vm, uint64_t constant, uint64_t key) {
    g_autoptr(jvm_method) method = jvm_method_read(vm, constant);
    return method && method->key == key ? g_steal_pointer(&method) : NULL;
}

/* Turning types on or off replaces every method of a class, and the old ones are soon freed. So the
 * class is asked for its present one first. */
static jvm_method *find_method(const wk_listing_origin *origin) {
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
    const wk_listing_origin *origin = g_bytes_get_data(where, NULL);
    const jvm_vm *vm = origin->process;
    g_autoptr(jvm_method) before = vm->shows_bytecode ? find_method(origin) : NULL;
    g_autoptr(wk_listing) result = before ? jvm_disassemble(vm, before) : NULL;
    g_autoptr(jvm_method) after = before ? read_if_same(vm, before->constant, origin->key) : NULL;
    bool is_there = after && is_loaded(vm, after->holder);
    if (result && is_there)
        return g_byte_array_free_to_bytes(g_steal_pointer(&result));
    if (is_there || !vm->shows_bytecode)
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
    .never_changes = true,
    .describe = wk_listing_describe,
};

uint32_t jvm_intern_unit(wk_stack_table *table, jvm_vm *vm, const jvm_method *method) {
    wk_listing_origin origin = {vm, method->key, method->constant, method->holder,
                                jvm_method_name_symbol(vm, method->constant)};
    return method->code_size ? wk_listing_intern_unit(table, &jvm_code_operations, &origin) : 0;
}
