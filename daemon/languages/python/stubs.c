/* Sorts signatures into .pyi files, one for each module and for each package above one. */
#include <string.h>

#include "python.h"
#include "stub_text.h"

/* What an incomplete stub needs under `mypy --strict`. A library's own stubs may declare as a
 * value what is a class when it runs. */
static const char CHECKER_SETTINGS[] =
    "# mypy: allow-subclassing-any, allow-any-generics, no-warn-unused-ignores\n"
    "# mypy: disable-error-code=valid-type\n";

typedef struct {
    py_stub_node root; /* its name is the module's */
    GHashTable *nodes; /* dotted name -> py_stub_node */
    GHashTable *globals, *members;
    bool is_package, is_script;
    char *source;        /* the recorded path */
    py_outline *outline; /* NULL without the source */
    char *path;          /* NULL if the file there is somebody else's */
} stub;

typedef struct {
    const wk_stub_options *options;
    GHashTable *stubs;    /* module -> stub */
    GHashTable *packages; /* directory -> the package of the modules in it */
    GPtrArray *scripts;   /* stub */
    const stub *current;
    const char *file; /* whose text and tokens these are */
    char *text;
    GArray *tokens;
    wk_stub_counts counts;
} stub_set;

static void clear_function(py_stub_function *def) {
    g_clear_pointer(&def->signatures, g_ptr_array_unref);
    g_free(def->declaration);
}

static void free_node(void *data) {
    py_stub_node *node = data;
    clear_function(&node->function);
    clear_function(&node->setter);
    g_free(node->name);
    g_free(node);
}

static void free_stub(void *data) {
    stub *file = data;
    g_hash_table_unref(file->globals);
    g_hash_table_unref(file->members);
    g_hash_table_unref(file->nodes);
    g_free(file->root.name);
    g_free(file->path);
    g_free(file->source);
    g_clear_pointer(&file->outline, py_outline_free);
    g_free(file);
}

static stub *stub_named(stub_set *set, const char *module) {
    stub *file = g_hash_table_lookup(set->stubs, module);
    if (file)
        return file;
    file = g_new(stub, 1);
    *file = (stub){.root.name = g_strdup(module),
                   .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_node),
                   .globals = g_hash_table_new(g_str_hash, g_str_equal),
                   .members = g_hash_table_new(g_str_hash, g_str_equal)};
    g_hash_table_insert(set->stubs, file->root.name, file);
    return file;
}

static py_stub_node *add_child(stub *file, py_stub_node *parent, const char *name) {
    py_stub_node *node = g_new(py_stub_node, 1);
    *node = (py_stub_node){.name = g_strdup(name), .parent = parent};
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = node;
    parent->last_child = node;
    g_hash_table_add(parent == &file->root ? file->globals : file->members, node->name);
    return node;
}

/* All of the path but its end are classes. */
static py_stub_node *node_at(stub *file, char *const *path) {
    py_stub_node *node = &file->root;
    g_autoptr(GString) key = g_string_new(NULL);
    for (; *path; path++) {
        py_stub_node *parent = node;
        g_string_append_printf(key, ".%s", *path);
        node = g_hash_table_lookup(file->nodes, key->str);
        if (!node) {
            node = add_child(file, parent, *path);
            g_hash_table_insert(file->nodes, g_strdup(key->str), node);
        }
        node->is_class |= path[1] != NULL;
    }
    return node;
}

static bool is_package(const wk_signature *signature) {
    return g_str_has_suffix(signature->frame->file, "/__init__.py");
}

static void note_package(stub_set *set, const wk_signature *signature) {
    const char *module = signature->function->module, *dot = strrchr(module, '.');
    if (is_package(signature) || dot)
        g_hash_table_insert(set->packages, g_path_get_dirname(signature->frame->file),
                            is_package(signature) ? g_strdup(module)
                                                  : g_strndup(module, (size_t)(dot - module)));
}

/* A script's stub has the name by which it would be imported. */
static char *module_of(const stub_set *set, const wk_signature *signature) {
    if (!py_is_script(signature->function->module))
        return g_strdup(signature->function->module);
    g_autofree char *directory = g_path_get_dirname(signature->frame->file);
    g_autofree char *name = g_path_get_basename(signature->frame->file);
    if (g_str_has_suffix(name, ".py"))
        name[strlen(name) - strlen(".py")] = '\0';
    const char *package = g_hash_table_lookup(set->packages, directory);
    return package ? g_strjoin(".", package, name, NULL) : g_steal_pointer(&name);
}

static stub *stub_of(stub_set *set, const wk_signature *signature) {
    g_autofree char *module = module_of(set, signature);
    g_auto(GStrv) parts = py_split_name(module, ".");
    if (!parts || g_strv_contains((const char *const *)parts, "__init__"))
        return NULL;
    stub *file = stub_named(set, module);
    file->is_package |= is_package(signature);
    if (py_is_script(signature->function->module) && !file->is_script) {
        file->is_script = true;
        g_ptr_array_add(set->scripts, file);
    }
    if (!file->source)
        file->source = g_strdup(signature->frame->file);
    g_autofree char *start = g_path_get_dirname(signature->frame->file);
    g_autoptr(GString) relative = g_string_new(is_package(signature) ? ".." : ".");
    for (char *dot; (dot = strrchr(module, '.')); g_string_append(relative, "/..")) {
        *dot = '\0';
        stub *package = stub_named(set, module);
        package->is_package = true;
        g_autofree char *path = g_build_filename(start, relative->str, "__init__.py", NULL);
        if (!package->source)
            package->source = g_canonicalize_filename(path, NULL);
    }
    return file;
}

static char *path_of(const stub *file, const char *extension) {
    g_autofree char *base = g_strdelimit(g_strdup(file->root.name), ".", '/');
    return g_strconcat(base, file->is_package ? "/__init__" : "", extension, NULL);
}

static void drop_source(stub_set *set) {
    set->file = NULL;
    g_clear_pointer(&set->tokens, g_array_unref);
    g_clear_pointer(&set->text, g_free);
}

/* A job that ran elsewhere has its sources under the root by their module names. */
static void load_source(stub_set *set, const stub *module, const char *file) {
    if (g_strcmp0(set->file, file) == 0)
        return;
    drop_source(set);
    set->file = file;
    set->text = wk_read_source(set->options->sources, file, NULL);
    if (!set->text) {
        g_autofree char *path = path_of(module, ".py");
        set->text = wk_read_source(set->options->sources, path, NULL);
    }
    set->tokens = set->text ? py_tokenize(set->text) : NULL;
}

/* Without the source, any parameter may have a default, and a method's kind shows only in the name
 * of its first one. Returns false for what could as well be a property. */
static bool guess_declaration(const wk_signature *signature, bool is_method,
                              py_declaration *guess) {
    const wk_function *function = signature->function;
    *guess = (py_declaration){0};
    const char *first = function->parameter_count ? function->parameters->name : "";
    if (is_method && !g_str_equal(first, "self"))
        guess->decorators = g_str_equal(first, "cls") ? PY_CLASS_METHOD : PY_STATIC_METHOD;
    bool has_receiver = is_method && guess->decorators != PY_STATIC_METHOD;
    for (uint32_t i = has_receiver; i < function->parameter_count; i++)
        guess->has_default[i] = function->parameters[i].kind != WK_PARAMETER_VARIADIC &&
                                function->parameters[i].kind != WK_PARAMETER_VARIADIC_KEYWORD;
    bool may_be_property = is_method && !guess->decorators && function->parameter_count <= 2 &&
                           !g_str_has_suffix(signature->frame->name, "__");
    return !may_be_property;
}

static bool has_plain_parameters(const wk_function *function) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < function->parameter_count; i++) {
        const char *name = function->parameters[i].name;
        if (!py_is_identifier(name) || !g_hash_table_add(names, (void *)name))
            return false;
    }
    return true;
}

static void add_def(py_stub_node *node, const wk_signature *signature,
                    const py_declaration *declaration) {
    py_stub_function *def = declaration->decorators & PY_SETTER ? &node->setter : &node->function;
    if (!def->signatures)
        *def = (py_stub_function){g_ptr_array_new(), g_memdup2(declaration, sizeof *declaration)};
    const wk_signature *known = def->signatures->len ? def->signatures->pdata[0] : signature;
    if (known->frame->line == signature->frame->line &&
        known->function->parameter_count == signature->function->parameter_count)
        g_ptr_array_add(def->signatures, (void *)signature);
    else
        node->is_ambiguous = true;
}

static void add_signature(stub_set *set, const wk_signature *signature) {
    /* Local functions and lambdas have no such name. */
    g_auto(GStrv) path = py_split_name(signature->frame->name, ".");
    stub *file = path && has_plain_parameters(signature->function) ? stub_of(set, signature) : NULL;
    if (!file)
        return;
    py_stub_node *node = node_at(file, path);
    load_source(set, file, signature->frame->file);
    py_declaration declaration;
    if (!set->tokens || !py_find_declaration(set->tokens, signature, &declaration, NULL)) {
        set->counts.unconfirmed++;
        if (!guess_declaration(signature, path[1] != NULL, &declaration))
            return;
    }
    if (!(declaration.decorators & PY_DELETER))
        add_def(node, signature, &declaration);
}

static void read_outline(stub_set *set, stub *file) {
    load_source(set, file, file->source);
    const char *name = file->root.name, *dot = strrchr(name, '.');
    g_autofree char *package =
        file->is_package ? g_strdup(name) : g_strndup(name, dot ? (size_t)(dot - name) : 0);
    file->outline = set->tokens ? py_read_outline(set->tokens, package) : NULL;
    drop_source(set);
}

/* A name that is also assigned, as in `f = wrap(f)`, may no longer be what was defined. */
static void apply_outline(stub *file) {
    for (guint i = 0; file->outline && i < file->outline->bindings->len; i++) {
        const py_binding *binding = file->outline->bindings->pdata[i];
        g_autofree char *key = g_strconcat(".", binding->name, NULL);
        py_stub_node *node = g_hash_table_lookup(file->nodes, key);
        if (!node)
            continue;
        node->type_parameters = binding->type_parameters;
        node->is_opaque = binding->is_assigned || (binding->type_parameters &&
                                                   strchr(binding->type_parameters, PY_IRREGULAR));
    }
}

static void append_other_name(GString *text, const stub_set *set, const py_binding *binding,
                              py_annotator *annotator) {
    g_autofree char *key = g_strconcat(".", binding->name, NULL);
    const py_stub_node *node = g_hash_table_lookup(set->current->nodes, key);
    if (strchr(binding->name, '.') || g_str_equal(binding->name, "__getattr__") ||
        (node && py_is_declared(node)))
        return;
    bool has_stub = binding->origin && g_hash_table_contains(set->stubs, binding->origin);
    if (!py_annotator_export(annotator, has_stub ? binding->origin : NULL, binding->name))
        g_string_append_printf(text, "%s: %s\n", binding->name,
                               py_annotator_name(annotator, "typing", "Any"));
}

/* __getattr__ does not serve a star import, which needs each name declared. */
static void append_other_names(GString *text, const stub_set *set, py_annotator *annotator) {
    const py_outline *outline = set->current->outline;
    g_autoptr(GHashTable) exports = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < outline->exports->len; i++)
        if (g_hash_table_add(exports, outline->exports->pdata[i]))
            g_string_append_printf(list, "%s\"%s\"", list->len ? ", " : "",
                                   (const char *)outline->exports->pdata[i]);
    for (guint i = 0; i < outline->bindings->len; i++) {
        const py_binding *binding = outline->bindings->pdata[i];
        if (*binding->name != '_' || g_hash_table_contains(exports, binding->name))
            append_other_name(text, set, binding, annotator);
    }
    if (outline->has_all_exports)
        g_string_append_printf(text, "__all__ = [%s]%s\n", list->str,
                               list->len ? "" : "  # type: ignore");
}

static const char *find_class(const char *module, char *const *path, void *data) {
    stub_set *set = data;
    if (py_is_script(module) && set->current->is_script)
        module = set->current->root.name;
    else if (py_is_script(module) && set->scripts->len == 1)
        module = ((stub *)set->scripts->pdata[0])->root.name;
    stub *file = g_hash_table_lookup(set->stubs, module);
    if (!file || !file->path)
        return NULL;
    node_at(file, path)->is_class = true;
    return file->root.name;
}

static char *format_stub(stub_set *set, stub *file) {
    set->current = file;
    apply_outline(file);
    g_autoptr(py_annotator) annotator = py_annotator_new(
        file->root.name, file->globals, file->members, file->outline, find_class, set);
    g_autoptr(GString) body = g_string_new(NULL);
    set->counts.functions += py_append_declarations(body, &file->root, annotator);
    g_string_append_printf(body, "\ndef __getattr__(name: %s) -> %s: ...\n",
                           py_annotator_name(annotator, "builtins", "str"),
                           py_annotator_name(annotator, "typing", "Any"));
    if (file->outline)
        append_other_names(body, set, annotator);
    GString *text = g_string_new(CHECKER_SETTINGS);
    py_append_imports(annotator, text, body);
    return g_string_free(g_string_append(text, body->str), false);
}

static void write_files(stub_set *set) {
    const wk_stub_options *options = set->options;
    g_autoptr(GList) files = g_hash_table_get_values(set->stubs);
    for (GList *each = files; each; each = each->next) {
        stub *file = each->data;
        read_outline(set, file);
        file->path = path_of(file, ".pyi");
        if (options->is_taken(file->path, options->data))
            g_clear_pointer(&file->path, g_free);
    }
    /* The first round only finds the classes that each file must declare for the others. */
    for (int round = 0; round < 2; round++) {
        set->counts.functions = 0;
        for (GList *each = files; each; each = each->next) {
            stub *file = each->data;
            g_autofree char *text = file->path ? format_stub(set, file) : NULL;
            if (text && round)
                options->write(file->path, text, options->data);
        }
    }
}

/* Checkers bring their own stubs for the standard library, and refuse others. Code from a file
 * such as <string> was generated, as a dataclass's helpers are, and only borrows a module. */
static bool is_wanted(const wk_signature *signature) {
    return g_str_equal(signature->frame->language, wk_python_language.name) &&
           signature->frame->category != WK_CATEGORY_STDLIB && signature->frame->file[0] != '<';
}

wk_stub_counts py_write_stubs(const GArray *signatures, const wk_stub_options *options) {
    g_autoptr(GHashTable) stubs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_stub);
    g_autoptr(GHashTable) packages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) scripts = g_ptr_array_new();
    stub_set set = {.options = options, .stubs = stubs, .packages = packages, .scripts = scripts};
    for (guint i = 0; i < signatures->len; i++)
        note_package(&set, &g_array_index(signatures, wk_signature, i));
    for (guint i = 0; i < signatures->len; i++)
        if (is_wanted(&g_array_index(signatures, wk_signature, i)))
            add_signature(&set, &g_array_index(signatures, wk_signature, i));
    drop_source(&set);
    write_files(&set);
    return set.counts;
}
