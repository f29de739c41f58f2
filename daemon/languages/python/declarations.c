#include "declarations.h"

#include <string.h>

enum {
    MAX_LAMBDAS_PER_LINE = 64
};

static const struct {
    const char *name;
    unsigned bit; /* 0 for one that returns the function as it is */
} DECORATORS[] = {
    {"staticmethod", PY_STATIC_METHOD},
    {"classmethod", PY_CLASS_METHOD},
    {"property", PY_PROPERTY},
    {"cached_property", PY_CACHED_PROPERTY},
    {"setter", PY_SETTER},
    {"deleter", PY_DELETER},
    {"contextmanager", PY_CONTEXT_MANAGER},
    {"asynccontextmanager", PY_CONTEXT_MANAGER},
    {"lru_cache", PY_CACHE},
    {"cache", PY_CACHE},
    {"abstractmethod", 0},
    {"final", 0},
    {"override", 0},
    {"no_type_check", 0},
};

/* The compiler normalises names, and in a class it turns __x into _Class__x. */
static bool spells(const py_token *token, const char *compiled) {
    g_autofree char *name = g_utf8_normalize(token->text, token->length, G_NORMALIZE_NFKC);
    return name &&
           (g_str_equal(name, compiled) || (g_str_has_prefix(name, "__") && compiled[0] == '_' &&
                                            g_str_has_suffix(compiled, name)));
}

static const py_token *first_from_line(const GArray *tokens, uint32_t line) {
    guint low = 0, high = tokens->len - 1;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(tokens, py_token, middle).line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return &g_array_index(tokens, py_token, low);
}

static bool is_assignment(const py_token *token) {
    bool ends_comparison =
        token[-1].text + 1 == token->text && strchr("=!<>", token[-1].text[0]) != NULL;
    return py_token_is(token, "=") && !ends_comparison && token->text[1] != '=';
}

static bool ends_expression(const py_token *token) {
    static const char *const ENDINGS[] = {",", ":", ";", "for", "async", "as", "from"};
    for (size_t i = 0; i < G_N_ELEMENTS(ENDINGS); i++)
        if (py_token_is(token, ENDINGS[i]))
            return true;
    return is_assignment(token);
}

/* Returns the token after the expression. A lambda's parameter list has commas and a colon that
 * end nothing, and no brackets around them. */
static const py_token *skip_expression(const py_token *token, uint32_t depth) {
    for (uint32_t open_lambdas = 0; !token->starts_line && token->depth >= depth; token++) {
        if (token->depth > depth)
            continue;
        if (py_token_is(token, "lambda"))
            open_lambdas++;
        else if (open_lambdas)
            open_lambdas -= py_token_is(token, ":");
        else if (ends_expression(token))
            break;
    }
    return token;
}

static const char *type_of_default(const py_token *token, const py_token *end) {
    static const struct {
        const char *pattern, *type;
    } LITERALS[] = {
        {"^None$", "None"},
        {"^(True|False)$", "bool"},
        {"^[-+]?([\\d_]+|0[xob][\\da-f_]+)$", "int"},
        {"^[-+]?\\.?\\d[\\d_.]*(e[-+]?\\d+)?$", "float"},
        {"^[ru]?('[^']*'|\"[^\"]*\")$", "str"},
        {"^r?br?('[^']*'|\"[^\"]*\")$", "bytes"},
        {"^\\(\\)$", "tuple[()]"},
        {"^\\[]$", "list[Never]"},
        {"^{}$", "dict[Never, Never]"},
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (; token < end; token++)
        g_string_append_len(text, token->text, token->length);
    for (size_t i = 0; i < G_N_ELEMENTS(LITERALS); i++)
        if (g_regex_match_simple(LITERALS[i].pattern, text->str, 0, 0))
            return LITERALS[i].type;
    return NULL;
}

static bool has_kind(const wk_parameter *parameter, int stars, bool after_star) {
    if (stars)
        return parameter->kind ==
               (stars == 1 ? WK_PARAMETER_VARIADIC : WK_PARAMETER_VARIADIC_KEYWORD);
    return after_star ? parameter->kind == WK_PARAMETER_KEYWORD_ONLY
                      : parameter->kind <= WK_PARAMETER_ORDINARY;
}

/* Returns the `closer` that ends the list, or NULL if these are not the function's parameters. */
static const py_token *match_parameters(const py_token *token, uint32_t depth, const char *closer,
                                        const wk_function *function, py_declaration *found) {
    uint32_t count = 0;
    for (bool after_star = false; !py_token_is(token, closer); token += py_token_is(token, ",")) {
        int stars = 0;
        for (; py_token_is(token, "*"); token++)
            stars++;
        after_star |= stars > 0;
        token += py_token_is(token, "/");
        if (py_token_is(token, ",") || py_token_is(token, closer))
            continue;
        if (token->starts_line || count == function->parameter_count ||
            !spells(token, function->parameters[count].name) ||
            !has_kind(&function->parameters[count], stars, after_star))
            return NULL;
        found->parameters[count] = token;
        found->offsets.parameter_ends[count] = token++->end;
        if (py_token_is(token, ":") && !py_token_is(token, closer))
            token = skip_expression(token + 1, depth);
        found->has_default[count] = py_token_is(token, "=");
        if (found->has_default[count]) {
            const py_token *value = token + 1;
            token = skip_expression(value, depth);
            found->default_types[count] = type_of_default(value, token);
        }
        count++;
    }
    return count == function->parameter_count ? token : NULL;
}

static bool end_before(const py_token *next, const wk_function *function, py_declaration *found) {
    const py_token *last = next - 1;
    found->offsets.end = last->end;
    uint32_t last_line = last->line;
    for (uint32_t i = 0; i < last->length; i++)
        last_line += last->text[i] == '\n' || (last->text[i] == '\r' && last->text[i + 1] != '\n');
    return function->last_line <= last_line;
}

static const py_token *read_decorators(const py_token *token, unsigned *decorators) {
    while (py_token_is(token, "@")) {
        token++;
        while (token->length && py_token_is(token + 1, ".") && token[2].length)
            token += 2;
        unsigned bit = PY_UNKNOWN_DECORATOR;
        for (size_t i = 0; i < G_N_ELEMENTS(DECORATORS); i++)
            if (py_token_is(token, DECORATORS[i].name))
                bit = DECORATORS[i].bit;
        *decorators |= bit;
        while (!token->starts_line)
            token++;
    }
    return token;
}

static bool has_qualified_name(const GArray *tokens, const py_token *name, const char *qualified) {
    g_auto(GStrv) parts = g_strsplit(qualified, ".", -1);
    for (guint i = g_strv_length(parts); i-- > 0;) {
        if (g_str_equal(parts[i], "<locals>"))
            continue;
        if (!name || !spells(name, parts[i]))
            return false;
        name = name->scope ? &g_array_index(tokens, py_token, name->scope) : NULL;
    }
    return true;
}

static bool has_setter(const py_token *name) {
    g_autofree char *text = g_strndup(name->text, name->length);
    for (const py_token *token = name; token->length && token->indentation >= name->indentation;
         token++)
        if (py_token_is(token, "@") && py_token_is(token + 1, text) &&
            py_token_is(token + 2, ".") && py_token_is(token + 3, "setter"))
            return true;
    return false;
}

static bool match_def(const GArray *tokens, const py_token *token, const wk_signature *signature,
                      py_declaration *found) {
    if (!token->starts_line || token->line != signature->frame->line)
        return false;
    token = read_decorators(token, &found->decorators);
    token += py_token_is(token, "async");
    if (!py_token_is(token, "def") ||
        !has_qualified_name(tokens, token + 1, signature->frame->name))
        return false;
    const py_token *name = ++token;
    while (!token->starts_line && (token->depth || !py_token_is(token, "(")))
        token++; /* past any type parameters */
    token =
        token->starts_line ? NULL : match_parameters(token + 1, 1, ")", signature->function, found);
    if (!token)
        return false;
    found->name = name;
    found->closer = token;
    while (!token->starts_line || token->indentation > name->indentation)
        token++;
    found->has_setter = found->decorators & PY_PROPERTY && has_setter(name);
    return end_before(token, signature->function, found);
}

static bool match_lambda(const py_token *lambda, const wk_function *function,
                         py_declaration *found) {
    const py_token *colon = match_parameters(lambda + 1, lambda->depth, ":", function, found);
    return colon && end_before(skip_expression(colon + 1, lambda->depth), function, found);
}

/* Counts those that fit. A line with too many counts as having several. */
static int match_lambdas(const py_token *token, const wk_signature *signature,
                         py_declaration *found) {
    int tried = 0, matches = 0;
    for (; token->length && token->line == signature->frame->line; token++) {
        if (!py_token_is(token, "lambda"))
            continue;
        if (++tried > MAX_LAMBDAS_PER_LINE)
            return tried;
        py_declaration candidate = {0};
        if (match_lambda(token, signature->function, &candidate)) {
            *found = candidate;
            matches++;
        }
    }
    return matches;
}

bool py_find_declaration(const GArray *tokens, const wk_signature *signature,
                         py_declaration *declaration, GError **error) {
    *declaration = (py_declaration){0};
    const py_token *first = first_from_line(tokens, signature->frame->line);
    int matches = g_str_has_suffix(signature->frame->name, "<lambda>")
                      ? match_lambdas(first, signature, declaration)
                      : match_def(tokens, first, signature, declaration);
    if (matches > 1)
        return wk_fail(error, WK_ERROR_UNSUPPORTED, "its line has several lambdas that look alike");
    return matches || wk_fail(error, WK_ERROR_NOT_FOUND,
                              "the file does not declare it at that line; it may have been edited");
}

wk_place_verdict py_find_name(const void *tokens, const wk_frame *frame, uint32_t *line) {
    if (g_str_has_suffix(frame->name, ">"))
        return WK_PLACE_UNNAMED;
    const py_token *token = first_from_line(tokens, frame->line);
    if (!token->starts_line || token->line != frame->line)
        return WK_PLACE_REFUTED;
    token = read_decorators(token, &(unsigned){0});
    token += py_token_is(token, "async");
    /* Other code with a name is generated, or evaluates annotations or a type alias. */
    if (!py_token_is(token, "def") && !py_token_is(token, "class"))
        return py_token_is(token, "type") || g_str_has_suffix(frame->name, "__") ? WK_PLACE_UNSURE
                                                                                 : WK_PLACE_REFUTED;
    if (!has_qualified_name(tokens, token + 1, frame->name))
        return WK_PLACE_UNSURE; /* a decorator may have renamed it */
    *line = token[1].line;
    /* The body of a class runs once, and is no function. */
    return py_token_is(token, "def") ? WK_PLACE_CONFIRMED : WK_PLACE_UNNAMED;
}
