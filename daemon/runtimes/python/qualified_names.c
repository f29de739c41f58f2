#include "qualified_names.h"

#include "wick/clock.h"
#include "wick/memory.h"

enum {
    MOST_OBJECTS = 20000, /* in one search */
    MOST_HOPS = 6,        /* from a global, through classes, decorators and closures */
    MOST_ATTRIBUTES = 64, /* a wrapper has few; anything larger is data */
    MOST_CALLERS = 4,
    MOST_NAMES = 1 << 18,
    SEARCH_SHARE = 20, /* repeated searches of a module get one part in this many of the time */
};

struct py_name_index {
    const py_interpreter *python;
    GHashTable *names;      /* address of code -> named_code */
    GHashTable *search_due; /* address of globals -> time */
};

typedef struct {
    uint64_t address;
    uint64_t constants; /* with the name, tells this code from a later one at its address */
    char name[];
} named_code;

typedef struct {
    uint64_t object;
    int hops;
} lead;

typedef struct {
    py_name_index *index;
    uint64_t globals;
    GArray *leads;
    GHashTable *visited;
} search;

py_name_index *py_name_index_new(const py_interpreter *python) {
    py_name_index *index = g_new(py_name_index, 1);
    index->python = python;
    index->names = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    index->search_due = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    return index;
}

void py_name_index_free(py_name_index *index) {
    g_hash_table_unref(index->names);
    g_hash_table_unref(index->search_due);
    g_free(index);
}

static bool ends_in(const char *qualified, const char *bare) {
    if (!qualified || !bare || !g_str_has_suffix(qualified, bare))
        return false;
    size_t start = strlen(qualified) - strlen(bare);
    return start == 0 || qualified[start - 1] == '.';
}

static char *read_string_member(const py_interpreter *python, uint64_t object, int32_t member) {
    return py_read_string(python, py_read_word(python, object + member), NULL);
}

static void set_name(py_name_index *index, uint64_t code, const char *name) {
    named_code *entry = g_malloc(sizeof *entry + strlen(name) + 1);
    entry->address = code;
    entry->constants = py_read_word(index->python, code + index->python->layout.code_constants);
    memcpy(entry->name, name, strlen(name) + 1);
    g_hash_table_replace(index->names, &entry->address, entry);
}

static void add_lead(search *self, uint64_t object, int hops) {
    if (object && hops <= MOST_HOPS && self->leads->len < MOST_OBJECTS &&
        g_hash_table_add(self->visited, g_memdup2(&object, sizeof object)))
        g_array_append_val(self->leads, ((lead){object, hops}));
}

static void add_values(search *self, const GArray *items, int hops) {
    for (guint i = 0; i < items->len; i++)
        add_lead(self, g_array_index(items, py_item, i).value, hops);
}

/* The compiler stores a nested function's qualified name right after its code, unless an equal
 * constant, such as another lambda's name, came before. */
static void name_nested_code(search *self, uint64_t outer) {
    const py_interpreter *python = self->index->python;
    g_autoptr(GArray) constants =
        py_read_tuple(python, py_read_word(python, outer + python->layout.code_constants));
    const uint64_t *constant = (const uint64_t *)constants->data;
    for (guint i = 0; i < constants->len; i++) {
        if (py_type_of(python, constant[i]) != python->code_type)
            continue;
        add_lead(self, constant[i], 0);
        g_autofree char *bare = read_string_member(python, constant[i], python->layout.code_name);
        for (guint j = MIN(i + 2, constants->len); j-- > 0;) {
            g_autofree char *text = py_read_string(python, constant[j], NULL);
            if (ends_in(text, bare)) {
                set_name(self->index, constant[i], text);
                break;
            }
        }
    }
}

static void visit_function(search *self, lead each) {
    const py_interpreter *python = self->index->python;
    const py_layout *layout = &python->layout;
    if (py_read_word(python, each.object + layout->function_globals) == self->globals) {
        uint64_t code = py_read_word(python, each.object + layout->function_code);
        g_autofree char *name = read_string_member(python, each.object, layout->function_name);
        g_autofree char *bare = read_string_member(python, code, layout->code_name);
        /* functools.wraps gives a wrapper the name of what it wraps. */
        if (ends_in(name, bare))
            set_name(self->index, code, name);
        add_lead(self, code, 0);
    }
    g_autoptr(GArray) cells =
        py_read_tuple(python, py_read_word(python, each.object + layout->function_closure));
    for (guint i = 0; i < cells->len; i++) {
        uint64_t cell = g_array_index(cells, uint64_t, i);
        add_lead(self, py_read_word(python, cell + layout->cell_value), each.hops + 1);
    }
}

/* These hold their functions in their first members. */
static int wrapped_function_count(const py_interpreter *python, uint64_t type) {
    char name[16] = {0};
    wk_memory_read(python->pid, py_read_word(python, type + python->layout.type_name), name,
                   sizeof name - 1);
    if (g_str_equal(name, "property"))
        return 3;
    return g_str_equal(name, "staticmethod") || g_str_equal(name, "classmethod") ||
           g_str_equal(name, "method");
}

static void visit_instance(search *self, lead each, uint64_t type) {
    const py_interpreter *python = self->index->python;
    for (int i = wrapped_function_count(python, type); i-- > 0;) {
        uint64_t member = each.object + python->layout.object_size + i * sizeof(uint64_t);
        add_lead(self, py_read_word(python, member), each.hops + 1);
    }
    g_autoptr(GArray) attributes = py_read_attributes(python, each.object);
    /* Attributes are followed only as far as a function, so that a search stays out of the data. */
    for (guint i = 0; attributes->len <= MOST_ATTRIBUTES && i < attributes->len; i++) {
        uint64_t value = g_array_index(attributes, py_item, i).value;
        if (py_type_of(python, value) == python->function_type)
            add_lead(self, value, each.hops + 1);
    }
}

static void visit(search *self, lead each) {
    const py_interpreter *python = self->index->python;
    const py_layout *layout = &python->layout;
    uint64_t type = py_type_of(python, each.object);
    if (type == python->code_type) {
        name_nested_code(self, each.object);
        return;
    }
    if (type == python->function_type)
        visit_function(self, each);
    uint64_t flags = py_read_word(python, type + layout->type_flags);
    if (flags & (PY_FLAG_INT | PY_FLAG_STRING | PY_FLAG_BYTES | PY_FLAG_TUPLE | PY_FLAG_DICT))
        return;
    if (!(flags & PY_FLAG_TYPE)) {
        visit_instance(self, each, type);
    } else if (py_read_word(python, each.object + layout->type_flags) & PY_FLAG_HEAP_TYPE) {
        g_autoptr(GArray) members =
            py_read_dict(python, py_read_word(python, each.object + layout->type_dict));
        add_values(self, members, each.hops + 1);
    }
}

static const char *known_name(const py_name_index *index, const py_code *code) {
    const named_code *entry = g_hash_table_lookup(index->names, &code->address);
    return entry && entry->constants == code->constants && ends_in(entry->name, code->name)
               ? entry->name
               : NULL;
}

/* Goes through the leads from `*next` on, to their end so that a module is searched only once. */
static void follow_leads(search *self, guint *next) {
    for (; *next < self->leads->len; ++*next)
        visit(self, g_array_index(self->leads, lead, *next));
}

static void search_globals(search *self, guint *next) {
    GHashTable *search_due = self->index->search_due;
    const int64_t *due_ns = g_hash_table_lookup(search_due, &self->globals);
    int64_t start_ns = wk_now_ns(), cpu_before_ns = wk_thread_cpu_ns();
    if (due_ns && start_ns < *due_ns)
        return;
    g_autoptr(GArray) globals = py_read_dict(self->index->python, self->globals);
    add_values(self, globals, 1);
    follow_leads(self, next);
    int64_t next_ns = start_ns + SEARCH_SHARE * (wk_thread_cpu_ns() - cpu_before_ns);
    g_hash_table_insert(search_due, g_memdup2(&self->globals, sizeof self->globals),
                        g_memdup2(&next_ns, sizeof next_ns));
}

char *py_qualified_name(py_name_index *index, const GArray *path, guint depth) {
    const py_frame *frame = &g_array_index(path, py_frame, depth);
    if (g_hash_table_size(index->names) + g_hash_table_size(index->search_due) > MOST_NAMES) {
        g_hash_table_remove_all(index->names);
        g_hash_table_remove_all(index->search_due);
    }
    if (!known_name(index, frame->code) && !g_str_equal(frame->code->name, "<module>")) {
        g_autoptr(GArray) leads = g_array_new(false, false, sizeof(lead));
        g_autoptr(GHashTable) visited =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        search self = {index, frame->globals, leads, visited};
        guint next = 0, callers = 0;
        for (guint i = 0; i < depth && callers < MOST_CALLERS; i++) {
            const py_frame *caller = &g_array_index(path, py_frame, i);
            guint before = leads->len;
            if (caller->globals == frame->globals)
                add_lead(&self, caller->code_address, 0);
            callers += leads->len - before;
        }
        follow_leads(&self, &next);
        if (!known_name(index, frame->code))
            search_globals(&self, &next);
    }
    const char *name = known_name(index, frame->code);
    return g_strdup(name ? name : frame->code->name);
}
