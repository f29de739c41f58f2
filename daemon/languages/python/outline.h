/* The names that a module's source binds, whether or not anything was called. */
#pragma once

#include "tokens.h"

typedef struct {
    char *name;            /* an identifier; dotted for a class inside a class */
    bool is_defined;       /* by def or class */
    bool is_assigned;      /* in any other way */
    char *origin;          /* the module from which it is imported under this name, or NULL */
    char variance;         /* for a type variable, as in type_parameters; otherwise 0 */
    char *type_parameters; /* for a class, one of py_variance each */
} py_binding;

typedef enum {
    PY_INVARIANT = '=',
    PY_COVARIANT = '+',
    PY_CONTRAVARIANT = '-',
    PY_IRREGULAR = '?', /* a ParamSpec, a TypeVarTuple, or one with a default */
} py_variance;

typedef struct {
    GPtrArray *bindings; /* py_binding, in the source's order */
    GHashTable *by_name;
    GPtrArray *star_imports; /* modules */
    GPtrArray *exports;      /* the identifiers that __all__ is seen to get */
    bool has_all_exports;    /* there is an __all__, and it gets nothing else */
} py_outline;

/* `package` is what a leading dot in an import stands for. */
py_outline *py_read_outline(const GArray *tokens, const char *package);
void py_outline_free(py_outline *outline);

/* What type parameters the class with this name token has, for the caller to free. */
char *py_read_type_parameters(const py_outline *outline, const py_token *name);

/* The variance of the type variable that an expression creates, or 0 if it creates none. */
char py_read_type_variable(const py_token *value);
