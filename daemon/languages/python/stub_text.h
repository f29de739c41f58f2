/* What one stub file declares, and its text. */
#pragma once

#include "annotations.h"
#include "declarations.h"

/* A def. One that ran both as a script and as a module has a signature for each. */
typedef struct {
    GPtrArray *signatures; /* wk_signature; NULL if there is no such def */
    py_declaration *declaration;
} py_stub_function;

/* A module, a class or a function. Every name in it is an identifier. */
typedef struct py_stub_node py_stub_node;
struct py_stub_node {
    char *name;
    py_stub_node *parent;
    py_stub_node *first_child, *last_child, *next_sibling;
    bool is_class;
    bool is_ambiguous; /* several defs have this name, and any of them may be the one in force */
    bool is_opaque;    /* a stub cannot describe it, so it is Any */
    const char *type_parameters; /* as in py_binding, or NULL */
    py_stub_function function, setter;
};

/* Appends the module's declarations, and returns how many functions they have. Annotating may add
 * classes to the tree. */
uint32_t py_append_declarations(GString *text, const py_stub_node *module, py_annotator *annotator);

/* Whether those declarations have the node's name. */
bool py_is_declared(const py_stub_node *node);
