#include "objects.h"

#include "wick/memory.h"

enum {
    LONGEST_STRING = 16384,
    LARGEST_BYTES = 64 << 20,
    MOST_ITEMS = 1 << 18,
    DIGIT_BITS = 30,
};

/* PyDictKeysObject is private to dictobject.c before 3.11, so no header gives these. */
enum {
    OLD_KEYS_SIZE = 8,
    OLD_KEYS_ENTRY_COUNT = 32,
    OLD_KEYS_INDICES = 40
};

uint64_t py_type_of(const py_interpreter *python, uint64_t object) {
    return object ? py_read_word(python, object + python->layout.object_type) : 0;
}

bool py_is(const py_interpreter *python, uint64_t object, uint32_t flags) {
    uint64_t type = py_type_of(python, object);
    return type && (py_read_word(python, type + python->layout.type_flags) & flags);
}

bool py_type_is_named(const py_interpreter *python, uint64_t type, const char *name) {
    char actual[32];
    size_t size = strlen(name) + 1;
    return size <= sizeof actual &&
           wk_memory_read(python->pid, py_read_word(python, type + python->layout.type_name),
                          actual, size) &&
           memcmp(actual, name, size) == 0;
}

static char *characters_to_utf8(const uint8_t *data, size_t length, size_t width) {
    GString *text = g_string_sized_new(length);
    for (size_t i = 0; i < length; i++) {
        gunichar character = 0;
        memcpy(&character, data + i * width, width);
        /* A file name that is not UTF-8 comes as lone surrogates. */
        g_string_append_unichar(text,
                                character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, false);
}

char *py_read_string(const py_interpreter *python, uint64_t object, py_extent *extent) {
    const py_layout *layout = &python->layout;
    uint8_t header[64];
    if (!py_is(python, object, PY_FLAG_STRING) ||
        !wk_memory_read(python->pid, object, header, layout->string_ascii_data))
        return NULL;
    uint32_t state = (uint32_t)py_int(header, layout->string_state);
    uint64_t length = py_word(header, layout->string_length);
    size_t width = state >> layout->string_kind_bit & 7;
    bool ascii = state >> layout->string_ascii_bit & 1;
    uint64_t data = object + layout->string_compact_data;
    if (!(state >> layout->string_compact_bit & 1)) /* an instance of a subclass */
        data = py_read_word(python, data);
    else if (ascii)
        data = object + layout->string_ascii_data;
    if (width != 1 && width != 2 && width != 4)
        return NULL;
    length = MIN(length, LONGEST_STRING);
    g_autofree uint8_t *characters = g_malloc(length * width + 1);
    if (!wk_memory_read(python->pid, data, characters, length * width))
        return NULL;
    if (extent)
        *extent = (py_extent){data, (length + 1) * width};
    return characters_to_utf8(characters, length, width);
}

GBytes *py_read_bytes(const py_interpreter *python, uint64_t object, py_extent *extent) {
    uint64_t size = py_read_word(python, object + python->layout.object_length);
    if (!py_is(python, object, PY_FLAG_BYTES) || size > LARGEST_BYTES)
        return NULL;
    g_autofree uint8_t *data = g_malloc(size + 1);
    if (!wk_memory_read(python->pid, object + python->layout.bytes_data, data, size))
        return NULL;
    if (extent)
        *extent = (py_extent){object + python->layout.bytes_data, size + 1};
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

uint64_t py_read_unsigned(const py_interpreter *python, uint64_t object) {
    if (!py_is(python, object, PY_FLAG_INT))
        return 0;
    /* From 3.12 the length shares its word with three bits of sign and flags. */
    uint64_t length = py_read_word(python, object + python->layout.object_length);
    length >>= python->layout.minor >= 12 ? 3 : 0;
    uint32_t digits[2] = {0};
    if (length > G_N_ELEMENTS(digits) ||
        !wk_memory_read(python->pid, object + python->layout.integer_digits, digits,
                        length * sizeof *digits))
        return 0;
    return (uint64_t)digits[1] << DIGIT_BITS | digits[0];
}

static GArray *read_words(const py_interpreter *python, uint64_t address, uint64_t count) {
    GArray *words = g_array_new(false, false, sizeof(uint64_t));
    g_array_set_size(words, count <= 3 * (uint64_t)MOST_ITEMS ? (guint)count : 0);
    if (words->len && !wk_memory_read(python->pid, address, words->data, count * sizeof(uint64_t)))
        g_array_set_size(words, 0);
    return words;
}

GArray *py_read_tuple(const py_interpreter *python, uint64_t object) {
    uint64_t length = py_is(python, object, PY_FLAG_TUPLE)
                          ? py_read_word(python, object + python->layout.object_length)
                          : 0;
    return read_words(python, object + python->layout.tuple_items, length);
}

typedef struct {
    uint64_t address, count;
    bool with_hashes; /* an entry is hash, key, value; otherwise key, value */
} entry_table;

static entry_table find_entries(const py_interpreter *python, uint64_t keys) {
    const py_layout *layout = &python->layout;
    uint8_t header[OLD_KEYS_INDICES];
    if (!keys || !wk_memory_read(python->pid, keys, header, sizeof header))
        return (entry_table){0};
    if (layout->keys_indices == PY_ABSENT) {
        uint64_t size = py_word(header, OLD_KEYS_SIZE);
        uint64_t index_width = size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4;
        return (entry_table){keys + OLD_KEYS_INDICES + size * index_width,
                             py_word(header, OLD_KEYS_ENTRY_COUNT), true};
    }
    uint64_t index_bytes = UINT64_C(1) << (header[layout->keys_log2_index_bytes] & 63);
    return (entry_table){keys + layout->keys_indices + index_bytes,
                         py_word(header, layout->keys_entry_count), header[layout->keys_kind] == 0};
}

/* `values` is 0 unless the keys are shared among instances, which then keep their own values. */
static GArray *read_items(const py_interpreter *python, uint64_t keys, uint64_t values,
                          uint64_t most) {
    GArray *items = g_array_new(false, false, sizeof(py_item));
    entry_table table = find_entries(python, keys);
    size_t stride = table.with_hashes ? 3 : 2;
    table.count = MIN(table.count, most);
    if (table.count > MOST_ITEMS)
        return items;
    g_autoptr(GArray) entries = read_words(python, table.address, table.count * stride);
    g_autoptr(GArray) split =
        read_words(python, values + python->layout.values_items, values ? table.count : 0);
    for (size_t i = 0; i < entries->len / stride && (!values || i < split->len); i++) {
        const uint64_t *entry = &g_array_index(entries, uint64_t, i * stride);
        py_item item = {.key = entry[stride - 2],
                        .value = values ? g_array_index(split, uint64_t, i) : entry[stride - 1],
                        .hash = table.with_hashes ? entry[0] : 0};
        if (item.key && item.value)
            g_array_append_val(items, item);
    }
    return items;
}

GArray *py_read_dict_start(const py_interpreter *python, uint64_t object, uint64_t entries) {
    if (!py_is(python, object, PY_FLAG_DICT))
        return read_items(python, 0, 0, 0);
    return read_items(python, py_read_word(python, object + python->layout.dict_keys),
                      py_read_word(python, object + python->layout.dict_values), entries);
}

GArray *py_read_dict(const py_interpreter *python, uint64_t object) {
    return py_read_dict_start(python, object, UINT64_MAX);
}

/* From 3.11 an instance has only an array of values until something asks for its __dict__. */
static uint64_t find_bare_values(const py_interpreter *python, uint64_t object, uint64_t type,
                                 uint64_t flags, uint64_t dict) {
    const py_layout *layout = &python->layout;
    if (layout->minor == 11)
        return dict ? 0 : py_read_word(python, object + layout->object_managed_values);
    if (layout->minor == 12) /* one word holds either, and the values are tagged by being odd */
        return dict & 1 ? dict + 1 : 0;
    if (dict || !(flags & layout->flag_inline_values))
        return 0;
    return object + (layout->minor == 13 ? (uint64_t)layout->object_size
                                         : py_read_word(python, type + layout->type_instance_size));
}

GArray *py_read_attributes(const py_interpreter *python, uint64_t object) {
    const py_layout *layout = &python->layout;
    uint64_t type = py_type_of(python, object);
    uint64_t flags = py_read_word(python, type + layout->type_flags);
    if (!(flags & layout->flag_managed_dict)) {
        int64_t offset = (int64_t)py_read_word(python, type + layout->type_dict_offset);
        return py_read_dict(python, offset > 0 ? py_read_word(python, object + offset) : 0);
    }
    uint64_t dict = py_read_word(python, object + layout->object_managed_dict);
    uint64_t values = find_bare_values(python, object, type, flags, dict);
    if (!values)
        return py_read_dict(python, dict);
    return read_items(python, py_read_word(python, type + layout->type_shared_keys), values,
                      UINT64_MAX);
}

static bool string_equals(const py_interpreter *python, uint64_t object, const char *text) {
    if (py_read_word(python, object + python->layout.string_length) != strlen(text))
        return false;
    g_autofree char *actual = py_read_string(python, object, NULL);
    return g_strcmp0(actual, text) == 0;
}

uint64_t py_find_item(const py_interpreter *python, const GArray *items, const char *key,
                      uint64_t *known_key) {
    const py_item *item = (const py_item *)items->data;
    for (guint i = 0; i < items->len; i++)
        if (item[i].key == *known_key)
            return item[i].value;
    for (guint i = 0; i < items->len; i++) {
        if (string_equals(python, item[i].key, key)) {
            *known_key = item[i].key;
            return item[i].value;
        }
    }
    return 0;
}
