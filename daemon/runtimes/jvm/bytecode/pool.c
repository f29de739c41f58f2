/* A constant has a tag, and a word in the table behind the pool's header. What in a class file is
 * two indexes is two halves of an int there, the first one low. */
#include "pool.h"

#include <inttypes.h>
#include <string.h>

#include "../names.h"
#include "wick/memory.h"

enum {
    TAG_INT = 3,
    TAG_FLOAT,
    TAG_LONG,
    TAG_DOUBLE,
    TAG_CLASS,
    TAG_STRING,
    TAG_FIELD,
    TAG_METHOD,
    TAG_INTERFACE_METHOD,
    TAG_METHOD_HANDLE = 15,
    TAG_METHOD_TYPE,
    TAG_DYNAMIC,
    TAG_DYNAMIC_CALL,
    /* HotSpot's own. */
    TAG_UNRESOLVED_CLASS = 100,
    TAG_FAILED_CLASS = 103,
    TAG_FAILED_METHOD_HANDLE,
    TAG_FAILED_METHOD_TYPE,
    TAG_FAILED_DYNAMIC,
};

enum {
    MOST_STRING_CHARACTERS = 120,
    MOST_NAME_CHARACTERS = 1000,
};

static char *read_symbol(const jvm_vm *vm, uint64_t symbol) {
    size_t length = jvm_read(vm, symbol + vm->at.symbol_length, 2);
    g_autofree char *text = g_malloc0(length + 1);
    return length && wk_memory_read(vm->pid, symbol + vm->at.symbol_body, text, length)
               ? g_steal_pointer(&text)
               : NULL;
}

uint64_t jvm_pool_word(const jvm_vm *vm, uint64_t pool, uint64_t index) {
    return index ? jvm_read(vm, pool + vm->at.pool_header_size + 8 * index, 8) : 0;
}

char *jvm_pool_text(const jvm_vm *vm, uint64_t pool, uint64_t index) {
    return index ? read_symbol(vm, jvm_pool_word(vm, pool, index)) : NULL;
}

char *jvm_pool_class(const jvm_vm *vm, uint64_t pool) {
    uint64_t holder = jvm_read(vm, pool + vm->at.pool_holder, 8);
    return read_symbol(vm, jvm_read(vm, holder + vm->at.class_name, 8));
}

typedef struct {
    const jvm_vm *vm;
    uint64_t pool;
    GString *text;
} describer;

/* The JVM writes NUL in two bytes, and each half of a surrogate pair in three. */
static gunichar take_unit(const char **next) {
    uint8_t first = (uint8_t) * (*next)++;
    int more = first >= 0xe0 ? 2 : first >= 0xc0;
    gunichar unit = more ? first & 0x3f >> more : first;
    for (; more > 0 && **next; more--)
        unit = unit << 6 | (*(*next)++ & 0x3f);
    return unit;
}

static gunichar take_character(const char **next) {
    gunichar high = take_unit(next);
    const char *after = *next;
    gunichar low = high >> 10 == 0x36 && *after ? take_unit(&after) : 0;
    if (low >> 10 != 0x37)
        return high;
    *next = after;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static void write_escaped(GString *text, const char *next, int most) {
    static const char SPECIAL[] = "\t\n\r\b\f\"'\\", LETTERS[] = "tnrbf\"'\\";
    for (; *next && most > 0; most--) {
        gunichar character = take_character(&next);
        const char *special = character && character < 128 ? strchr(SPECIAL, (int)character) : NULL;
        if (special)
            g_string_append_printf(text, "\\%c", LETTERS[special - SPECIAL]);
        else if (character <= UINT16_MAX && !g_unichar_isprint(character))
            g_string_append_printf(text, "\\u%04x", character);
        else
            g_string_append_unichar(text, character);
    }
    g_string_append(text, *next ? "..." : "");
}

static bool is_qualified_identifier(const char *name) {
    for (bool starts = true; *name;) {
        gunichar character = take_character(&name);
        if (!g_unichar_isalpha(character) && character != '_' && character != '$' &&
            (starts || (!g_unichar_isdigit(character) && character != '/')))
            return false;
        starts = character == '/';
    }
    return true;
}

static void write_text(describer *self, uint16_t index, bool is_name) {
    g_autofree char *text = jvm_pool_text(self->vm, self->pool, index);
    const char *quote = is_name && text && !is_qualified_identifier(text) ? "\"" : "";
    g_string_append(self->text, quote);
    write_escaped(self->text, text ? text : "?", MOST_NAME_CHARACTERS);
    g_string_append(self->text, quote);
}

static void write_name_and_type(describer *self, uint16_t index) {
    uint64_t slot = jvm_pool_word(self->vm, self->pool, index);
    write_text(self, slot, true);
    g_string_append_c(self->text, ':');
    write_text(self, slot >> 16, false);
}

static void write_member(describer *self, uint64_t slot, bool omits_own_class) {
    uint16_t name_index = jvm_pool_word(self->vm, self->pool, (uint16_t)slot) >> 16;
    g_autofree char *name = jvm_pool_text(self->vm, self->pool, name_index);
    g_autofree char *own = jvm_pool_class(self->vm, self->pool);
    if (!omits_own_class || g_strcmp0(name, own) != 0) {
        write_text(self, name_index, true);
        g_string_append_c(self->text, '.');
    }
    write_name_and_type(self, slot >> 16);
}

static void write_handle(describer *self, uint64_t slot) {
    static const char *const KINDS[] = {"getField",      "getStatic",        "putField",
                                        "putStatic",     "invokeVirtual",    "invokeStatic",
                                        "invokeSpecial", "newInvokeSpecial", "invokeInterface"};
    uint16_t kind = slot - 1;
    g_string_append_printf(self->text, "MethodHandle REF_%s ",
                           kind < G_N_ELEMENTS(KINDS) ? KINDS[kind] : "?");
    write_member(self, jvm_pool_word(self->vm, self->pool, (uint16_t)(slot >> 16)), false);
}

static void write_real(GString *text, double value, bool is_float) {
    g_autofree char *digits = jvm_real_text(value, is_float);
    g_string_append_printf(text, is_float ? "float %sf" : "double %sd", digits);
}

static bool write_literal(describer *self, uint8_t tag, uint64_t slot) {
    union {
        uint64_t slot;
        float single;
        double twice;
    } number = {slot};
    g_autofree char *string = tag == TAG_STRING ? read_symbol(self->vm, slot) : NULL;
    switch (tag) {
    case TAG_INT:
        g_string_append_printf(self->text, "int %" PRId32, (int32_t)slot);
        return true;
    case TAG_LONG:
        g_string_append_printf(self->text, "long %" PRId64 "l", (int64_t)slot);
        return true;
    case TAG_FLOAT:
    case TAG_DOUBLE:
        write_real(self->text, tag == TAG_FLOAT ? number.single : number.twice, tag == TAG_FLOAT);
        return true;
    case TAG_STRING:
        g_string_append(self->text, string ? "String " : "String");
        write_escaped(self->text, string ? string : "", MOST_STRING_CHARACTERS);
        return true;
    default:
        return false;
    }
}

static bool write_constant(describer *self, uint8_t tag, uint64_t slot) {
    switch (tag) {
    case TAG_CLASS:
    case TAG_UNRESOLVED_CLASS:
    case TAG_FAILED_CLASS:
        g_string_append(self->text, "class ");
        write_text(self, slot >> 16, true);
        return true;
    case TAG_FIELD:
    case TAG_METHOD:
    case TAG_INTERFACE_METHOD:
        g_string_append(self->text, tag == TAG_FIELD    ? "Field "
                                    : tag == TAG_METHOD ? "Method "
                                                        : "InterfaceMethod ");
        write_member(self, slot, true);
        return true;
    case TAG_METHOD_HANDLE:
    case TAG_FAILED_METHOD_HANDLE:
        write_handle(self, slot);
        return true;
    case TAG_METHOD_TYPE:
    case TAG_FAILED_METHOD_TYPE:
        g_string_append(self->text, "MethodType ");
        write_text(self, slot, false);
        return true;
    case TAG_DYNAMIC:
    case TAG_FAILED_DYNAMIC:
    case TAG_DYNAMIC_CALL:
        g_string_append_printf(
            self->text, "%sDynamic #%u:", tag == TAG_DYNAMIC_CALL ? "Invoke" : "", (uint16_t)slot);
        write_name_and_type(self, slot >> 16);
        return true;
    default:
        return write_literal(self, tag, slot);
    }
}

char *jvm_describe_constant(const jvm_vm *vm, uint64_t pool, uint32_t index) {
    uint64_t tags = jvm_read(vm, pool + vm->at.pool_tags, 8);
    describer self = {vm, pool, g_string_new(NULL)};
    bool is_known =
        write_constant(&self, jvm_array_item(vm, tags, index, 1), jvm_pool_word(vm, pool, index));
    return g_string_free(self.text, !is_known);
}
