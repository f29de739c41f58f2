#include "annotations.h"

#include <fnmatch.h>
#include <string.h>

enum {
    MAX_DEPTH = 16,
    MAX_NAME_BYTES = 200, /* with an extension, it still fits a file's name */
    MAX_MEMBERS = 64,     /* a wider union says no more than Any */
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct py_annotator {
    const char *module;
    GHashTable *globals, *members;
    const py_outline *outline;
    py_class_finder *find_class;
    void *data;
    GHashTable *spellings; /* "module name" -> what the file calls it */
    GHashTable *taken;     /* those spellings -> their keys */
    GPtrArray *imports;    /* lines */
    GString *helpers;
};

typedef enum {
    IMPORT_PLAIN,
    IMPORT_EXPORTED, /* a plain import would hide the same name in the real module */
    IMPORT_UNSURE,   /* exported too, and the checker may know nothing of it */
} import_kind;

/* Classes that go by another name in annotations. A ? in `arguments` is Any. */
static const struct {
    const char *recorded, *module, *name, *arguments;
} ALIASES[] = {
    {"function", "collections.abc", "Callable", "[..., ?]"},
    {"method", "collections.abc", "Callable", "[..., ?]"},
    {"builtin_function_or_method", "collections.abc", "Callable", "[..., ?]"},
    {"generator", "collections.abc", "Generator", "[?, ?, ?]"},
    {"coroutine", "collections.abc", "Coroutine", "[?, ?, ?]"},
    {"async_generator", "collections.abc", "AsyncGenerator", "[?, ?]"},
    {"dict_keys", "collections.abc", "KeysView", "[?]"},
    {"dict_values", "collections.abc", "ValuesView", "[?]"},
    {"dict_items", "collections.abc", "ItemsView", "[?, ?]"},
    {"*iterator", "collections.abc", "Iterator", "[?]"},
    {"module", "types", "ModuleType", ""},
    {"traceback", "types", "TracebackType", ""},
    {"frame", "types", "FrameType", ""},
    {"list", "builtins", "list", "[?]"},
    {"set", "builtins", "set", "[?]"},
    {"frozenset", "builtins", "frozenset", "[?]"},
    {"dict", "builtins", "dict", "[?, ?]"},
    {"tuple", "builtins", "tuple", "[?, ...]"},
};

static const char *const BUILT_IN[] = {
    "bool",       "bytearray", "bytes", "complex",  "enumerate", "filter", "float", "int", "map",
    "memoryview", "object",    "range", "reversed", "slice",     "str",    "type",  "zip", NULL};

/* Where the standard library offers the classes of its private modules. */
static const struct {
    const char *recorded, *offered;
} PUBLIC_MODULES[] = {
    {"_io", "io"}, {"_asyncio", "asyncio"}, {"_struct", "struct"}, {"pathlib._local", "pathlib"}};

/* Classes whose names mean something else to a checker: a value, as sys.flags is, or a special
 * form, as typing.Generic is. */
static const char *const NOT_TYPES[] = {"sys.*", "typing.*", "typing_extensions.*",
                                        "curses.ncurses_version", "dbm.error"};

/* A checker holds these to the signatures of `object`, or to those of their plain operators. */
static const char FIXED_METHODS[] =
    "^__(eq|ne|hash|str|repr|format|[gs]etattr|delattr|getattribute|dir|sizeof|reduce|reduce_ex|"
    "getstate|new|init_subclass|subclasshook|class_getitem|class|doc|dict|module|annotations|"
    "slots|[ir](add|sub|mul|matmul|truediv|floordiv|mod|divmod|pow|lshift|rshift|and|xor|or))__$";

bool py_has_fixed_signature(const char *method) {
    return g_str_has_prefix(method, "__") && g_regex_match_simple(FIXED_METHODS, method, 0, 0);
}

bool py_is_script(const char *module) {
    return g_str_equal(module, "__main__") || g_str_equal(module, "__mp_main__");
}

bool py_is_identifier(const char *text) {
    static const char *const KEYWORDS[] = {
        "False",   "None",     "True",     "and",       "as",   "assert", "async",  "await",
        "break",   "class",    "continue", "def",       "del",  "elif",   "else",   "except",
        "finally", "for",      "from",     "global",    "if",   "import", "in",     "is",
        "lambda",  "nonlocal", "not",      "or",        "pass", "raise",  "return", "try",
        "while",   "with",     "yield",    "__debug__", NULL};
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        GUnicodeType type = g_unichar_type(character);
        bool continues = type == G_UNICODE_DECIMAL_NUMBER || type == G_UNICODE_NON_SPACING_MARK ||
                         type == G_UNICODE_SPACING_MARK;
        if (character != '_' && !g_unichar_isalpha(character) && (at == text || !continues))
            return false;
    }
    g_autofree char *normal = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    return *text && strlen(text) <= MAX_NAME_BYTES && g_str_equal(normal, text) &&
           !g_strv_contains(KEYWORDS, text);
}

char **py_split_name(const char *text, const char *separator) {
    g_auto(GStrv) parts = g_strsplit(text, separator, PY_MAX_NAME_PARTS);
    for (char **part = parts; *part; part++)
        if (!py_is_identifier(*part))
            return NULL;
    return *parts ? g_steal_pointer(&parts) : NULL;
}

py_annotator *py_annotator_new(const char *module, GHashTable *globals, GHashTable *members,
                               const py_outline *outline, py_class_finder *find_class, void *data) {
    py_annotator *self = g_new(py_annotator, 1);
    *self = (py_annotator){module,
                           globals,
                           members,
                           outline,
                           find_class,
                           data,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                           g_hash_table_new(g_str_hash, g_str_equal),
                           g_ptr_array_new_with_free_func(g_free),
                           g_string_new(NULL)};
    return self;
}

void py_annotator_free(py_annotator *annotator) {
    g_hash_table_unref(annotator->taken);
    g_hash_table_unref(annotator->spellings);
    g_ptr_array_unref(annotator->imports);
    g_string_free(annotator->helpers, true);
    g_free(annotator);
}

static const py_binding *binding_of(const py_annotator *self, const char *name) {
    return self->outline ? g_hash_table_lookup(self->outline->by_name, name) : NULL;
}

static bool is_imported_by_source(const py_annotator *self, const char *module, const char *name) {
    const py_binding *binding = binding_of(self, name);
    if (!binding || !binding->origin || binding->is_defined)
        return false;
    return g_str_equal(binding->origin, module) ||
           (g_str_equal(binding->origin, "typing") && g_str_equal(module, "collections.abc"));
}

static bool is_free(const py_annotator *self, const char *spelling, bool is_own) {
    return !g_hash_table_contains(self->taken, spelling) &&
           !g_hash_table_contains(self->members, spelling) &&
           (is_own ||
            !(g_hash_table_contains(self->globals, spelling) || binding_of(self, spelling)));
}

static char *choose_spelling(const py_annotator *self, const char *module, const char *name) {
    if (is_free(self, name,
                g_str_equal(module, self->module) || is_imported_by_source(self, module, name)))
        return g_strdup(name);
    GString *alias = g_string_new(NULL);
    g_string_printf(alias, "_%s_%s", module + strspn(module, "_"), name);
    g_strdelimit(alias->str, ".", '_');
    while (!is_free(self, alias->str, false))
        g_string_append_c(alias, '_');
    return g_string_free(alias, false);
}

static const char *spell(py_annotator *self, const char *module, const char *name,
                         import_kind kind) {
    g_autofree char *key = g_strjoin(" ", module, name, NULL);
    char *spelling = g_hash_table_lookup(self->spellings, key);
    if (spelling)
        return spelling;
    spelling = choose_spelling(self, module, name);
    g_hash_table_insert(self->taken, spelling, key);
    g_hash_table_insert(self->spellings, g_steal_pointer(&key), spelling);
    bool is_renamed = !g_str_equal(spelling, name);
    bool is_bound = binding_of(self, name) != NULL;
    bool may_be_shadowed = is_bound || (self->outline && self->outline->star_imports->len);
    bool is_in_scope =
        g_str_equal(module, self->module) ||
        (kind == IMPORT_PLAIN && g_str_equal(module, "builtins") && !may_be_shadowed);
    bool has_as = is_renamed || is_bound || kind != IMPORT_PLAIN;
    if (is_renamed || !is_in_scope)
        g_ptr_array_add(self->imports,
                        g_strconcat("from ", module, " import ", name, has_as ? " as " : "",
                                    has_as ? spelling : "",
                                    kind == IMPORT_UNSURE ? "  # type: ignore" : "", NULL));
    return spelling;
}

const char *py_annotator_name(py_annotator *annotator, const char *module, const char *name) {
    return spell(annotator, module, name, IMPORT_PLAIN);
}

const char *py_annotator_meaning(const py_annotator *annotator, const char *spelling) {
    return g_hash_table_lookup(annotator->taken, spelling);
}

bool py_annotator_export(py_annotator *annotator, const char *module, const char *name) {
    if (g_hash_table_contains(annotator->taken, name))
        return true;
    if (module)
        g_ptr_array_add(
            annotator->imports,
            g_strdup_printf("from %s import %s as %s  # type: ignore", module, name, name));
    return module != NULL;
}

const char *py_annotator_helper(py_annotator *annotator, const char *name, const char *text) {
    const char *known = g_hash_table_lookup(annotator->spellings, name);
    if (known)
        return known;
    GString *alias = g_string_new(name);
    while (!is_free(annotator, alias->str, false))
        g_string_append_c(alias, '_');
    char *spelling = g_string_free(alias, false);
    g_hash_table_insert(annotator->spellings, g_strdup(name), spelling);
    g_hash_table_insert(annotator->taken, spelling, NULL);
    g_autoptr(GString) definition = g_string_new(text);
    g_string_replace(definition, "?", spelling, 0);
    g_string_append_printf(annotator->helpers, "%s\n", definition->str);
    return spelling;
}

static char *any(py_annotator *self) {
    return g_strdup(py_annotator_name(self, "typing", "Any"));
}

static char *annotate_built_in(py_annotator *self, const char *name) {
    if (g_str_equal(name, "None"))
        return g_strdup(name);
    if (g_strv_contains(BUILT_IN, name))
        return g_strdup(py_annotator_name(self, "builtins", name));
    for (size_t i = 0; i < G_N_ELEMENTS(ALIASES); i++) {
        if (fnmatch(ALIASES[i].recorded, name, 0) != 0)
            continue;
        g_autofree char *anything = any(self);
        GString *text = g_string_new(ALIASES[i].arguments);
        g_string_replace(text, "?", anything, 0);
        g_string_prepend(text, py_annotator_name(self, ALIASES[i].module, ALIASES[i].name));
        return g_string_free(text, false);
    }
    bool is_exception = g_str_has_suffix(name, "Error") || g_str_has_suffix(name, "Exception");
    return is_exception && py_is_identifier(name)
               ? g_strdup(spell(self, "builtins", name, IMPORT_UNSURE))
               : any(self);
}

static const char *public_module(const char *module) {
    for (size_t i = 0; i < G_N_ELEMENTS(PUBLIC_MODULES); i++)
        if (g_str_equal(module, PUBLIC_MODULES[i].recorded))
            return PUBLIC_MODULES[i].offered;
    return *module == '_' ? NULL : module;
}

/* NULL for a mock, and for what an empty container holds. */
static char *annotate_class(py_annotator *self, const char *recorded) {
    if (g_str_equal(recorded, "Never") || g_str_has_prefix(recorded, "unittest.mock."))
        return NULL;
    const char *dot = strrchr(recorded, '.');
    if (!dot)
        return annotate_built_in(self, recorded);
    g_autofree char *module = g_strndup(recorded, (size_t)(dot - recorded));
    g_auto(GStrv) packages = py_split_name(module, ".");
    g_auto(GStrv) path = py_split_name(dot + 1, "::");
    if (!packages || !path)
        return any(self);
    const char *stubbed = self->find_class(module, path, self->data);
    if (stubbed) {
        g_autofree char *inner = g_strjoinv(".", path + 1);
        return g_strjoin(".", spell(self, stubbed, *path, IMPORT_EXPORTED), *inner ? inner : NULL,
                         NULL);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(NOT_TYPES); i++)
        if (fnmatch(NOT_TYPES[i], recorded, 0) == 0)
            return any(self);
    const char *offered = public_module(module);
    return offered && !path[1] ? g_strdup(spell(self, offered, *path, IMPORT_UNSURE)) : any(self);
}

/* Takes `member`, which may be NULL. */
static void add_member(GPtrArray *members, char *member) {
    if (member && members->len <= MAX_MEMBERS &&
        !g_ptr_array_find_with_equal_func(members, member, g_str_equal, NULL))
        g_ptr_array_add(members, member);
    else
        g_free(member);
}

/* Empties `members`. */
static char *join_members(py_annotator *self, GPtrArray *members) {
    g_autofree char *anything = any(self);
    bool is_any = !members->len || members->len > MAX_MEMBERS ||
                  g_ptr_array_find_with_equal_func(members, anything, g_str_equal, NULL);
    g_ptr_array_add(members, NULL);
    char *text = is_any ? g_steal_pointer(&anything) : g_strjoinv(" | ", (char **)members->pdata);
    g_ptr_array_set_size(members, 0);
    return text;
}

/* A subscript that is being read. */
typedef struct {
    char *head;
    GPtrArray *arguments, *members;
} subscript;

static void clear_subscript(void *data) {
    subscript *open = data;
    g_free(open->head);
    g_ptr_array_unref(open->arguments);
    g_ptr_array_unref(open->members);
}

static void open_subscript(GArray *stack, const char *head) {
    subscript open = {g_strdup(head), g_ptr_array_new_with_free_func(g_free),
                      g_ptr_array_new_with_free_func(g_free)};
    g_array_append_val(stack, open);
}

static subscript *innermost(GArray *stack) {
    return &g_array_index(stack, subscript, stack->len - 1);
}

static char *close_subscript(py_annotator *self, subscript *open, const char *ending) {
    guint count = open->arguments->len;
    bool fits = g_str_equal(open->head, "tuple")
                    ? !*ending || count == 1
                    : !*ending && count == (g_str_equal(open->head, "dict") ? 2 : 1);
    if (!fits ||
        !g_strv_contains(WORDS("tuple", "dict", "list", "set", "frozenset", "type"), open->head))
        return any(self);
    g_ptr_array_add(open->arguments, NULL);
    g_autofree char *arguments = g_strjoinv(", ", (char **)open->arguments->pdata);
    return g_strdup_printf("%s[%s%s]", py_annotator_name(self, "builtins", open->head), arguments,
                           ending);
}

static bool skip(const char **at, const char *text) {
    bool found = strncmp(*at, text, strlen(text)) == 0;
    *at += found ? strlen(text) : 0;
    return found;
}

/* Reads what follows a member, and returns whether another member is due. */
static bool read_punctuation(py_annotator *self, GArray *stack, const char **at) {
    while (stack->len > 1) {
        subscript *open = innermost(stack);
        if (skip(at, " | "))
            return true;
        g_ptr_array_add(open->arguments, join_members(self, open->members));
        const char *ending = skip(at, ", ...") ? ", ..." : "";
        if (!skip(at, "]"))
            return !*ending && skip(at, ", ");
        char *closed = close_subscript(self, open, ending);
        g_array_set_size(stack, stack->len - 1);
        add_member(innermost(stack)->members, closed);
    }
    return false;
}

static char *annotate_type(py_annotator *self, const char *at) {
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(subscript));
    g_array_set_clear_func(stack, clear_subscript);
    open_subscript(stack, "");
    while (stack->len <= MAX_DEPTH) {
        char *member = NULL;
        if (skip(&at, "tuple[()]")) {
            member = g_strconcat(py_annotator_name(self, "builtins", "tuple"), "[()]", NULL);
        } else {
            g_autofree char *word = g_strndup(at, strcspn(at, "[], "));
            at += strlen(word);
            if (skip(&at, "[")) {
                open_subscript(stack, word);
                continue;
            }
            member = annotate_class(self, word);
        }
        add_member(innermost(stack)->members, member);
        if (!read_punctuation(self, stack, &at))
            break;
    }
    if (*at || stack->len > 1)
        return any(self);
    GPtrArray *members = innermost(stack)->members;
    return members->len ? g_ptr_array_steal_index(members, 0) : NULL;
}

char *py_annotate(py_annotator *annotator, const wk_slot_types *slots, size_t count,
                  const char *also) {
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(g_free);
    for (const wk_slot_types *slot = slots; slot < slots + count; slot++)
        for (uint32_t i = 0; i < slot->count; i++)
            if (!wk_type_is_redundant(slot->rows[i].type, *slot))
                add_member(members, annotate_type(annotator, slot->rows[i].type));
    if (also && members->len && !wk_type_is_redundant(also, *slots))
        add_member(members, annotate_type(annotator, also));
    return join_members(annotator, members);
}

static int compare_lines(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void py_append_imports(const py_annotator *annotator, GString *text, GString *ending) {
    g_ptr_array_sort(annotator->imports, compare_lines);
    for (guint i = 0; i < annotator->imports->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)annotator->imports->pdata[i]);
    /* Last, since a checker keeps the first meaning of a name. */
    for (guint i = 0; annotator->outline && i < annotator->outline->star_imports->len; i++)
        g_string_append_printf(ending, "from %s import *  # type: ignore\n",
                               (const char *)annotator->outline->star_imports->pdata[i]);
    if (annotator->helpers->len)
        g_string_append_printf(text, "\n%s", annotator->helpers->str);
}
