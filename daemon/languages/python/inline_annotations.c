/* Python evaluates an annotation when it defines the function, so a wrong one breaks the program.
 * One is therefore quoted unless every version could evaluate it at that point. */
#include "inline_annotations.h"

#include <string.h>

#include "annotations.h"
#include "imports.h"

typedef struct {
    const GArray *tokens;
    const char *module; /* as recorded */
    char *stem;         /* of the file's name */
    py_outline *outline;
    GHashTable *members;
    GHashTable *ready; /* name -> the token from which it is sure to be bound */
    py_annotator *annotator;
    py_imports *imports;
    bool is_lazy; /* it imports annotations from __future__ */
    GArray *insertions;
} writer;

static const py_token *token_at(const GArray *tokens, uint32_t index) {
    return &g_array_index(tokens, py_token, index);
}

bool py_lacks_annotation(const GArray *tokens, const py_declaration *declaration,
                         const wk_function *function, uint32_t index) {
    uint32_t scope = declaration->name->scope;
    bool is_receiver = index == 0 && function->parameters->kind <= WK_PARAMETER_ORDINARY && scope &&
                       py_token_is(token_at(tokens, scope - 1), "class") &&
                       !(declaration->decorators & PY_STATIC_METHOD);
    return !is_receiver && !py_token_is(declaration->parameters[index] + 1, ":");
}

static bool is_own_module(const writer *self, const char *module) {
    return g_str_equal(module, self->module) ||
           (py_is_script(self->module) &&
            (py_is_script(module) || g_str_equal(module, self->stem)));
}

static const char *find_class(const char *module, char *const *path, void *data) {
    const writer *self = data;
    const py_binding *binding = g_hash_table_lookup(self->outline->by_name, *path);
    /* A method of the same name would hide it, and a module must not import itself. */
    if (!binding || g_hash_table_contains(self->members, *path))
        return NULL;
    g_autofree char *package = binding->origin ? g_strconcat(binding->origin, ".", NULL) : NULL;
    bool is_reexported = package && !binding->is_defined && g_str_has_prefix(module, package);
    return is_reexported || is_own_module(self, module) ? self->module : NULL;
}

static void add_name(GHashTable *names, const py_token *token, const void *value) {
    char *name = g_strndup(token->text, token->length);
    if (g_hash_table_contains(names, name))
        g_free(name);
    else
        g_hash_table_insert(names, name, (void *)value);
}

/* An annotation sees the names of the class or functions around its def. */
static void find_members(writer *self, const GArray *signatures) {
    g_autoptr(GHashTable) scopes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < signatures->len; i++) {
        py_declaration found;
        if (py_find_declaration(self->tokens, &g_array_index(signatures, wk_signature, i), &found,
                                NULL) &&
            found.name)
            for (uint32_t scope = found.name->scope;
                 scope && g_hash_table_add(scopes, GUINT_TO_POINTER(scope));)
                scope = token_at(self->tokens, scope)->scope;
    }
    for (const py_token *token = token_at(self->tokens, 0); token->length; token++) {
        if (!g_hash_table_contains(scopes, GUINT_TO_POINTER(token->scope)))
            continue;
        const py_token *owner = token_at(self->tokens, token->scope);
        bool is_parameter = token->depth == 1 && token->indentation == owner->indentation &&
                            py_token_is(owner - 1, "def") && strchr("(,*", *token[-1].text);
        if (is_parameter || py_token_is(token - 1, "def") || py_token_is(token - 1, "class") ||
            py_token_is(token - 1, "as") || py_token_is(token - 1, "for") ||
            (token->starts_line && token[1].length && strchr("=:,", *token[1].text)))
            add_name(self->members, token, NULL);
    }
}

/* Classes and imports at the top level, outside any `if` or `try`. */
static void find_ready_names(writer *self) {
    for (const py_token *first = token_at(self->tokens, 0), *end; first->length; first = end) {
        for (end = first + 1; !end->starts_line || end->indentation;)
            end++;
        if (py_token_is(first, "class"))
            add_name(self->ready, first + 1, end);
        if (!py_token_is(first, "from"))
            continue;
        for (const py_token *token = first + 2; token < end; token++) {
            add_name(self->ready, token, end);
            self->is_lazy |=
                py_token_is(first + 1, "__future__") && py_token_is(token, "annotations");
        }
    }
}

static bool is_ready(const writer *self, const char *spelling, const py_token *def) {
    const py_token *from = g_hash_table_lookup(self->ready, spelling);
    return from && from <= def;
}

/* Sees to the import of a name, and returns whether it has a value when the def runs. */
static bool provide(writer *self, const char *spelling, const py_token *def) {
    const char *meaning = py_annotator_meaning(self->annotator, spelling);
    if (!meaning)
        return true;
    const char *name = strchr(meaning, ' ') + 1;
    g_autofree char *module = g_strndup(meaning, (size_t)(name - 1 - meaning));
    if (g_hash_table_contains(self->outline->by_name, spelling))
        return is_ready(self, spelling, def);
    if (g_str_equal(module, "builtins") && g_str_equal(name, spelling))
        return true;
    return py_imports_add(self->imports, module, name, spelling) &&
           !self->outline->star_imports->len;
}

static bool names_own_module_from_outside(const writer *self, const char *spelling) {
    const char *meaning = py_annotator_meaning(self->annotator, spelling);
    g_autofree char *module = meaning ? g_strndup(meaning, strcspn(meaning, " ")) : NULL;
    return module && is_own_module(self, module) &&
           !g_hash_table_contains(self->outline->by_name, spelling);
}

/* Takes `annotation`. Returns false if it wrote nothing. */
static bool write_annotation(writer *self, const py_token *after, const char *prefix,
                             char *annotation, const py_token *def) {
    g_autofree char *text = annotation;
    if (g_str_equal(text, py_annotator_name(self->annotator, "typing", "Any")))
        return false;
    g_auto(GStrv) words = g_strsplit_set(text, "[], |", -1);
    for (char **word = words; *word; word++) {
        (*word)[strcspn(*word, ".")] = '\0';
        if (names_own_module_from_outside(self, *word))
            return false;
    }
    bool can_run = !strchr(text, '|'); /* which takes 3.10 */
    for (char **word = words; *word; word++)
        can_run &= provide(self, *word, def);
    const char *quote = can_run || self->is_lazy ? "" : "\"";
    wk_insert(self->insertions, after->end, "%s%s%s%s", prefix, quote, text, quote);
    return true;
}

static char *annotate_result(const writer *self, const wk_signature *signature, const char *name) {
    py_annotator *names = self->annotator;
    if (g_str_equal(name, "__init__"))
        return g_strdup("None");
    g_autofree char *returns = py_annotate(names, &signature->returns, 1, NULL);
    g_autofree char *yields = py_annotate(names, &signature->yields, 1, NULL);
    const char *sent = py_annotator_name(names, "typing", "Any");
    switch (signature->function->kind) {
    case WK_FUNCTION_GENERATOR:
        return g_strdup_printf("%s[%s, %s, %s]",
                               py_annotator_name(names, "collections.abc", "Generator"), yields,
                               sent, returns);
    case WK_FUNCTION_ASYNC_GENERATOR:
        return g_strdup_printf("%s[%s, %s]",
                               py_annotator_name(names, "collections.abc", "AsyncGenerator"),
                               yields, sent);
    default:
        return g_steal_pointer(&returns);
    }
}

/* Comments lie between tokens. A checker rejects a def that has both kinds of annotation. */
static bool has_type_comment(const py_declaration *found) {
    for (const py_token *token = found->name; token->length && !token->starts_line; token++) {
        g_autofree char *gap = g_strndup(token->text + token->length,
                                         (size_t)(token[1].text - token->text) - token->length);
        if (strchr(gap, '#') && g_regex_match_simple("#\\s*type:\\s*+(?!ignore)", gap, 0, 0))
            return true;
    }
    return false;
}

/* Whether the def before this one has its name and is an overload. The implementation must accept
 * all that its overloads do, which is more than may have been seen. */
static bool follows_overload(const writer *self, const py_token *name) {
    const py_token *first = token_at(self->tokens, 0);
    bool has_passed_def = false;
    for (const py_token *token = name - 1; token-- > first;) {
        if (token->indentation > name->indentation)
            continue;
        if (py_token_is(token, "def")) {
            if (has_passed_def || token[1].length != name->length ||
                memcmp(token[1].text, name->text, name->length) != 0)
                return false;
            has_passed_def = true;
        } else if (has_passed_def && py_token_is(token, "overload") && token[1].starts_line) {
            return true;
        }
    }
    return false;
}

/* `a=1` becomes `a: int = 1`. */
static void space_out_default(const writer *self, const py_token *name) {
    const py_token *sign = name + 1;
    if (name->text + name->length == sign->text)
        wk_insert(self->insertions, name->end, " ");
    if (sign->text + 1 == sign[1].text)
        wk_insert(self->insertions, sign->end, " ");
}

static void annotate_def(writer *self, const wk_signature *signature) {
    py_declaration found;
    if (!py_find_declaration(self->tokens, signature, &found, NULL) || !found.name ||
        has_type_comment(&found) || follows_overload(self, found.name))
        return;
    g_autofree char *name = g_strndup(found.name->text, found.name->length);
    if (py_has_fixed_signature(name))
        return;
    for (uint32_t i = 0; i < signature->function->parameter_count; i++)
        if (py_lacks_annotation(self->tokens, &found, signature->function, i) &&
            write_annotation(
                self, found.parameters[i], ": ",
                py_annotate(self->annotator, &signature->parameters[i], 1, found.default_types[i]),
                found.name) &&
            found.has_default[i])
            space_out_default(self, found.parameters[i]);
    if (py_token_is(found.closer + 1, ":"))
        write_annotation(self, found.closer, " -> ", annotate_result(self, signature, name),
                         found.name);
}

static GHashTable *names_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void py_annotate_source(const void *tokens, const char *path, const GArray *signatures,
                        GArray *insertions) {
    if (!signatures->len)
        return;
    const char *module = g_array_index(signatures, wk_signature, 0).function->module;
    const char *dot = strrchr(module, '.');
    g_autofree char *stem = g_path_get_basename(path);
    stem[strcspn(stem, ".")] = '\0';
    g_autofree char *package = g_str_equal(stem, "__init__")
                                   ? g_strdup(module)
                                   : g_strndup(module, dot ? (size_t)(dot - module) : 0);
    g_autoptr(GHashTable) globals = names_new(), members = names_new(), ready = names_new();
    writer self = {.tokens = tokens,
                   .module = module,
                   .stem = stem,
                   .outline = py_read_outline(tokens, package),
                   .members = members,
                   .ready = ready,
                   .imports = py_imports_new(),
                   .insertions = insertions};
    find_members(&self, signatures);
    find_ready_names(&self);
    self.annotator = py_annotator_new(module, globals, members, self.outline, find_class, &self);
    for (guint i = 0; i < signatures->len; i++)
        annotate_def(&self, &g_array_index(signatures, wk_signature, i));
    py_imports_write(self.imports, tokens, insertions);
    py_imports_free(self.imports);
    py_annotator_free(self.annotator);
    py_outline_free(self.outline);
}
