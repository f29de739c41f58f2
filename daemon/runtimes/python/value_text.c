#include "value_text.h"

#include <inttypes.h>

#include "scalar_text.h"
#include "wick/memory.h"

enum {
    MOST_ITEMS = 10,
    DEEPEST_NESTING = 3,
    FULL_LENGTH = 300, /* no further item starts past this many bytes */
    LONGEST_NAME = 100,
    SET_ENTRIES = 1024,     /* how many places of a set's table are searched */
    DICT_ENTRIES = 1 << 16, /* and of a dict's, whose oldest items may have been removed */
};

/* A container that is being written. */
typedef struct {
    uint64_t objects[2 * MOST_ITEMS]; /* a dict's keys and values take turns */
    uint32_t count, next;
    uint64_t length;
    bool in_pairs;
    const char *close;
} container;

typedef struct {
    const py_interpreter *python;
    GString *text;
    container open[DEEPEST_NESTING + 1];
    int depth;
    bool is_constant; /* what can change is not opened */
} writer;

static uint64_t member(const py_interpreter *python, uint64_t object, int32_t offset) {
    return py_read_word(python, object + offset);
}

static bool is_heap_type(const py_interpreter *python, uint64_t type) {
    return member(python, type, python->layout.type_flags) & PY_FLAG_HEAP_TYPE;
}

/* In two parts, since the name may end where its mapping does. */
static char *c_name_of(const py_interpreter *python, uint64_t type) {
    enum {
        PAGE = 4096
    };
    char name[LONGEST_NAME + 1] = {0};
    uint64_t address = member(python, type, python->layout.type_name);
    if (!wk_memory_read(python->pid, address, name, LONGEST_NAME))
        wk_memory_read(python->pid, address, name, MIN(LONGEST_NAME, PAGE - address % PAGE));
    return g_utf8_make_valid(name, -1);
}

static void write_class_name(writer *self, uint64_t type) {
    const py_interpreter *python = self->python;
    g_autofree char *name = NULL;
    if (is_heap_type(python, type)) {
        g_autoptr(GArray) items =
            py_read_dict(python, member(python, type, python->layout.type_dict));
        g_autofree char *module =
            py_read_string(python, py_find_item(python, items, "__module__", &(uint64_t){0}), NULL);
        if (module && !g_str_equal(module, "builtins")) {
            py_write_name(self->text, module);
            g_string_append_c(self->text, '.');
        }
        name =
            py_read_string(python, member(python, type, python->layout.type_qualified_name), NULL);
    }
    if (!name)
        name = c_name_of(python, type);
    py_write_name(self->text, name);
}

/* Starts a container. Its caller adds up to the returned number of items. */
static uint32_t begin(writer *self, const char *open, const char *close, uint64_t length) {
    g_string_append(self->text, open);
    self->open[self->depth++] = (container){.length = length, .close = close};
    return self->depth > DEEPEST_NESTING ? 0 : (uint32_t)MIN(length, MOST_ITEMS);
}

static container *innermost(writer *self) {
    return &self->open[self->depth - 1];
}

static void begin_array(writer *self, const char *open, const char *close, uint64_t length,
                        uint64_t items) {
    uint32_t count = begin(self, open, close, length);
    if (wk_memory_read(self->python->pid, items, innermost(self)->objects, count * sizeof items))
        innermost(self)->count = count;
}

static void write_list(writer *self, uint64_t object) {
    const py_layout *layout = &self->python->layout;
    begin_array(self, "[", "]", member(self->python, object, layout->object_length),
                member(self->python, object, layout->list_items));
}

static void write_tuple(writer *self, uint64_t object) {
    const py_layout *layout = &self->python->layout;
    uint64_t length = member(self->python, object, layout->object_length);
    begin_array(self, "(", length == 1 ? ",)" : ")", length, object + layout->tuple_items);
}

static void write_dict(writer *self, uint64_t object) {
    uint32_t count =
        begin(self, "{", "}", member(self->python, object, self->python->layout.dict_length));
    g_autoptr(GArray) items = py_read_dict_start(self->python, count ? object : 0, DICT_ENTRIES);
    container *dict = innermost(self);
    dict->in_pairs = true;
    for (guint i = 0; i < MIN(count, items->len); i++) {
        dict->objects[dict->count++] = g_array_index(items, py_item, i).key;
        dict->objects[dict->count++] = g_array_index(items, py_item, i).value;
    }
}

static void begin_set(writer *self, uint64_t object, const char *empty, const char *open,
                      const char *close) {
    const py_interpreter *python = self->python;
    uint64_t length = member(python, object, python->layout.set_length);
    uint32_t count = begin(self, length ? open : empty, length ? close : "", length);
    struct {
        uint64_t key;
        int64_t hash; /* -1 where a key was removed */
    } entries[SET_ENTRIES];
    size_t size = MIN(member(python, object, python->layout.set_mask), SET_ENTRIES - 1) + 1;
    if (!wk_memory_read(python->pid, member(python, object, python->layout.set_table), entries,
                        size * sizeof *entries))
        return;
    container *set = innermost(self);
    for (size_t i = 0; i < size && set->count < count; i++)
        if (entries[i].key && entries[i].hash != -1)
            set->objects[set->count++] = entries[i].key;
}

static void write_set(writer *self, uint64_t object) {
    begin_set(self, object, "set()", "{", "}");
}

static void write_frozenset(writer *self, uint64_t object) {
    begin_set(self, object, "frozenset()", "frozenset({", "})");
}

static void write_cell(writer *self, uint64_t object) {
    uint64_t place = object + self->python->layout.cell_value;
    bool bound = py_read_word(self->python, place) != 0;
    begin_array(self, bound ? "<cell: " : "<empty cell", ">", bound, place);
}

static void write_function(writer *self, uint64_t object) {
    g_autofree char *name = py_read_string(
        self->python, member(self->python, object, self->python->layout.function_name), NULL);
    g_string_append(self->text, "<function ");
    py_write_name(self->text, name ? name : "?");
    g_string_append_c(self->text, '>');
}

static void write_slice(writer *self, uint64_t object) {
    begin_array(self, "slice(", ")", 3, object + self->python->layout.slice_parts);
}

static void write_code(writer *self, uint64_t object) {
    const py_interpreter *python = self->python;
    g_autofree char *name =
        py_read_string(python, member(python, object, python->layout.code_name), NULL);
    g_string_append(self->text, "<code object ");
    py_write_name(self->text, name ? name : "?");
    g_string_append_printf(self->text, ", line %d>",
                           (int32_t)member(python, object, python->layout.code_first_line));
}

static const struct {
    const char *type;
    void (*write)(writer *self, uint64_t object);
    bool can_change;
} WRITERS[] = {
    {"list", write_list, true},
    {"tuple", write_tuple, false},
    {"dict", write_dict, true},
    {"set", write_set, true},
    {"frozenset", write_frozenset, false},
    {"cell", write_cell, true},
    {"function", write_function, false},
    {"slice", write_slice, false},
    {"code", write_code, false},
};

static bool write_built_in(writer *self, uint64_t object, uint64_t type) {
    g_autofree char *name = c_name_of(self->python, type);
    for (size_t i = 0; i < G_N_ELEMENTS(WRITERS); i++) {
        if (g_str_equal(name, WRITERS[i].type) && !(self->is_constant && WRITERS[i].can_change)) {
            WRITERS[i].write(self, object);
            return true;
        }
    }
    return py_write_scalar(self->text, self->python, object, name);
}

static void write_object(writer *self, uint64_t object) {
    const py_interpreter *python = self->python;
    uint64_t type = py_type_of(python, object);
    if (!py_is(python, type, PY_FLAG_TYPE)) {
        g_string_append(self->text, "<unreadable>");
    } else if (py_is(python, object, PY_FLAG_TYPE)) {
        g_string_append(self->text, "<class ");
        write_class_name(self, object);
        g_string_append_c(self->text, '>');
    } else if (is_heap_type(python, type) || !write_built_in(self, object, type)) {
        /* The address tells whether two threads wait for the same lock. */
        g_string_append_c(self->text, '<');
        write_class_name(self, type);
        g_string_append_printf(self->text, " at 0x%" PRIx64 ">", object);
    }
}

/* Writes the innermost container's next object, or its end. */
static void advance(writer *self) {
    container *open = innermost(self);
    bool at_value = open->in_pairs && open->next % 2;
    const char *separator = at_value ? ": " : open->next ? ", " : "";
    if (open->next < open->count && (at_value || self->text->len < FULL_LENGTH)) {
        g_string_append(self->text, separator);
        write_object(self, open->objects[open->next++]);
        return;
    }
    uint64_t shown = open->in_pairs ? open->next / 2 : open->next;
    if (shown < open->length)
        g_string_append_printf(self->text, "%s... %" PRIu64 " more", separator,
                               open->length - shown);
    g_string_append(self->text, open->close);
    self->depth--;
}

static char *text_of(const py_interpreter *python, uint64_t object, bool is_constant) {
    writer self = {.python = python, .text = g_string_new(NULL), .is_constant = is_constant};
    write_object(&self, object);
    while (self.depth)
        advance(&self);
    return g_string_free(self.text, false);
}

char *py_value_text(const py_interpreter *python, uint64_t object) {
    return text_of(python, object, false);
}

char *py_constant_text(const py_interpreter *python, uint64_t object) {
    return text_of(python, object, true);
}

bool py_is_definition(const py_interpreter *python, uint64_t object) {
    static const char *const TYPES[] = {"module", "function", "builtin_function_or_method", NULL};
    g_autofree char *name = c_name_of(python, py_type_of(python, object));
    return py_is(python, object, PY_FLAG_TYPE) || g_strv_contains(TYPES, name);
}
