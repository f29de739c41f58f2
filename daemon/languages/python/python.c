/* Python's row in the table of languages, and its notation for signatures. */
#include "python.h"

#include "inline_annotations.h"

void py_append_parameters(GString *line, const wk_function *function, char *const *suffixes) {
    const wk_parameter *parameters = function->parameters;
    uint32_t count = function->parameter_count;
    g_string_append_c(line, '(');
    for (uint32_t i = 0; i < count; i++) {
        wk_parameter_kind kind = parameters[i].kind;
        g_string_append(line, i ? ", " : "");
        if (kind == WK_PARAMETER_KEYWORD_ONLY &&
            (!i || parameters[i - 1].kind < WK_PARAMETER_VARIADIC))
            g_string_append(line, "*, ");
        else if (kind == WK_PARAMETER_VARIADIC)
            g_string_append(line, "*");
        else if (kind == WK_PARAMETER_VARIADIC_KEYWORD)
            g_string_append(line, "**");
        g_string_append_printf(line, "%s%s", parameters[i].name, suffixes[i]);
        if (kind == WK_PARAMETER_POSITIONAL_ONLY &&
            (i + 1 == count || parameters[i + 1].kind != kind))
            g_string_append(line, ", /");
    }
    g_string_append_c(line, ')');
}

static char *format_union(const char *prefix, wk_slot_types slot, const char *if_unseen) {
    if (!slot.count)
        return g_strdup(if_unseen);
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < slot.count; i++) {
        g_autofree char *name = wk_type_name(slot.rows[i].type);
        if (!wk_type_is_redundant(slot.rows[i].type, slot))
            g_string_append_printf(text, "%s%s", text->len ? " | " : prefix, name);
    }
    return g_string_free(text, false);
}

/* What is sent into a generator is not observed. */
static char *format_result(const wk_signature *signature) {
    g_autofree char *yields = format_union("", signature->yields, "Any");
    g_autofree char *returns = format_union("", signature->returns, "Any");
    switch (signature->function->kind) {
    case WK_FUNCTION_GENERATOR:
        return g_strdup_printf(" -> Generator[%s, Any, %s]", yields, returns);
    case WK_FUNCTION_ASYNC_GENERATOR:
        return g_strdup_printf(" -> AsyncGenerator[%s, Any]", yields);
    default:
        return format_union(" -> ", signature->returns, "");
    }
}

static char *format_signature(const wk_signature *signature) {
    const wk_function *function = signature->function;
    bool is_async =
        function->kind == WK_FUNCTION_COROUTINE || function->kind == WK_FUNCTION_ASYNC_GENERATOR;
    GString *line = g_string_new(is_async ? "async def " : "def ");
    g_string_append(line, signature->frame->name);
    g_auto(GStrv) suffixes = g_new0(char *, function->parameter_count + 1);
    for (uint32_t i = 0; i < function->parameter_count; i++)
        suffixes[i] = format_union(": ", signature->parameters[i], "");
    py_append_parameters(line, function, suffixes);
    g_autofree char *result = format_result(signature);
    return g_string_free(g_string_append(line, result), false);
}

static void *scan_source(const char *text) {
    return py_tokenize(text);
}

static void free_source(void *tokens) {
    g_array_unref(tokens);
}

static bool locate(const void *tokens, const wk_signature *signature, wk_function_offsets *offsets,
                   GError **error) {
    py_declaration declaration;
    if (!py_find_declaration(tokens, signature, &declaration, error))
        return false;
    *offsets = declaration.offsets;
    return true;
}

/* Takes `types`. The function's own module goes without saying. */
static void add_hint(GArray *insertions, uint32_t offset, char *types, const char *module) {
    g_autofree char *owned = types;
    g_autofree char *escaped = g_regex_escape_string(module, -1);
    g_autofree char *pattern = g_strdup_printf("(?<=[ \\[])%s\\.", escaped);
    g_autoptr(GRegex) qualifier = g_regex_new(pattern, 0, 0, NULL);
    g_autofree char *text =
        qualifier ? g_regex_replace_literal(qualifier, owned, -1, 0, "", 0, NULL) : NULL;
    if (*owned)
        wk_insert(insertions, offset, "%s", text ? text : owned);
}

static void add_hints(const void *tokens, const wk_signature *signature, GArray *insertions) {
    py_declaration found;
    if (!py_find_declaration(tokens, signature, &found, NULL) || !found.name)
        return;
    const char *module = signature->function->module;
    for (uint32_t i = 0; i < signature->function->parameter_count; i++)
        if (py_lacks_annotation(tokens, &found, signature->function, i))
            add_hint(insertions, found.parameters[i]->end,
                     format_union(": ", signature->parameters[i], ""), module);
    if (py_token_is(found.closer + 1, ":"))
        add_hint(insertions, found.closer->end, format_result(signature), module);
}

const wk_language wk_python_language = {.name = "python",
                                        .format_signature = format_signature,
                                        .scan_source = scan_source,
                                        .free_source = free_source,
                                        .locate = locate,
                                        .write_stubs = py_write_stubs,
                                        .find_name = py_find_name,
                                        .add_hints = add_hints,
                                        .annotate = py_annotate_source,
                                        .unbuffered_variable = "PYTHONUNBUFFERED"};
