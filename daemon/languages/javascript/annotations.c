/* Observed types as hints, and as annotations in TypeScript.
 *
 * A class is recorded by its name alone, so no import is ever added. A slot is annotated only if
 * the file can already name all of its types.
 */
#include "source.h"
#include "wick/text.h"

enum {
    MOST_TYPE_PARAMETERS = 16
};

/* `Object` is not among them: its members are unknown, and `object` would hide them all. */
static const char GLOBAL_TYPES[] =
    "^(number|string|boolean|bigint|symbol|null|undefined|Function|Date|RegExp|ArrayBuffer|"
    "DataView|(Eval|Range|Reference|Syntax|Type|URI)?Error|(Int|Uint|Float)(8|16|32|64)Array)$";

static const struct {
    const char *name;
    int parameters;
} GLOBAL_GENERICS[] = {{"Array", 1}, {"Map", 2},     {"Promise", 1},
                       {"Set", 1},   {"WeakMap", 2}, {"WeakSet", 1}};

/* Where a function's annotations go. An offset is 0 where one exists already. */
typedef struct {
    const token *open, *close; /* the same for an arrow's bare parameter */
    uint32_t parameters[WK_MAX_PARAMETERS], result;
    bool has_default[WK_MAX_PARAMETERS];
} header;

static bool has_no_result(const GArray *tokens, const token *open) {
    size_t before = (size_t)(open - (const token *)tokens->data);
    return (before > 0 && is(open - 1, "constructor")) || (before > 1 && is(open - 2, "set"));
}

static bool find_header(const GArray *tokens, const wk_signature *signature, header *found) {
    wk_function_offsets offsets;
    *found = (header){.open = js_find_parameters(tokens, signature, &offsets)};
    if (!found->open)
        return false;
    found->close = close_of(found->open);
    const token *name = found->open;
    for (uint32_t i = 0; i < signature->function->parameter_count; i++) {
        while (name->end < offsets.parameter_ends[i])
            name++;
        const token *last = name + is(name + 1, "?");
        found->parameters[i] = is(last + 1, ":") ? 0 : last->end;
        found->has_default[i] = is(last + 1, "=");
    }
    if (!is(found->close + 1, ":") && !has_no_result(tokens, found->open))
        found->result = found->close->end;
    return true;
}

static bool is_rest(const wk_signature *signature, uint32_t index) {
    return signature->function->parameters[index].kind == WK_PARAMETER_VARIADIC;
}

static bool is_async(const wk_signature *signature) {
    return signature->function->kind == WK_FUNCTION_COROUTINE;
}

static void add_hint(GArray *insertions, uint32_t offset, wk_slot_types slot, const char *wrapper) {
    g_autoptr(GString) text = g_string_new(NULL);
    js_append_union(text, wrapper, slot, *wrapper ? ">" : "");
    if (offset && text->len)
        wk_insert(insertions, offset, ": %s", text->str);
}

void js_add_hints(const void *tokens, const wk_signature *signature, GArray *insertions) {
    header found;
    if (!find_header(tokens, signature, &found))
        return;
    for (uint32_t i = 0; i < signature->function->parameter_count; i++)
        add_hint(insertions, found.parameters[i], signature->parameters[i],
                 is_rest(signature, i) ? "Array<" : "");
    add_hint(insertions, found.result, signature->returns, is_async(signature) ? "Promise<" : "");
}

static int count_type_parameters(const token *each) {
    int count = is(each, "<");
    for (int depth = 0; count && each->text && count < MOST_TYPE_PARAMETERS;
         each = close_of(each) + 1) {
        depth += is(each, "<") - is(each, ">");
        if (!depth)
            break;
        count += depth == 1 && is(each, ",") && !is(each + 1, ">");
    }
    return count;
}

static void add_class(GHashTable *classes, const token *name, int type_parameters) {
    g_hash_table_insert(classes, g_strndup(name->text, name->length),
                        GINT_TO_POINTER(type_parameters + 1));
}

/* Returns the last token of what an import binds. */
static const token *read_import(GHashTable *classes, const token *each) {
    for (; each[1].text && !strchr("'\"`(;=.", *each[1].text); each++)
        if (!is(each + 2, "as") && !(is(each, "as") && is(each - 1, "*")))
            add_class(classes, each + 1, 0);
    return each;
}

/* From each name that the top level declares or imports, to its type parameters plus one. */
static GHashTable *find_classes(const GArray *tokens) {
    GHashTable *classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(GLOBAL_GENERICS); i++)
        g_hash_table_insert(classes, g_strdup(GLOBAL_GENERICS[i].name),
                            GINT_TO_POINTER(GLOBAL_GENERICS[i].parameters + 1));
    for (const token *each = (const token *)tokens->data; each && each->text;
         each = close_of(each) + 1) {
        if (is(each, "import"))
            each = read_import(classes, each);
        else if (is(each, "class") && each[1].text)
            add_class(classes, each + 1, count_type_parameters(each + 2));
    }
    return classes;
}

/* Rewrites a union as a hint shows it. NULL unless every name in it is a type in this file. */
static char *checked_union(GHashTable *classes, wk_slot_types slot) {
    g_autoptr(GString) shown = g_string_new(NULL), text = g_string_new(NULL);
    js_append_union(shown, "", slot, "");
    int depth = 0;
    for (const char *at = shown->str; *at;) {
        g_autofree char *word = g_strndup(at, strcspn(at, "<> |"));
        at += strlen(word);
        int known = GPOINTER_TO_INT(g_hash_table_lookup(classes, word));
        if (!known && !g_regex_match_simple(GLOBAL_TYPES, word, G_REGEX_DOLLAR_ENDONLY, 0))
            return NULL;
        g_string_append(text, word);
        if (*at == '<' && g_str_equal(word, "Array")) {
            g_string_append_c(text, *at++);
            depth++;
            continue;
        }
        for (int i = 1; i < known; i++)
            g_string_append_printf(text, "%sany%s", i == 1 ? "<" : ", ", i + 1 == known ? ">" : "");
        for (; *at == '>' && depth; depth--)
            g_string_append_c(text, *at++);
        if (*at && !g_str_has_prefix(at, " | "))
            return NULL;
        g_string_append(text, *at ? " | " : "");
        at += *at ? strlen(" | ") : 0;
    }
    return text->len && !depth ? g_string_free(g_steal_pointer(&text), false) : NULL;
}

static void annotate_function(GHashTable *classes, const wk_signature *signature,
                              const header *found, GArray *insertions) {
    guint first = insertions->len;
    /* TypeScript takes the type of a parameter's default, which may not have been seen. */
    for (uint32_t i = 0; i < signature->function->parameter_count; i++) {
        g_autofree char *type = checked_union(classes, signature->parameters[i]);
        if (type && found->parameters[i] && !found->has_default[i])
            wk_insert(insertions, found->parameters[i],
                      is_rest(signature, i) ? ": Array<%s>" : ": %s", type);
    }
    g_autofree char *result = checked_union(classes, signature->returns);
    bool has_result = result && found->result &&
                      (is_async(signature) || signature->function->kind == WK_FUNCTION_PLAIN);
    if (found->open == found->close && (has_result || insertions->len > first)) {
        const token *name = found->open;
        wk_insert(insertions, name->end - wk_utf16_units(name->text, name->text + name->length),
                  "(");
        wk_insert(insertions, found->close->end, ")");
    }
    if (has_result)
        wk_insert(insertions, found->result, is_async(signature) ? ": Promise<%s>" : ": %s",
                  g_str_equal(result, "undefined") ? "void" : result);
}

/* Whether the same name is declared just before. An implementation must accept all that its
 * overloads do, which is more than may have been seen. */
static bool follows_overload(const GArray *tokens, const token *name) {
    const token *first = (const token *)tokens->data;
    if (name == first || is(name - 1, "get") || is(name - 1, "set"))
        return false;
    g_autofree char *text = g_strndup(name->text, name->length);
    int depth = 0;
    for (const token *each = name - 1;
         each > first && depth >= 0 && name - each < MOST_HEADER_TOKENS; each--) {
        depth += is_one_of(each, ")]}") - is_one_of(each, "([{");
        if (!depth && is(each, text) && is_one_of(each + 1, "(<") && !is_one_of(each - 1, ".=") &&
            is(each - 1, "function") == is(name - 1, "function"))
            return true;
    }
    return false;
}

void js_annotate(const void *tokens, const char *path, const GArray *signatures,
                 GArray *insertions) {
    if (!g_regex_match_simple("\\.(ts|tsx|mts|cts)$", path, G_REGEX_RAW, 0))
        return;
    g_autoptr(GHashTable) classes = find_classes(tokens);
    for (guint i = 0; i < signatures->len; i++) {
        const wk_signature *signature = &g_array_index(signatures, wk_signature, i);
        header found;
        if (!find_header(tokens, signature, &found))
            continue;
        /* A callback has its types from where it is passed, as a function in a typed variable has
         * from that, and narrower ones would not fit. */
        const token *name = js_name_before(tokens, found.open, signature->frame->name);
        if (name && !follows_overload(tokens, name))
            annotate_function(classes, signature, &found, insertions);
    }
}
