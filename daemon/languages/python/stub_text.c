/* A stub may say less than the code allows, but must not reject what the code allows. So what was
 * not seen is Any: a module's other names through __getattr__, and a class's bases, attributes and
 * other methods through a base of Any. */
#include "stub_text.h"

#include <string.h>

#include "python.h"

enum {
    INDENT = 4
};

/* A checker holds these to the signatures of `object`, or to those of their plain operators. */
static const char FIXED_METHODS[] =
    "^__(eq|ne|hash|str|repr|format|[gs]etattr|delattr|getattribute|dir|sizeof|reduce|reduce_ex|"
    "getstate|new|init_subclass|subclasshook|class_getitem|class|doc|dict|module|annotations|"
    "slots|[ir](add|sub|mul|matmul|truediv|floordiv|mod|divmod|pow|lshift|rshift|and|xor|or))__$";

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
    return py_annotate(self->annotator, slots, def->signatures->len);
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

static void append_def(const stub_writer *self, const py_stub_node *node,
                       const py_stub_function *def) {
    const wk_function *function = first_signature(def)->function;
    g_auto(GStrv) suffixes = g_new0(char *, function->parameter_count + 1);
    for (uint32_t i = 0; i < function->parameter_count; i++) {
        wk_parameter_kind kind = function->parameters[i].kind;
        if (i == 0 && kind <= WK_PARAMETER_ORDINARY && takes_receiver(node, def)) {
            suffixes[i] = g_strdup(def->declaration->has_default[i] ? "=..." : "");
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
    append_def(self, node, &node->function);
    if (decorators == PY_PROPERTY && declaration->has_setter)
        append_setter(self, node);
}

static bool is_declarable(const py_stub_node *node) {
    if (!node->function.signatures || node->is_ambiguous ||
        (g_str_has_prefix(node->name, "__") &&
         g_regex_match_simple(FIXED_METHODS, node->name, 0, 0)))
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

uint32_t py_append_declarations(GString *text, const py_stub_node *module,
                                py_annotator *annotator) {
    stub_writer self = {text, annotator, 0};
    const char *anything = py_annotator_name(annotator, "typing", "Any");
    uint32_t functions = 0;
    bool after_class = true;
    for (const py_stub_node *node = module->first_child; node;) {
        if (!self.indent && (node->is_class || is_declarable(node))) {
            g_string_append(text, node->is_class || after_class ? "\n" : "");
            after_class = node->is_class;
        }
        if (node->is_class) {
            g_string_append_printf(text, "%*sclass %s(%s):%s\n", self.indent, "", node->name,
                                   anything, has_body(node) ? "" : " ...");
        } else if (is_declarable(node)) {
            append_function(&self, node);
            functions++;
        }
        if (node->first_child) {
            node = node->first_child;
            self.indent += INDENT;
            continue;
        }
        for (; !node->next_sibling && node->parent != module; node = node->parent)
            self.indent -= INDENT;
        node = node->next_sibling;
    }
    g_string_append_printf(text, "\ndef __getattr__(name: %s) -> %s: ...\n",
                           py_annotator_name(annotator, "builtins", "str"), anything);
    return functions;
}
