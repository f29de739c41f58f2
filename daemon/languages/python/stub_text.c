/* A stub may say less than the code allows, but must not reject what the code allows. So what was
 * not seen is Any: a class's bases, attributes and other methods through a base of Any, and
 * whatever a decorator of unknown effect returns. */
#include "stub_text.h"

#include <string.h>

#include "python.h"

enum {
    INDENT = 4
};

typedef struct {
    GString *text;
    py_annotator *annotator;
    int indent;
} stub_writer;

static const wk_signature *first_signature(const py_stub_function *def) {
    return def->signatures->pdata[0];
}

static char *annotate_slot(const stub_writer *self, const py_stub_function *def, int slot) {
    g_autofree wk_slot_types *slots = g_new(wk_slot_types, def->signatures->len);
    for (guint i = 0; i < def->signatures->len; i++) {
        const wk_signature *signature = def->signatures->pdata[i];
        if (slot >= 0)
            slots[i] = signature->parameters[slot];
        else
            slots[i] = slot == WK_SLOT_YIELD ? signature->yields : signature->returns;
    }
    return py_annotate(self->annotator, slots, def->signatures->len,
                       slot >= 0 ? def->declaration->default_types[slot] : NULL);
}

static char *annotate_result(const stub_writer *self, const py_stub_function *def) {
    wk_function_kind kind = first_signature(def)->function->kind;
    if (kind == WK_FUNCTION_PLAIN || kind == WK_FUNCTION_COROUTINE)
        return annotate_slot(self, def, WK_SLOT_RETURN);
    py_annotator *names = self->annotator;
    bool is_async = kind == WK_FUNCTION_ASYNC_GENERATOR;
    g_autofree char *yields = annotate_slot(self, def, WK_SLOT_YIELD);
    if (def->declaration->decorators & PY_CONTEXT_MANAGER) {
        const char *manager = is_async ? "AbstractAsyncContextManager" : "AbstractContextManager";
        return g_strdup_printf("%s[%s]", py_annotator_name(names, "contextlib", manager), yields);
    }
    const char *generator =
        py_annotator_name(names, "collections.abc", is_async ? "AsyncGenerator" : "Generator");
    const char *sent = py_annotator_name(names, "typing", "Any");
    if (is_async)
        return g_strdup_printf("%s[%s, %s]", generator, yields, sent);
    g_autofree char *returns = annotate_slot(self, def, WK_SLOT_RETURN);
    return g_strdup_printf("%s[%s, %s, %s]", generator, yields, sent, returns);
}

static bool takes_receiver(const py_stub_node *node, const py_stub_function *def) {
    return node->parent->is_class && !(def->declaration->decorators & PY_STATIC_METHOD);
}

static bool is_generic(const py_stub_node *node) {
    return node->is_class && node->type_parameters && *node->type_parameters;
}

/* No method mentions the type parameters, so a checker could not infer them from a call of the
 * class, and would demand an annotation. This type for the receiver of __init__ makes them Any. */
static char *annotate_instance(const stub_writer *self, const py_stub_node *class) {
    GString *text = g_string_new(NULL);
    const py_stub_node *outer = class;
    for (; outer->parent->is_class; outer = outer->parent)
        g_string_prepend_c(g_string_prepend(text, outer->name), '.');
    g_string_prepend(text, py_annotator_name(self->annotator, outer->parent->name, outer->name));
    for (const char *each = class->type_parameters; *each; each++)
        g_string_append_printf(text, "%s%s", each == class->type_parameters ? "[" : ", ",
                               py_annotator_name(self->annotator, "typing", "Any"));
    return g_string_free(g_string_append_c(text, ']'), false);
}

static void append_def(const stub_writer *self, const py_stub_node *node,
                       const py_stub_function *def) {
    const wk_function *function = first_signature(def)->function;
    g_auto(GStrv) suffixes = g_new0(char *, function->parameter_count + 1);
    for (uint32_t i = 0; i < function->parameter_count; i++) {
        wk_parameter_kind kind = function->parameters[i].kind;
        if (i == 0 && kind <= WK_PARAMETER_ORDINARY && takes_receiver(node, def)) {
            g_autofree char *instance =
                is_generic(node->parent) && g_str_equal(node->name, "__init__")
                    ? annotate_instance(self, node->parent)
                    : NULL;
            suffixes[i] = g_strconcat(def->declaration->has_default[i] && !instance ? "=..." : "",
                                      instance ? ": " : NULL, instance, NULL);
            continue;
        }
        g_autofree char *type = annotate_slot(self, def, (int)i);
        suffixes[i] =
            g_strconcat(": ", type, def->declaration->has_default[i] ? " = ..." : "", NULL);
    }
    bool returns_none = def == &node->setter || g_str_equal(node->name, "__init__");
    g_autofree char *result = returns_none ? g_strdup("None") : annotate_result(self, def);
    g_string_append_printf(self->text, "%*s%sdef %s", self->indent, "",
                           function->kind == WK_FUNCTION_COROUTINE ? "async " : "", node->name);
    py_append_parameters(self->text, function, suffixes);
    g_string_append_printf(self->text, " -> %s: ...\n", result);
}

static void append_decorator(const stub_writer *self, const char *module, const char *name) {
    g_string_append_printf(self->text, "%*s@%s\n", self->indent, "",
                           py_annotator_name(self->annotator, module, name));
}

static void append_setter(const stub_writer *self, const py_stub_node *node) {
    g_string_append_printf(self->text, "%*s@%s.setter\n", self->indent, "", node->name);
    if (node->setter.signatures)
        append_def(self, node, &node->setter);
    else
        g_string_append_printf(self->text, "%*sdef %s(self, value: %s) -> None: ...\n",
                               self->indent, "", node->name,
                               py_annotator_name(self->annotator, "typing", "Any"));
}

/* An unknown decorator may change the parameters and add attributes, so it gives Any. */
static void append_wrapper(const stub_writer *self, unsigned decorators) {
    if (decorators & PY_UNKNOWN_DECORATOR) {
        const char *anything = py_annotator_name(self->annotator, "typing", "Any");
        g_autofree char *text =
            g_strdup_printf("def ?(function: %s) -> %s: ...", anything, anything);
        g_string_append_printf(self->text, "%*s@%s\n", self->indent, "",
                               py_annotator_helper(self->annotator, "_decorated", text));
    } else if (decorators & PY_CACHE) {
        append_decorator(self, "functools", "cache");
    }
}

static void append_function(const stub_writer *self, const py_stub_node *node) {
    const py_declaration *declaration = node->function.declaration;
    unsigned decorators = node->parent->is_class ? declaration->decorators : 0;
    if (decorators & PY_STATIC_METHOD)
        append_decorator(self, "builtins", "staticmethod");
    else if (decorators & PY_CLASS_METHOD)
        append_decorator(self, "builtins", "classmethod");
    else if (decorators & PY_CACHED_PROPERTY)
        append_decorator(self, "functools", "cached_property");
    else if (decorators & PY_PROPERTY)
        append_decorator(self, "builtins", "property");
    if (!(decorators & (PY_PROPERTY | PY_CACHED_PROPERTY)) && !g_str_has_suffix(node->name, "__"))
        append_wrapper(self, declaration->decorators);
    append_def(self, node, &node->function);
    if ((decorators & (PY_PROPERTY | PY_CACHED_PROPERTY)) == PY_PROPERTY && declaration->has_setter)
        append_setter(self, node);
}

static bool is_declarable(const py_stub_node *node) {
    if (!node->function.signatures || node->is_ambiguous || py_has_fixed_signature(node->name))
        return false;
    const wk_function *function = first_signature(&node->function)->function;
    unsigned decorators = node->function.declaration->decorators;
    if (decorators & (PY_PROPERTY | PY_CACHED_PROPERTY) &&
        (function->parameter_count != 1 || decorators & (PY_STATIC_METHOD | PY_CLASS_METHOD)))
        return false;
    return !takes_receiver(node, &node->function) ||
           (function->parameter_count && function->parameters->kind <= WK_PARAMETER_VARIADIC);
}

static bool has_body(const py_stub_node *class) {
    for (const py_stub_node *child = class->first_child; child; child = child->next_sibling)
        if (child->is_class || is_declarable(child))
            return true;
    return false;
}

bool py_is_declared(const py_stub_node *node) {
    return node->is_opaque || node->is_class || is_declarable(node);
}

static void append_type_parameters(const stub_writer *self, const py_stub_node *class) {
    py_annotator *names = self->annotator;
    int depth = self->indent / INDENT; /* an inner class may not reuse an outer one's variables */
    g_string_append_printf(self->text, ", %s", py_annotator_name(names, "typing", "Generic"));
    for (int i = 0; class->type_parameters[i]; i++) {
        const char *suffix = "", *option = "";
        if (class->type_parameters[i] == PY_COVARIANT) {
            suffix = "_co";
            option = ", covariant=True";
        } else if (class->type_parameters[i] == PY_CONTRAVARIANT) {
            suffix = "_contra";
            option = ", contravariant=True";
        }
        g_autofree char *name = g_strdup_printf("_T%d_%d%s", depth, i, suffix);
        g_autofree char *text = g_strdup_printf(
            "? = %s(\"?\"%s)", py_annotator_name(names, "typing", "TypeVar"), option);
        g_string_append_printf(self->text, "%s%s", i ? ", " : "[",
                               py_annotator_helper(names, name, text));
    }
    g_string_append_c(self->text, ']');
}

static void append_class(const stub_writer *self, const py_stub_node *class) {
    const char *anything = py_annotator_name(self->annotator, "typing", "Any");
    g_string_append_printf(self->text, "%*sclass %s(%s", self->indent, "", class->name, anything);
    if (!is_generic(class)) {
        g_string_append(self->text, has_body(class) ? "):\n" : "): ...\n");
        return;
    }
    append_type_parameters(self, class);
    g_string_append(self->text, "):\n");
    for (const py_stub_node *child = class->first_child; child; child = child->next_sibling)
        if (g_str_equal(child->name, "__init__") && py_is_declared(child))
            return;
    g_autofree char *instance = annotate_instance(self, class);
    g_string_append_printf(self->text,
                           "%*sdef __init__(self: %s, *args: %s, **kwargs: %s) -> None: ...\n",
                           self->indent + INDENT, "", instance, anything, anything);
}

uint32_t py_append_declarations(GString *text, const py_stub_node *module,
                                py_annotator *annotator) {
    stub_writer self = {text, annotator, 0};
    const char *anything = py_annotator_name(annotator, "typing", "Any");
    uint32_t functions = 0;
    bool after_class = true;
    for (const py_stub_node *node = module->first_child; node;) {
        if (!self.indent && py_is_declared(node)) {
            g_string_append(text, node->is_class || after_class ? "\n" : "");
            after_class = node->is_class;
        }
        if (node->is_opaque) {
            g_string_append_printf(text, "%*s%s: %s\n", self.indent, "", node->name, anything);
        } else if (node->is_class) {
            append_class(&self, node);
        } else if (is_declarable(node)) {
            append_function(&self, node);
            functions++;
        }
        if (node->first_child && !node->is_opaque) {
            node = node->first_child;
            self.indent += INDENT;
            continue;
        }
        for (; !node->next_sibling && node->parent != module; node = node->parent)
            self.indent -= INDENT;
        node = node->next_sibling;
    }
    return functions;
}
