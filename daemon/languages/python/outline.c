#include "outline.h"

#include <string.h>

#include "annotations.h"

typedef struct {
    py_outline *outline;
    const py_token *tokens;
    const char *package;
    bool has_computed_exports;
} reader;

static void free_binding(void *data) {
    py_binding *binding = data;
    g_free(binding->name);
    g_free(binding->origin);
    g_free(binding->type_parameters);
    g_free(binding);
}

void py_outline_free(py_outline *outline) {
    g_hash_table_unref(outline->by_name);
    g_ptr_array_unref(outline->bindings);
    g_ptr_array_unref(outline->star_imports);
    g_ptr_array_unref(outline->exports);
    g_free(outline);
}

/* Takes `name`, which may be NULL. Returns NULL unless it is a dotted name. */
static py_binding *bind_name(reader *self, char *name) {
    g_autofree char *owned = name;
    g_auto(GStrv) parts = owned ? py_split_name(owned, ".") : NULL;
    if (!parts)
        return NULL;
    py_binding *binding = g_hash_table_lookup(self->outline->by_name, owned);
    if (!binding) {
        binding = g_new0(py_binding, 1);
        binding->name = g_steal_pointer(&owned);
        g_ptr_array_add(self->outline->bindings, binding);
        g_hash_table_insert(self->outline->by_name, binding->name, binding);
    }
    return binding;
}

static char *text_of(const py_token *token) {
    return g_utf8_normalize(token->text, token->length, G_NORMALIZE_NFKC);
}

static py_binding *assign(reader *self, const py_token *token) {
    py_binding *binding = bind_name(self, text_of(token));
    if (binding)
        binding->is_assigned = true;
    return binding;
}

static bool ends_statement(const py_token *token) {
    return token->starts_line || py_token_is(token, ";");
}

/* NULL inside a function. */
static char *qualified_name(const reader *self, const py_token *name) {
    g_autoptr(GString) text = g_string_new_len(name->text, name->length);
    for (int depth = 0; name->scope; depth++) {
        name = &self->tokens[name->scope];
        if (!py_token_is(name - 1, "class") || depth == PY_MAX_NAME_PARTS)
            return NULL;
        g_string_prepend_len(g_string_prepend_c(text, '.'), name->text, name->length);
    }
    return g_utf8_normalize(text->str, -1, G_NORMALIZE_NFKC);
}

static void read_definition(reader *self, const py_token *keyword) {
    bool is_class = py_token_is(keyword, "class");
    const py_token *name = keyword + 1;
    py_binding *binding =
        is_class || !name->scope ? bind_name(self, qualified_name(self, name)) : NULL;
    if (!binding)
        return;
    binding->is_defined = true;
    if (is_class && !binding->type_parameters)
        binding->type_parameters = py_read_type_parameters(self->outline, name);
}

/* Reads up to the word `import`. Returns the absolute name, or NULL. */
static char *read_module(const reader *self, const py_token **at) {
    g_autoptr(GString) module = g_string_new(py_token_is(*at, ".") ? self->package : "");
    for (*at += py_token_is(*at, "."); py_token_is(*at, "."); ++*at) {
        const char *dot = strrchr(module->str, '.');
        g_string_truncate(module, dot ? (size_t)(dot - module->str) : 0);
    }
    if (module->len && !py_token_is(*at, "import"))
        g_string_append_c(module, '.');
    for (; !ends_statement(*at) && !py_token_is(*at, "import"); ++*at)
        g_string_append_len(module, (*at)->text, (*at)->length);
    g_auto(GStrv) parts = py_split_name(module->str, ".");
    return parts ? g_strdup(module->str) : NULL;
}

static void read_import(reader *self, const py_token *token) {
    g_autofree char *module = NULL;
    if (py_token_is(token, "from")) {
        token++;
        module = read_module(self, &token);
    }
    if (!py_token_is(token, "import"))
        return;
    if (module && py_token_is(token + 1, "*"))
        g_ptr_array_add(self->outline->star_imports, g_strdup(module));
    for (token++; !ends_statement(token); token++) {
        if (py_token_is(token - 1, "."))
            continue;
        const py_token *last = token;
        while (py_token_is(last + 1, ".") && last[2].length)
            last += 2;
        py_binding *binding = py_token_is(last + 1, "as") ? NULL : assign(self, token);
        if (binding && !binding->origin && !py_token_is(token - 1, "as"))
            binding->origin = g_strdup(module);
    }
}

/* `token` follows the word __all__. */
static void read_exports(reader *self, const py_token *token) {
    self->outline->has_all_exports = true;
    if (py_token_is(token, ":"))
        while (!ends_statement(token) && !py_token_is(token, "="))
            token++;
    else if (py_token_is(token, ".") &&
             (py_token_is(token + 1, "append") || py_token_is(token + 1, "extend")))
        token += 2;
    for (; !ends_statement(token); token++) {
        bool is_string = strchr("'\"", *token->text) && token->length > 2;
        g_autofree char *name = is_string ? g_strndup(token->text + 1, token->length - 2) : NULL;
        if (name && py_is_identifier(name))
            g_ptr_array_add(self->outline->exports, g_steal_pointer(&name));
        else if (!strchr("=+[](),", *token->text))
            self->has_computed_exports = true;
    }
}

/* The plain names in a list of targets, such as `a, (b, *c), d.e, f[g]`. */
static void assign_targets(reader *self, const py_token *first, const py_token *end) {
    for (const py_token *token = first; token < end; token++) {
        bool follows_value = token > first && !strchr(",([*", *token[-1].text);
        if (follows_value && strchr("([", *token->text)) {
            for (uint32_t depth = token->depth; token + 1 < end && token[1].depth > depth;)
                token++;
        } else if (!follows_value && (token + 1 == end || !strchr(".([", *token[1].text))) {
            assign(self, token);
        }
    }
}

static void read_assignment(reader *self, const py_token *first) {
    const py_token *start = first;
    for (const py_token *token = first + 1; !ends_statement(token); token++) {
        if (token->depth)
            continue;
        if (py_token_is(token, "lambda") || py_token_is(token, ":")) {
            if (start == first && py_token_is(token, ":"))
                assign_targets(self, start, token);
            return;
        }
        if (!py_token_is(token, "=") || token->text[1] == '=' || strchr("=!<>", *token[-1].text))
            continue;
        assign_targets(self, start, token);
        py_binding *binding = token == start + 1 ? assign(self, start) : NULL;
        if (binding)
            binding->variance = py_read_type_variable(token + 1);
        start = token + 1;
    }
}

static void read_statement(reader *self, const py_token *token) {
    if (py_token_is(token, "import") || py_token_is(token, "from")) {
        read_import(self, token);
    } else if (py_token_is(token, "__all__")) {
        read_exports(self, token + 1);
    } else if (py_token_is(token, "for")) {
        const py_token *end = token + 1;
        while (!ends_statement(end) && !py_token_is(end, "in"))
            end++;
        assign_targets(self, token + 1, end);
    } else if (!py_token_is(token, "type") || token[1].starts_line || !assign(self, token + 1)) {
        read_assignment(self, token);
    }
}

static bool opens_block(const py_token *token) {
    static const char *const KEYWORDS[] = {"if",   "elif", "else",   "for",    "while",
                                           "with", "try",  "except", "finally"};
    for (size_t i = 0; i < G_N_ELEMENTS(KEYWORDS); i++)
        if (py_token_is(token, KEYWORDS[i]))
            return true;
    return false;
}

static void read_tokens(reader *self) {
    bool in_header = false, starts = true;
    for (const py_token *token = self->tokens; token->length; token++) {
        starts |= token->starts_line;
        in_header &= !starts;
        if (py_token_is(token, "def") || py_token_is(token, "class")) {
            read_definition(self, token);
        } else if (starts && py_token_is(token, "global")) {
            for (const py_token *name = token + 1; !ends_statement(name); name++)
                assign(self, name);
        } else if (!token->scope && starts) {
            in_header = opens_block(token);
            if (!in_header || py_token_is(token, "for"))
                read_statement(self, token);
        } else if (!token->scope && in_header && py_token_is(token, "as")) {
            assign(self, token + 1);
        } else if (!token->scope && strncmp(token->text, ":=", 2) == 0) {
            assign(self, token - 1);
        }
        starts = py_token_is(token, ";") || (in_header && !token->depth && py_token_is(token, ":"));
    }
}

py_outline *py_read_outline(const GArray *tokens, const char *package) {
    py_outline *outline = g_new(py_outline, 1);
    *outline = (py_outline){.bindings = g_ptr_array_new_with_free_func(free_binding),
                            .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                            .star_imports = g_ptr_array_new_with_free_func(g_free),
                            .exports = g_ptr_array_new_with_free_func(g_free)};
    reader self = {outline, (const py_token *)tokens->data, package, false};
    read_tokens(&self);
    outline->has_all_exports &= !self.has_computed_exports;
    for (guint i = 0; i < outline->exports->len; i++)
        bind_name(&self, g_strdup(outline->exports->pdata[i]));
    return outline;
}
