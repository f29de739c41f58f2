#include "recorder.h"

#include <stdlib.h>

#include "../origin.h"
#include "journal.h"
#include "qualified_names.h"
#include "value_types.h"

enum {
    ROW_BITS = 11,
    SHORTCUT_BITS = 12,
    MOST_TYPES_IN_SLOT = 256,
    LONGEST_TEXT = 4096 + 2,
    LARGEST_LINE_TABLE = 1 << 16,
};

typedef struct {
    uint64_t key;
    uint32_t id;
} cached_row;

/* Straight from a slot and a class to their row. */
typedef struct {
    py_object *type;
    uint32_t version;
    uint32_t place; /* the function and the slot */
    uint32_t row;
} shortcut;

_Atomic bool recording;
uint32_t recorder_generation;
static bool wants_internal;
static char included[PY_LONGEST_PACKAGES + 2]; /* ends with an empty string */
static py_object *name_key, *package_key;
static cached_row rows[1 << ROW_BITS];
static shortcut shortcuts[1 << SHORTCUT_BITS];

bool recorder_configure(const py_request *request, const char *packages) {
    recorder_generation++;
    wants_internal = request->flags & PY_TYPES_INTERNAL;
    memcpy(included, packages, request->payload_size);
    memset(included + request->payload_size, 0, 2);
    memset(rows, 0, sizeof rows);
    memset(shortcuts, 0, sizeof shortcuts);
    if (!name_key)
        name_key = PyUnicode_InternFromString("__name__");
    if (!package_key)
        package_key = PyUnicode_InternFromString("__package__");
    return name_key && package_key && value_types_reset() && code_notes_prepare();
}

/* Modules, class bodies, comprehensions and annotations have code too. */
static bool is_function(const code_note *note) {
    py_object *name = OBJECT_AT(note->code, code_name);
    ptrdiff_t length = PyUnicode_GetLength(name), start = length;
    while (start > 0 && PyUnicode_ReadChar(name, start - 1) != '.')
        start--;
    char bytes[sizeof "__annotate__" + 1];
    text bare = TEXT_IN(bytes);
    for (; start < length; start++) {
        uint32_t character = PyUnicode_ReadChar(name, start);
        text_add_byte(&bare, (char)(character < 0x80 ? character : '?'));
    }
    if (!(note->flags & PY_CODE_FUNCTION) || note->parameter_count > PY_MOST_PARAMETERS)
        return false;
    /* The compiler's own parameters have names that no program could write. */
    if (note->parameter_count &&
        string_is(tuple_items(OBJECT_AT(note->code, code_local_names))[0], ".format"))
        return false;
    return bytes[0] == '<' ? strcmp(bytes, "<lambda>") == 0 : strcmp(bytes, "__annotate__") != 0;
}

/* The rule of wk_types_options_cover. */
static bool is_covered(const char *file, const char *module, py_frame *frame) {
    py_origin origin = py_origin_of(file, layout.minor);
    if (wants_internal || origin == PY_ORIGIN_OWN ||
        (origin == PY_ORIGIN_UNKNOWN && strcmp(module, "__main__") == 0))
        return true;
    /* What `python -m` runs is called __main__, but knows its package. */
    static char parent_bytes[LONGEST_TEXT];
    text parent = TEXT_IN(parent_bytes);
    if (strcmp(module, "__main__") == 0) {
        text_add_module(&parent, PyDict_GetItem(OBJECT_AT(frame, frame_globals), package_key));
        module = *parent.bytes ? parent.bytes : module;
    }
    for (const char *package = included; *package; package += strlen(package) + 1) {
        const char *rest = py_after(module, package);
        if (rest && (!*rest || *rest == '.'))
            return true;
    }
    return false;
}

/* Starts the string after the one that `last` holds. */
static text next_string(text last) {
    char *start = last.bytes + last.length + 1;
    *start = 0;
    return (text){start, 0, LONGEST_TEXT};
}

static uint32_t intern_function(code_note *note, py_frame *frame, const char *file,
                                const char *module) {
    py_object *code = note->code, *line_table = OBJECT_AT(code, code_lines);
    size_t table_size = length_of(line_table) <= LARGEST_LINE_TABLE ? length_of(line_table) : 0;
    py_function_record *record =
        malloc(sizeof *record + table_size + (3 + note->parameter_count) * (size_t)LONGEST_TEXT);
    if (!record)
        return 0;
    *record = (py_function_record){
        .flags = note->flags,
        .first_line = MEMBER(uint32_t, code, code_first_line),
        .unit_count = code_unit_count(code),
        .line_table_size = (uint32_t)table_size,
        .positional_count = MEMBER(uint32_t, code, code_positional_count),
        .positional_only_count = MEMBER(uint32_t, code, code_positional_only_count),
        .keyword_only_count = MEMBER(uint32_t, code, code_keyword_only_count),
    };
    memcpy(record + 1, &MEMBER(char, line_table, bytes_data), table_size);
    text string = next_string((text){.bytes = (char *)(record + 1) + table_size - 1});
    text_add_function_name(&string, note, frame);
    string = next_string(string);
    text_add(&string, file);
    string = next_string(string);
    text_add(&string, module);
    for (uint32_t i = 0; i < note->parameter_count; i++) {
        string = next_string(string);
        text_add_string(&string, tuple_items(OBJECT_AT(code, code_local_names))[i]);
    }
    size_t size = (size_t)(string.bytes - (char *)record) + string.length + 1;
    uint32_t id = journal_intern(PY_RECORD_FUNCTION, record, size);
    free(record);
    return id;
}

static __attribute__((noinline)) void decide(code_note *note, py_frame *frame) {
    /* Not on the stack, of which a thread of the job may have little left. */
    static char file_bytes[LONGEST_TEXT], module_bytes[LONGEST_TEXT];
    note->generation = recorder_generation;
    note->function = note->call_row = note->starts = note->exits = 0;
    if (!is_function(note))
        return;
    text file = TEXT_IN(file_bytes), module = TEXT_IN(module_bytes);
    text_add_string(&file, OBJECT_AT(note->code, code_file));
    text_add_module(&module, PyDict_GetItem(OBJECT_AT(frame, frame_globals), name_key));
    if (!is_covered(file.bytes, module.bytes, frame))
        return;
    memset(note->type_counts, 0, sizeof note->type_counts);
    for (uint32_t i = 0; i < note->parameter_count; i++)
        note->parameters[i].type_count = 0;
    note->function = intern_function(note, frame, file.bytes, module.bytes);
}

code_note *recorder_note(py_frame *frame) {
    code_note *note = note_of(code_of(frame));
    if (note && note->generation != recorder_generation)
        decide(note, frame);
    return note;
}

static __attribute__((noinline)) uint32_t find_row(code_note *note, int32_t slot, uint32_t type) {
    py_row_record row = {note->function, slot, type};
    uint32_t id = journal_find(PY_RECORD_ROW, &row, sizeof row);
    if (id || (!type && slot >= PY_SLOT_YIELD))
        return id;
    uint16_t *type_count =
        slot < 0 ? &note->type_counts[slot - PY_SLOT_CALL] : &note->parameters[slot].type_count;
    if (*type_count == MOST_TYPES_IN_SLOT) {
        row.type = any_type();
        return row.type ? journal_intern(PY_RECORD_ROW, &row, sizeof row) : 0;
    }
    ++*type_count;
    note->starts = note->exits = 0;
    return journal_intern(PY_RECORD_ROW, &row, sizeof row);
}

/* Row 0 takes the counts of whatever found no room. */
static inline uint32_t count(code_note *note, int32_t slot, uint32_t type) {
    uint64_t key = (uint64_t)note->function << 40 | (uint64_t)type << 16 | (uint16_t)slot;
    cached_row *cached = &rows[hash_bits(key, ROW_BITS)];
    if (cached->key != key)
        *cached = (cached_row){key, find_row(note, slot, type)};
    journal_count(cached->id);
    return cached->id;
}

static __attribute__((noinline)) void count_slowly(code_note *note, int32_t slot, py_object *value,
                                                   shortcut *way, uint32_t place) {
    py_object *type = type_of(value);
    uint32_t row = count(note, slot, value_type(value));
    if (is_settled_class(type))
        *way = (shortcut){type, class_version(type), place, row};
}

static inline void count_value(code_note *note, int32_t slot, py_object *value) {
    py_object *type = type_of(value);
    uint32_t place = note->function << 9 | (uint32_t)(slot - PY_SLOT_CALL);
    shortcut *way = &shortcuts[hash_bits((uintptr_t)type ^ (uint64_t)place << 20, SHORTCUT_BITS)];
    if (way->type != type || way->place != place || way->version != class_version(type)) {
        count_slowly(note, slot, value, way, place);
        return;
    }
    values_seen++;
    journal_count(way->row);
}

static __attribute__((noinline)) void count_elements(code_note *note, int32_t slot,
                                                     py_object *value) {
    type_set elements;
    find_variadic_types(value, &elements);
    for (uint32_t i = 0; i < elements.count; i++)
        count(note, slot, elements.ids[i]);
}

void record_call(code_note *note, py_frame *frame) {
    py_object **locals = &OBJECT_AT(frame, frame_locals);
    note->starts++;
    if (note->call_row)
        journal_count(note->call_row);
    else
        note->call_row = count(note, PY_SLOT_CALL, 0);
    for (int32_t i = 0; i < (int32_t)note->parameter_count; i++) {
        const parameter_note *parameter = &note->parameters[i];
        py_object *value = untagged(locals[parameter->local]);
        if (parameter->in_cell && value && type_of(value) == &PyCell_Type)
            value = OBJECT_AT(value, cell_value);
        if (value && parameter->variadic)
            count_elements(note, i, value);
        else if (value)
            count_value(note, i, value);
    }
}

void record_return(code_note *note, py_object *value) {
    note->exits++;
    count_value(note, PY_SLOT_RETURN, value);
}

void record_raise(code_note *note) {
    note->exits++;
    count(note, PY_SLOT_RAISE, 0);
}

/* What an asynchronous generator yields comes in a wrapper, and what it awaits does not. */
static py_object *unwrap_async_yield(py_object *value) {
    py_object *type = type_of(value);
    bool wrapped = !type_has(type, FLAG_HEAP_TYPE) && strcmp(MEMBER(const char *, type, type_name),
                                                             "async_generator_wrapped_value") == 0;
    return wrapped ? OBJECT_AT(value, object_size) : NULL;
}

void record_suspension(code_note *note, py_object *value) {
    note->exits++;
    if (note->flags & PY_CODE_ASYNC_GENERATOR)
        value = unwrap_async_yield(value);
    if (value && !(note->flags & PY_CODE_COROUTINE))
        count_value(note, PY_SLOT_YIELD, value);
}
