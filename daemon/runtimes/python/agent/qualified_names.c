#include "qualified_names.h"

#include <stdlib.h>

#include "value_types.h"

enum {
    MOST_OBJECTS = 20000, /* in one search */
    MOST_HOPS = 6,        /* from a global, through classes, decorators and closures */
    MOST_NESTING = 32,
    MOST_ATTRIBUTES = 64, /* a wrapper has few; anything larger is data */
    MOST_CALLERS = 64,
    LONGEST_NAME = 1024,
    SEARCH_SHARE = 200, /* fruitless searches get one part in this many of the time */
};

typedef struct {
    py_object *globals, *module;
    int objects_left;
    int hops;
} search;

static bool ends_in(py_object *qualified, py_object *bare) {
    if (!is_string(qualified))
        return false;
    ptrdiff_t length = PyUnicode_GetLength(bare), start = PyUnicode_GetLength(qualified) - length;
    if (start < 0 || (start > 0 && PyUnicode_ReadChar(qualified, start - 1) != '.'))
        return false;
    for (ptrdiff_t i = 0; i < length; i++)
        if (PyUnicode_ReadChar(qualified, start + i) != PyUnicode_ReadChar(bare, i))
            return false;
    return true;
}

/* False if that cannot be its name: functools.wraps gives a wrapper the name of what it wraps. */
static bool offer_name(py_object *code, py_object *name) {
    code_note *note = ends_in(name, OBJECT_AT(code, code_name)) ? note_of(code) : NULL;
    if (!note)
        return false;
    char bytes[LONGEST_NAME];
    text copy = TEXT_IN(bytes);
    text_add_string(&copy, name);
    free(note->qualified_name);
    note->qualified_name = malloc(copy.length + 1);
    if (note->qualified_name)
        memcpy(note->qualified_name, bytes, copy.length + 1);
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than MOST_HOPS and MOST_NESTING */

/* The compiler stores a nested function's qualified name right after its code, unless an equal
 * constant, such as another lambda's name, came before. */
static void name_nested_code(search *self, py_object *outer, int nesting) {
    py_object *constants = OBJECT_AT(outer, code_constants), **constant = tuple_items(constants);
    ptrdiff_t count = nesting < MOST_NESTING ? length_of(constants) : 0;
    for (ptrdiff_t i = 0; i < count && self->objects_left > 0; i++) {
        if (type_of(constant[i]) != &PyCode_Type)
            continue;
        self->objects_left--;
        ptrdiff_t candidate = i + 1 < count ? i + 1 : i;
        while (candidate >= 0 && !offer_name(constant[i], constant[candidate]))
            candidate--;
        name_nested_code(self, constant[i], nesting + 1);
    }
}

static void visit(search *self, py_object *object);

static void visit_values(search *self, py_object *dict) {
    py_object *value = NULL;
    for (ptrdiff_t at = 0; dict && self->objects_left > 0 && PyDict_Next(dict, &at, NULL, &value);)
        visit(self, value);
}

/* Attributes are followed only as far as a function, so that a search stays out of the data. */
static int visit_attribute(py_object *attribute, void *data) {
    search *self = data;
    py_object *type = type_of(attribute), *value = NULL;
    if (type == &PyFunction_Type)
        visit(self, attribute);
    if (type == &PyDict_Type && MEMBER(ptrdiff_t, attribute, dict_length) <= MOST_ATTRIBUTES)
        for (ptrdiff_t at = 0; PyDict_Next(attribute, &at, NULL, &value);)
            if (type_of(value) == &PyFunction_Type)
                visit(self, value);
    return --self->objects_left <= 0;
}

static void visit_function(search *self, py_object *function) {
    py_object *code = OBJECT_AT(function, function_code);
    if (OBJECT_AT(function, function_globals) == self->globals) {
        const code_note *note = note_of(code);
        if (note && !note->qualified_name)
            offer_name(code, OBJECT_AT(function, function_name));
        name_nested_code(self, code, 0);
    }
    py_object *cells = OBJECT_AT(function, function_closure);
    for (ptrdiff_t i = 0; cells && i < length_of(cells); i++) {
        py_object *value = OBJECT_AT(tuple_items(cells)[i], cell_value);
        /* A method that uses super() holds its class, which would lead in a circle. */
        if (value && !type_has(type_of(value), FLAG_TYPE))
            visit(self, value);
    }
    if (OBJECT_AT(function, function_attributes))
        visit_attribute(OBJECT_AT(function, function_attributes), self);
}

static bool is_in_module(const search *self, py_object *type) {
    py_object *module = class_module(type);
    return self->module && ends_in(module, self->module);
}

static bool may_wrap_function(py_object *type) {
    const char *name = MEMBER(const char *, type, type_name);
    if (!type_has(type, FLAG_COLLECTED) || type_has(type, FLAG_LIST | FLAG_TUPLE | FLAG_DICT))
        return false;
    return type_has(type, FLAG_HEAP_TYPE) || strcmp(name, "property") == 0 ||
           strcmp(name, "staticmethod") == 0 || strcmp(name, "classmethod") == 0 ||
           strcmp(name, "method") == 0 || strcmp(name, "functools._lru_cache_wrapper") == 0;
}

static void visit(search *self, py_object *object) {
    typedef int traversal(py_object *, int (*)(py_object *, void *), void *);
    py_object *type = type_of(object);
    if (self->hops == MOST_HOPS || --self->objects_left <= 0)
        return;
    self->hops++;
    if (type == &PyFunction_Type)
        visit_function(self, object);
    else if (type_has(type, FLAG_TYPE))
        visit_values(self, is_in_module(self, object) ? OBJECT_AT(object, type_dict) : NULL);
    else if (may_wrap_function(type))
        MEMBER(traversal *, type, type_traverse)(object, visit_attribute, self);
    self->hops--;
}
/* NOLINTEND(misc-no-recursion) */

static void search_callers(search *self, const code_note *note, py_frame *frame) {
    for (int i = 0; i < MOST_CALLERS && !note->qualified_name; i++) {
        frame = MEMBER(py_frame *, frame, frame_previous);
        if (!frame)
            return;
        if (OBJECT_AT(frame, frame_globals) == self->globals)
            name_nested_code(self, code_of(frame), 0);
    }
}

static void find_name(const code_note *note, py_frame *frame) {
    /* A job that compiles code without end must not pay for a search each time. */
    static py_object *fruitless_globals;
    static int64_t retry_ns;
    search self = {.globals = OBJECT_AT(frame, frame_globals), .objects_left = MOST_OBJECTS};
    int64_t start_ns = wk_agent_now_ns();
    if (self.globals == fruitless_globals && start_ns < retry_ns)
        return;
    py_object *module = PyDict_GetItemString(self.globals, "__name__");
    self.module = is_string(module) ? module : NULL;
    search_callers(&self, note, frame);
    self.objects_left = MOST_OBJECTS;
    if (!note->qualified_name)
        visit_values(&self, self.globals);
    if (!note->qualified_name) {
        fruitless_globals = self.globals;
        retry_ns = start_ns + SEARCH_SHARE * (wk_agent_now_ns() - start_ns);
    }
}

void text_add_function_name(text *out, code_note *note, py_frame *frame) {
    if (layout.minor < 11 && !note->qualified_name)
        find_name(note, frame);
    if (note->qualified_name)
        text_add(out, note->qualified_name);
    else
        text_add_string(out, OBJECT_AT(note->code, code_name));
}
