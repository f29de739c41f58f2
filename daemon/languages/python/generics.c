/* Reads type variables, and the type parameters of classes. */
#include <string.h>

#include "outline.h"

char py_read_type_variable(const py_token *value) {
    while (value->length && py_token_is(value + 1, ".") && value[2].length)
        value += 2;
    if (py_token_is(value, "ParamSpec") || py_token_is(value, "TypeVarTuple"))
        return PY_IRREGULAR;
    if (!py_token_is(value, "TypeVar"))
        return 0;
    char variance = PY_INVARIANT;
    for (const py_token *token = value + 1; !token->starts_line; token++) {
        if (py_token_is(token, "default"))
            return PY_IRREGULAR;
        if (py_token_is(token, "True") && py_token_is(token - 2, "covariant"))
            variance = PY_COVARIANT;
        if (py_token_is(token, "True") && py_token_is(token - 2, "contravariant"))
            variance = PY_CONTRAVARIANT;
    }
    return variance;
}

/* class Box[T]. A checker infers the variance, and finds that of an unused parameter covariant. */
static void read_declared(GString *parameters, const py_token *token) {
    for (; token->depth && !token->starts_line; token++) {
        if (token->depth > 1)
            continue;
        if (py_token_is(token, "*") || py_token_is(token, "="))
            g_string_append_c(parameters, PY_IRREGULAR);
        else if (py_token_is(token - 1, "[") || py_token_is(token - 1, ","))
            g_string_append_c(parameters, PY_COVARIANT);
    }
}

/* What another module defines shows only in its name, or in being an argument of Generic. */
static char variance_of(const py_outline *outline, const char *name, bool is_listed) {
    const py_binding *binding = g_hash_table_lookup(outline->by_name, name);
    if (binding && (binding->variance || binding->is_defined))
        return binding->variance;
    if (g_regex_match_simple("^_?(P|Ts)$", name, 0, 0))
        return PY_IRREGULAR;
    if (g_str_has_suffix(name, "_co"))
        return PY_COVARIANT;
    if (g_str_has_suffix(name, "_contra"))
        return PY_CONTRAVARIANT;
    return is_listed || g_regex_match_simple("^_?([A-Z]T?\\d?|T[A-Z][a-z]\\w*|\\w*[a-z_]T|AnyStr)$",
                                             name, 0, 0)
               ? PY_INVARIANT
               : 0;
}

/* The variables among the bases' subscripts. Generic[...] or Protocol[...] lists all, in order. */
static void read_inherited(GString *parameters, const py_outline *outline, const py_token *token) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool is_listed = false;
    for (; token->depth && !token->starts_line && !(is_listed && token->depth == 1); token++) {
        if (token->depth == 1 && py_token_is(token, "[") &&
            (py_token_is(token - 1, "Generic") || py_token_is(token - 1, "Protocol"))) {
            is_listed = true;
            g_string_truncate(parameters, 0);
            g_hash_table_remove_all(seen);
        }
        if (token->depth == 1 ||
            !(py_token_is(token + 1, ",") || py_token_is(token + 1, "]") ||
              py_token_is(token + 1, "|")) ||
            strchr("[]()", *token->text))
            continue;
        char *name = g_strndup(token->text, token->length);
        char variance = variance_of(outline, name, is_listed);
        if (g_hash_table_add(seen, name) && variance)
            g_string_append_c(parameters, variance);
    }
}

char *py_read_type_parameters(const py_outline *outline, const py_token *name) {
    GString *parameters = g_string_new(NULL);
    if (py_token_is(name + 1, "["))
        read_declared(parameters, name + 2);
    else if (py_token_is(name + 1, "("))
        read_inherited(parameters, outline, name + 2);
    return g_string_free(parameters, false);
}
