#include "view.h"

#include "../line_table.h"
#include "arguments.h"
#include "handlers.h"

/* The interpreter rewrites instructions while they are read, and a stand-in may be gone by the time
 * that it is followed. */
enum {
    ATTEMPTS = 3
};

/* A freed object looks whole until its memory is used again, but what it points to is then
 * another's. Its count of references is 0, or has given way to a pointer of the allocator's. */
static bool is_alive(const py_interpreter *python, uint64_t object) {
    const py_layout *layout = &python->layout;
    if (layout->free_threaded)
        return (uint32_t)py_read_word(python, object + layout->object_local_references) ||
               py_read_word(python, object + layout->object_shared_references) >> 2;
    uint64_t references = py_read_word(python, object);
    return references && !(uint16_t)(references >> 32);
}

static py_code *load_origin(const wk_listing_origin *origin) {
    g_autoptr(py_code) code = py_code_load(origin->process, origin->address);
    return code && code->key == origin->key && is_alive(origin->process, origin->address)
               ? g_steal_pointer(&code)
               : NULL;
}

static py_span *read_spans(const py_interpreter *python, const py_code *code) {
    py_span *spans = g_new0(py_span, code->unit_count);
    g_autoptr(GBytes) table = py_read_bytes(
        python, py_read_word(python, code->address + python->layout.code_lines), NULL);
    if (table)
        py_decode_spans(python->layout.minor, table, code->first_line, spans, code->unit_count);
    return spans;
}

/* What the compiler adds by itself has a range that is empty. */
static wk_code_place place_of(py_span span) {
    if (!span.column || (span.line == span.end_line && span.column >= span.end_column))
        return (wk_code_place){.line = span.line};
    return (wk_code_place){.line = span.line,
                           .column = span.column,
                           .end_line = span.end_line,
                           .end_column = span.end_column};
}

static void list_instruction(wk_listing *to, const py_instruction *each, py_arguments *arguments,
                             py_span span) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (each->stand_in)
        g_string_append_printf(text, "%s ", each->stand_in->name);
    g_string_append(text, each->opcode->name);
    if (each->base->operand != PY_OPERAND_NONE)
        g_string_append_printf(text, " %u", each->argument);
    g_autofree char *note = py_argument_text(arguments, each);
    py_flow flow = each->base->flow;
    wk_code_instruction instruction = {each->offset, each->size, text->str, note,
                                       .stops = flow == PY_FLOW_JUMP || flow == PY_FLOW_EXIT};
    wk_code_place place = place_of(span);
    wk_listing_add_instruction(to, &instruction, &place);
    if (flow == PY_FLOW_JUMP || flow == PY_FLOW_BRANCH)
        wk_listing_add_jump(to, each->target);
}

/* Only lambdas, comprehensions and generated code can share a name and a line. */
static char *title_of(const py_code *code, const py_span *spans, py_arguments *arguments) {
    if (code->file[0] == '<')
        return py_list_variables(arguments);
    if (!g_str_has_suffix(code->name, ">") || g_str_equal(code->name, "<module>"))
        return NULL;
    uint32_t column = 0;
    for (uint32_t i = 0; i < code->unit_count; i++) {
        wk_code_place place = place_of(spans[i]);
        if (place.line == code->first_line && place.column && (!column || place.column < column))
            column = place.column;
    }
    return column ? g_strdup_printf("column %u", column) : py_list_variables(arguments);
}

static wk_listing *list_code(const py_interpreter *python, const py_code *code) {
    g_autoptr(GArray) all = NULL;
    for (int i = 0; i < ATTEMPTS && !all; i++)
        all = py_read_instructions(python, code->address, code->unit_count);
    if (!all)
        return NULL;
    g_autofree char *name = g_strdup_printf("CPython 3.%d%s bytecode", python->layout.minor,
                                            python->layout.free_threaded ? "t" : "");
    g_autoptr(py_arguments) arguments = py_arguments_new(python, code->address);
    g_autofree py_span *spans = read_spans(python, code);
    g_autofree char *title = title_of(code, spans, arguments);
    wk_listing *result = wk_listing_new(name, title);
    bool has_executor = false;
    for (guint i = 0; i < all->len; i++) {
        const py_instruction *each = &g_array_index(all, py_instruction, i);
        list_instruction(result, each, arguments, spans[each->offset / 2]);
        has_executor |= each->stand_in && each->stand_in->flow == PY_FLOW_EXECUTOR;
    }
    if (has_executor)
        wk_listing_add_notice(result, "compiled code runs from ENTER_EXECUTOR on; it records its "
                                      "place only where it may call out, so samples gather there");
    py_list_handlers(result, python, code->address, all);
    return result;
}

static GBytes *copy(GBytes *where, GError **error) {
    const wk_listing_origin *origin = g_bytes_get_data(where, NULL);
    const py_interpreter *python = origin->process;
    g_autoptr(py_code) before = load_origin(origin);
    g_autoptr(wk_listing) result = before ? list_code(python, before) : NULL;
    g_autoptr(py_code) after = load_origin(origin);
    if (result && after)
        return g_byte_array_free_to_bytes(g_steal_pointer(&result));
    if (after)
        wk_fail(error, WK_ERROR_UNSUPPORTED, "its bytecode is not that of %s", python->version);
    else
        wk_fail(error, WK_ERROR_NOT_FOUND, "process %d has ended, or has freed it", python->pid);
    return NULL;
}

const wk_code_operations py_code_operations = {
    .language = "python",
    .absence = "no sample has shown which instruction it ran",
    .copy = copy,
    .describe = wk_listing_describe,
};

uint32_t py_intern_unit(wk_stack_table *table, py_interpreter *python, const py_code *code) {
    return wk_listing_intern_unit(
        table, &py_code_operations,
        &(wk_listing_origin){python, code->key, .address = code->address});
}
