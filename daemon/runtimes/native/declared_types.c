#include "declared_types.h"

typedef struct {
    wk_module *module; /* keeps the symbol alive; NULL once it is in the recording */
    const wk_symbol_frame *symbol;
} declaration;

struct native_declarations {
    wk_recording *recording;
    bool internal;
    GHashTable *by_frame;
};

static void free_declaration(void *data) {
    declaration *each = data;
    g_clear_pointer(&each->module, wk_module_unref);
    g_free(each);
}

native_declarations *native_declarations_new(wk_recording *recording, bool internal) {
    native_declarations *declarations = g_new(native_declarations, 1);
    *declarations = (native_declarations){
        recording, internal, g_hash_table_new_full(NULL, NULL, NULL, free_declaration)};
    return declarations;
}

void native_declarations_free(native_declarations *declarations) {
    g_hash_table_unref(declarations->by_frame);
    g_free(declarations);
}

void native_declarations_note(native_declarations *declarations, uint32_t frame, wk_module *module,
                              const wk_symbol_frame *symbol) {
    if ((!declarations->internal && symbol->function.category != WK_CATEGORY_OWN) ||
        g_hash_table_contains(declarations->by_frame, GUINT_TO_POINTER(frame)))
        return;
    declaration *noted = g_new(declaration, 1);
    *noted = (declaration){wk_module_ref(module), symbol};
    g_hash_table_insert(declarations->by_frame, GUINT_TO_POINTER(frame), noted);
}

static void add_row(wk_recording *recording, uint32_t function, int32_t slot, const char *type) {
    wk_type_row row = {.function = function, .slot = slot, .type = type, .count = 1};
    if (*type)
        wk_recording_add_type(recording, &row);
}

static void declare(wk_recording *recording, uint32_t frame, const wk_symbol_frame *symbol) {
    uint32_t count = symbol->signature->parameter_count;
    const wk_declared_parameter *declared = symbol->signature->parameters;
    g_autofree wk_parameter *parameters = g_new(wk_parameter, count);
    for (uint32_t i = 0; i < count; i++)
        parameters[i] = (wk_parameter){declared[i].name, WK_PARAMETER_ORDINARY};
    wk_function function = {.frame = frame,
                            .kind = WK_FUNCTION_DECLARED,
                            .parameter_count = count,
                            .parameters = parameters};
    uint32_t id = wk_intern_function(wk_recording_table(recording), &function);
    if (id == WK_NO_FUNCTION)
        return;
    add_row(recording, id, WK_SLOT_RETURN, symbol->signature->returns);
    for (uint32_t i = 0; i < count; i++)
        add_row(recording, id, (int32_t)i, declared[i].type);
}

void native_declarations_add(native_declarations *declarations, uint32_t stack) {
    const wk_stack_table *table = wk_recording_table(declarations->recording);
    for (; stack != WK_ROOT_STACK; stack = wk_stack_at(table, stack)->parent) {
        uint32_t frame = wk_stack_at(table, stack)->frame;
        declaration *each = g_hash_table_lookup(declarations->by_frame, GUINT_TO_POINTER(frame));
        if (!each || !each->module)
            continue;
        declare(declarations->recording, frame, each->symbol);
        g_clear_pointer(&each->module, wk_module_unref);
    }
}
