#include "imports.h"

#include <string.h>

#include "wick/text.h"

/* Each is a GTree from a module to a GTree whose keys are what follows the word `import`. */
struct py_imports {
    GTree *real, *guarded;
};

static int compare_names(const void *left, const void *right, void *data G_GNUC_UNUSED) {
    return strcmp(left, right);
}

py_imports *py_imports_new(void) {
    py_imports *imports = g_new(py_imports, 1);
    imports->real = g_tree_new_full(compare_names, NULL, g_free, (GDestroyNotify)g_tree_unref);
    imports->guarded = g_tree_new_full(compare_names, NULL, g_free, (GDestroyNotify)g_tree_unref);
    return imports;
}

void py_imports_free(py_imports *imports) {
    g_tree_unref(imports->real);
    g_tree_unref(imports->guarded);
    g_free(imports);
}

bool py_imports_add(py_imports *imports, const char *module, const char *name,
                    const char *spelling) {
    bool is_real = g_str_equal(module, "typing") || g_str_equal(module, "collections.abc");
    GTree *modules = is_real ? imports->real : imports->guarded;
    GTree *names = g_tree_lookup(modules, module);
    if (!names)
        g_tree_insert(modules, g_strdup(module),
                      names = g_tree_new_full(compare_names, NULL, g_free, NULL));
    g_tree_insert(
        names, g_strjoin(" as ", name, g_str_equal(name, spelling) ? NULL : spelling, NULL), NULL);
    return is_real;
}

/* Each line comes after a line break. */
static char *format_lines(GTree *modules, const char *indentation) {
    GString *text = g_string_new(NULL);
    for (GTreeNode *module = g_tree_node_first(modules); module;
         module = g_tree_node_next(module)) {
        g_string_append_printf(text, "\n%sfrom %s import", indentation,
                               (const char *)g_tree_node_key(module));
        for (GTreeNode *name = g_tree_node_first(g_tree_node_value(module)); name;
             name = g_tree_node_next(name))
            g_string_append_printf(text, " %s%s", (const char *)g_tree_node_key(name),
                                   g_tree_node_next(name) ? "," : "");
    }
    return g_string_free(text, false);
}

static uint32_t start_of(const py_token *token) {
    return token->end - wk_utf16_units(token->text, token->text + token->length);
}

/* Past any comment. */
static uint32_t end_of_line(const py_token *last) {
    const char *end = last->text + last->length;
    return last->end + wk_utf16_units(end, end + strcspn(end, "\r\n"));
}

/* The first token of the next statement at the top level. */
static const py_token *skip_statement(const py_token *token) {
    for (token++; !token->starts_line || token->indentation;)
        token++;
    return token;
}

static bool is_docstring(const py_token *token) {
    while (py_token_is(token, "("))
        token++;
    token += token->length == 1 && strchr("rRuU", *token->text) && !token[1].starts_line;
    return token->length && strchr("'\"", *token->text);
}

static bool is_import(const py_token *token) {
    return py_token_is(token, "import") || py_token_is(token, "from");
}

/* Above the comment that belongs to the file's first statement, unless it opens the file. */
static uint32_t start_of_code(const py_token *first) {
    const char *at = first->text;
    uint32_t offset = start_of(first);
    for (; offset; offset -= wk_utf16_units(at - 1, at), at--) {
        uint32_t width = offset > 2 && at[-2] == '\r' ? 2 : 1;
        if (at[-1] == '\n' && offset > width && at[-1 - (int)width] == '\n')
            return offset;
    }
    return start_of(first);
}

/* The first token in the body of a top-level `if TYPE_CHECKING:`, or NULL. */
static const py_token *find_guarded_block(const py_token *token) {
    for (; token->length; token = skip_statement(token)) {
        if (!py_token_is(token, "if"))
            continue;
        const py_token *flag = token + 1;
        flag += py_token_is(flag, "typing") && py_token_is(flag + 1, ".") && flag[2].length ? 2 : 0;
        if (py_token_is(flag, "TYPE_CHECKING") && py_token_is(flag + 1, ":") &&
            flag[2].starts_line && flag[2].indentation)
            return flag + 2;
    }
    return NULL;
}

static void extend_block(const py_imports *imports, const py_token *body, GArray *insertions) {
    const char *start = body->text;
    while (start[-1] == ' ' || start[-1] == '\t')
        start--;
    g_autofree char *indentation = g_strndup(start, (size_t)(body->text - start));
    g_autofree char *lines = format_lines(imports->guarded, indentation);
    wk_insert(insertions, end_of_line(skip_statement(body) - 1), "%s", lines);
}

static bool imports_flag(const py_token *token, const py_token *end) {
    for (; token < end; token++)
        if (py_token_is(token, "TYPE_CHECKING") && !py_token_is(token + 1, "as"))
            return true;
    return false;
}

void py_imports_write(py_imports *imports, const GArray *tokens, GArray *insertions) {
    const py_token *first = (const py_token *)tokens->data, *start = first;
    if (is_docstring(start))
        start = skip_statement(start);
    while (py_token_is(start, "from") && py_token_is(start + 1, "__future__"))
        start = skip_statement(start);
    const py_token *end = start;
    while (is_import(end))
        end = skip_statement(end);

    bool needs_guard = g_tree_nnodes(imports->guarded) > 0;
    const py_token *body = needs_guard ? find_guarded_block(start) : NULL;
    if (body)
        extend_block(imports, body, insertions);
    else if (needs_guard && !imports_flag(start, end))
        py_imports_add(imports, "typing", "TYPE_CHECKING", "TYPE_CHECKING");
    g_autofree char *guarded = format_lines(imports->guarded, "    ");
    g_autofree char *block =
        needs_guard && !body ? g_strconcat("\n\nif TYPE_CHECKING:", guarded, NULL) : g_strdup("");
    g_autofree char *real = format_lines(imports->real, "");
    if (!*real && !*block)
        return;
    if (end > start) {
        /* They go ahead of any star import, whose names must keep their meaning. */
        const py_token *place = start;
        while (place < end && py_token_is(place, "import"))
            place = skip_statement(place);
        if (*real && place > start)
            wk_insert(insertions, end_of_line(place - 1), "%s", real);
        else if (*real)
            wk_insert(insertions, start_of(start), "%s\n", real + 1);
        if (*block)
            wk_insert(insertions, end_of_line(end - 1), "%s", block);
    } else if (start > first) {
        wk_insert(insertions, end_of_line(start - 1), "\n%s%s", real, block);
    } else {
        wk_insert(insertions, start_of_code(first), "%s%s\n\n\n", real + 1, block);
    }
}
