/* Finds a recorded function in source text, which may have been edited since it was compiled. */
#pragma once

#include "tokens.h"
#include "wick/language.h"

/* The decorators that change how a function is used, known by the last part of their names. */
typedef enum {
    PY_STATIC_METHOD = 1 << 0,
    PY_CLASS_METHOD = 1 << 1,
    PY_PROPERTY = 1 << 2,
    PY_CACHED_PROPERTY = 1 << 3,
    PY_SETTER = 1 << 4,
    PY_DELETER = 1 << 5,
    PY_CONTEXT_MANAGER = 1 << 6,
    PY_CACHE = 1 << 7,
    PY_UNKNOWN_DECORATOR = 1 << 8,
} py_decorator;

typedef struct {
    wk_function_offsets offsets;
    const py_token *name, *closer; /* of a def and its parameter list; NULL for a lambda */
    const py_token *parameters[WK_MAX_PARAMETERS]; /* their names */
    bool has_default[WK_MAX_PARAMETERS];
    const char *default_types[WK_MAX_PARAMETERS]; /* as recorded; NULL unless it is a literal */
    unsigned decorators;                          /* py_decorator bits */
    bool has_setter;                              /* for a property */
} py_declaration;

/* Succeeds if exactly one def or lambda has the function's line, name, scope and parameters, and
 * reaches its last line. */
bool py_find_declaration(const GArray *tokens, const wk_signature *signature,
                         py_declaration *declaration, GError **error);

/* The member find_name of a language. */
wk_place_verdict py_find_name(const void *tokens, const wk_frame *frame, uint32_t *line);
