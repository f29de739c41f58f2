#include "value_types.h"

#include "exclusion.h"
#include "journal.h"

enum {
    CLASS_BITS = 10,
    GENERIC_BITS = 9,
    LONGEST_NAME = 256,
    DEEPEST_LOOK = 2,      /* list[list[int]], but list[list[list]] */
    MOST_EMPTY_SLOTS = 64, /* of a set or dict, that one look passes over */
    OLD_KEYS_ENTRY_COUNT = 32,
};

typedef struct {
    py_object *type; /* NULL for a class that could not be known again */
    uint32_t version;
    uint32_t id : 31;
    bool is_generic : 1;
} cached_class;

/* For those of one or two members, which are nearly all. */
typedef struct {
    uint64_t key;
    uint32_t id;
} cached_generic;

typedef struct {
    py_object *key;
    ptrdiff_t hash; /* -1 where a key was removed */
} set_entry;

uint64_t values_seen;
static cached_class classes[1 << CLASS_BITS];
static cached_generic generics[1 << GENERIC_BITS];
static py_object *module_key;

bool value_types_reset(void) {
    memset(classes, 0, sizeof classes);
    memset(generics, 0, sizeof generics);
    if (!module_key)
        module_key = PyUnicode_InternFromString("__module__");
    return module_key != NULL;
}

py_object *class_module(py_object *type) {
    py_object *members = type_has(type, FLAG_HEAP_TYPE) ? OBJECT_AT(type, type_dict) : NULL;
    return members ? PyDict_GetItem(members, module_key) : NULL;
}

static bool is_mock(py_object *type) {
    py_object *ancestors = OBJECT_AT(type, type_ancestors);
    for (ptrdiff_t i = 0; ancestors && i < length_of(ancestors); i++) {
        py_object *ancestor = tuple_items(ancestors)[i];
        if (strcmp(MEMBER(const char *, ancestor, type_name), "NonCallableMock") == 0 &&
            (string_is(class_module(ancestor), "unittest.mock") ||
             string_is(class_module(ancestor), "mock.mock")))
            return true;
    }
    return false;
}

static void add_sanitized(text *out, const char *name, const char *dot) {
    if (!*name)
        text_add_byte(out, '?');
    for (; *name; name++) {
        char letter = (char)(*name | 0x20);
        bool plain = (letter >= 'a' && letter <= 'z') || (*name >= '0' && *name <= '9') ||
                     *name & 0x80 || *name == '_' || *name == '<' || *name == '>';
        if (*name == '.')
            text_add(out, dot);
        else
            text_add_byte(out, (char)(plain ? *name : '?'));
    }
}

/* A class written in C has one name, whose last dot ends the module. */
static void split_static_name(const char *whole, text *module, text *name) {
    const char *start = whole + strlen(whole);
    while (start > whole && start[-1] != '.')
        start--;
    text_add(name, start);
    if (start == whole)
        text_add(module, "builtins");
    for (; whole + 1 < start; whole++)
        text_add_byte(module, *whole);
}

void text_add_class(text *out, py_object *type) {
    char module_bytes[LONGEST_NAME], name_bytes[LONGEST_NAME];
    text module = TEXT_IN(module_bytes), name = TEXT_IN(name_bytes);
    if (type == type_of(none())) {
        text_add(out, "None");
        return;
    }
    if (!type_has(type, FLAG_HEAP_TYPE)) {
        split_static_name(MEMBER(const char *, type, type_name), &module, &name);
    } else if (is_mock(type)) {
        split_static_name("unittest.mock.Mock", &module, &name);
    } else {
        text_add_module(&module, class_module(type));
        text_add_string(&name, OBJECT_AT(type, type_qualified_name));
    }
    if (strcmp(module.bytes, "builtins") != 0) {
        add_sanitized(out, module.bytes, ".");
        text_add_byte(out, '.');
    }
    add_sanitized(out, name.bytes, "::");
}

uint32_t any_type(void) {
    return journal_intern(PY_RECORD_CLASS, "Any", sizeof "Any");
}

/* One written in C is never freed, and needs no version. */
static bool can_be_known_again(py_object *type) {
    unsigned long flags = MEMBER(unsigned long, type, type_flags);
    return !(flags & FLAG_HEAP_TYPE) ||
           (class_version(type) && !(layout.flag_valid_version & ~flags));
}

static __attribute__((noinline)) cached_class describe_class(py_object *type) {
    char bytes[3 * LONGEST_NAME];
    text name = TEXT_IN(bytes);
    text_add_class(&name, type);
    /* A class gets its version from the first look-up. This one calls no descriptor. */
    if (_PyType_Lookup && !can_be_known_again(type))
        _PyType_Lookup(type, module_key);
    return (cached_class){
        .type = can_be_known_again(type) ? type : NULL,
        .version = class_version(type),
        .id = journal_intern(PY_RECORD_CLASS, name.bytes, name.length + 1),
        .is_generic = type == &PyList_Type || type == &PyTuple_Type || type == &PyDict_Type ||
                      type == &PySet_Type || type == &PyFrozenSet_Type || type_has(type, FLAG_TYPE),
    };
}

static inline const cached_class *class_of(py_object *type) {
    cached_class *cached = &classes[hash_bits((uintptr_t)type, CLASS_BITS)];
    if (cached->type != type || cached->version != class_version(type))
        *cached = describe_class(type);
    return cached;
}

bool is_settled_class(py_object *type) {
    const cached_class *class = class_of(type);
    return class->type && !class->is_generic;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than DEEPEST_LOOK */
static uint32_t generic_type(py_object *value, int depth);

static inline uint32_t type_at(py_object *value, int depth) {
    values_seen++;
    cached_class class = *class_of(type_of(value));
    uint32_t generic = class.is_generic ? generic_type(value, depth) : 0;
    return generic ? generic : class.id;
}

/* NULL is an element that C code has yet to fill in. */
static void add_member(type_set *set, py_object *value, int depth) {
    uint32_t id = value ? type_at(value, depth) : any_type(), place = 0;
    while (place < set->count && set->ids[place] < id)
        place++;
    if (place < set->count && set->ids[place] == id)
        return;
    for (uint32_t i = set->count++; i > place; i--)
        set->ids[i] = set->ids[i - 1];
    set->ids[place] = id;
}

/* In each of these, `depth` is that of the elements. */
static ptrdiff_t most_elements(int depth) {
    return depth < DEEPEST_LOOK ? PY_MOST_MEMBERS : PY_MOST_MEMBERS / 2;
}

/* Elements are picked before any is looked at, since that may let go of their container's lock. */
typedef struct {
    py_object *items[PY_MOST_MEMBERS];
    ptrdiff_t count;
} picked;

static void add_members(type_set *set, const picked *elements, int depth) {
    for (ptrdiff_t i = 0; i < elements->count; i++)
        add_member(set, elements->items[i], depth);
}

/* Looks at the first, the last, and some spread evenly between them, of a list or a tuple. */
static void look_at_sequence(py_object *sequence, int depth, type_set *elements) {
    py_critical_section section;
    container_lock(&section, sequence);
    py_object **items =
        type_of(sequence) == &PyList_Type ? list_items(sequence) : tuple_items(sequence);
    ptrdiff_t looks = most_elements(depth), length = length_of(sequence);
    picked some;
    some.count = length < looks ? length : looks;
    for (ptrdiff_t i = 0; i < some.count; i++)
        some.items[i] = held(items[length <= looks ? i : i * (length - 1) / (looks - 1)]);
    container_unlock(&section);
    add_members(elements, &some, depth);
}

static void look_at_set(py_object *set, int depth, type_set *elements) {
    py_critical_section section;
    container_lock(&section, set);
    const set_entry *table = MEMBER(const set_entry *, set, set_table);
    ptrdiff_t mask = MEMBER(ptrdiff_t, set, set_mask);
    /* Consecutive integers fill one run of a large table, so an odd stride goes all over it. */
    ptrdiff_t stride = mask / MOST_EMPTY_SLOTS | 1;
    picked some = {0};
    for (ptrdiff_t i = 0; i <= mask && i < MOST_EMPTY_SLOTS && some.count < most_elements(depth);
         i++) {
        const set_entry *entry = &table[i * stride & mask];
        if (entry->key && entry->hash != -1)
            some.items[some.count++] = held(entry->key);
    }
    container_unlock(&section);
    add_members(elements, &some, depth);
}

/* `keys` may be NULL. */
static void look_at_dict(py_object *dict, int depth, type_set *keys, type_set *values) {
    if (!MEMBER(ptrdiff_t, dict, dict_length))
        return;
    py_critical_section section;
    container_lock(&section, dict);
    int32_t offset =
        layout.keys_entry_count == PY_ABSENT ? OLD_KEYS_ENTRY_COUNT : layout.keys_entry_count;
    ptrdiff_t entry_count = *(ptrdiff_t *)(MEMBER(char *, dict, dict_keys) + offset);
    /* A dict that serves as a queue may start with any number of removed entries. */
    bool sparse = entry_count - MEMBER(ptrdiff_t, dict, dict_length) > MOST_EMPTY_SLOTS;
    ptrdiff_t position = sparse ? entry_count - MOST_EMPTY_SLOTS : 0;
    py_object *key = NULL, *value = NULL;
    picked some_keys = {0}, some_values = {0};
    while (some_values.count < most_elements(depth) && PyDict_Next(dict, &position, &key, &value)) {
        if (keys)
            some_keys.items[some_keys.count++] = held(key);
        some_values.items[some_values.count++] = held(value);
    }
    container_unlock(&section);
    add_members(keys, &some_keys, depth);
    add_members(values, &some_values, depth);
}

static __attribute__((noinline)) uint32_t record_generic(py_generic generic, const type_set *keys,
                                                         const type_set *values) {
    py_generic_record record;
    uint32_t count = 0;
    record.generic = generic;
    record.key_count = keys ? keys->count : 0;
    for (uint32_t i = 0; i < record.key_count; i++)
        record.members[count++] = keys->ids[i];
    for (uint32_t i = 0; i < values->count; i++)
        record.members[count++] = values->ids[i];
    return journal_intern(PY_RECORD_GENERIC, &record,
                          offsetof(py_generic_record, members) + count * sizeof(uint32_t));
}

static inline uint32_t intern_generic(py_generic generic, const type_set *keys,
                                      const type_set *values) {
    uint32_t key_count = keys ? keys->count : 0, count = key_count + values->count;
    if (count > 2)
        return record_generic(generic, keys, values);
    uint64_t first = key_count ? keys->ids[0] : count ? values->ids[0] : 0;
    uint64_t second = count == 2 ? values->ids[values->count - 1] : 0;
    uint64_t key = first << 32 | second << 8 | count << 4 | (generic + 1);
    cached_generic *cached = &generics[hash_bits(key, GENERIC_BITS)];
    if (cached->key != key)
        *cached = (cached_generic){key, record_generic(generic, keys, values)};
    return cached->id;
}

static uint32_t tuple_type(py_object *tuple, int depth) {
    type_set elements = {0};
    py_object **items = tuple_items(tuple);
    if (length_of(tuple) > PY_MOST_MEMBERS) {
        look_at_sequence(tuple, depth, &elements);
        return intern_generic(PY_GENERIC_LONG_TUPLE, NULL, &elements);
    }
    for (ptrdiff_t i = 0; i < length_of(tuple); i++)
        elements.ids[elements.count++] = items[i] ? type_at(items[i], depth) : any_type();
    return intern_generic(PY_GENERIC_TUPLE, NULL, &elements);
}

/* 0 if its elements were not seen. */
static uint32_t generic_type(py_object *value, int depth) {
    py_object *type = type_of(value);
    type_set keys = {0}, elements = {0};
    if (type_has(type, FLAG_TYPE)) {
        elements.ids[elements.count++] = class_of(value)->id;
        return intern_generic(PY_GENERIC_TYPE, NULL, &elements);
    }
    if (++depth > DEEPEST_LOOK)
        return 0;
    if (type == &PyTuple_Type)
        return tuple_type(value, depth);
    if (type == &PyList_Type) {
        look_at_sequence(value, depth, &elements);
        return intern_generic(PY_GENERIC_LIST, NULL, &elements);
    }
    if (type == &PyDict_Type) {
        look_at_dict(value, depth, &keys, &elements);
        bool unseen = !elements.count && MEMBER(ptrdiff_t, value, dict_length);
        return unseen ? 0 : intern_generic(PY_GENERIC_DICT, &keys, &elements);
    }
    look_at_set(value, depth, &elements);
    if (!elements.count && MEMBER(ptrdiff_t, value, set_length))
        return 0;
    return intern_generic(type == &PySet_Type ? PY_GENERIC_SET : PY_GENERIC_FROZENSET, NULL,
                          &elements);
}
/* NOLINTEND(misc-no-recursion) */

uint32_t value_type(py_object *value) {
    return type_at(value, 0);
}

void find_variadic_types(py_object *tuple_or_dict, type_set *elements) {
    elements->count = 0;
    if (type_of(tuple_or_dict) == &PyTuple_Type)
        look_at_sequence(tuple_or_dict, 0, elements);
    else if (type_of(tuple_or_dict) == &PyDict_Type)
        look_at_dict(tuple_or_dict, 0, NULL, elements);
}
