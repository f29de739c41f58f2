#include "scalar_text.h"

#include <inttypes.h>
#include <math.h>

#include "wick/memory.h"

enum {
    MOST_CHARACTERS = 120,
    MOST_DIGITS = 35, /* a little over 1024 bits */
    DIGIT_BITS = 30,
    BILLION = 1000000000,
};

static void write_character(GString *text, gunichar character) {
    static const char CONTROLS[] = "\t\n\r", LETTERS[] = "tnr";
    const char *control = character && character < ' ' ? strchr(CONTROLS, (int)character) : NULL;
    if (control)
        g_string_append_printf(text, "\\%c", LETTERS[control - CONTROLS]);
    else if (character == ' ' || (g_unichar_validate(character) && g_unichar_isgraph(character) &&
                                  !g_unichar_isspace(character)))
        g_string_append_unichar(text, character);
    else if (character <= UINT8_MAX)
        g_string_append_printf(text, "\\x%02x", character);
    else
        g_string_append_printf(text, character <= UINT16_MAX ? "\\u%04x" : "\\U%08x", character);
}

void py_write_name(GString *text, const char *name) {
    for (int count = 0; *name && count < MOST_CHARACTERS; count++, name = g_utf8_next_char(name))
        write_character(text, g_utf8_get_char(name));
}

typedef struct {
    uint64_t address, length;
    size_t width;
    bool is_bytes;
} characters;

static bool write_quoted(GString *text, const py_interpreter *python, characters from) {
    size_t count = MIN(from.length, MOST_CHARACTERS);
    uint8_t data[MOST_CHARACTERS * sizeof(gunichar)];
    if (from.width > sizeof(gunichar) ||
        !wk_memory_read(python->pid, from.address, data, count * from.width))
        return false;
    gunichar all[MOST_CHARACTERS] = {0};
    bool has_single = false, has_double = false;
    for (size_t i = 0; i < count; i++) {
        memcpy(&all[i], data + i * from.width, from.width);
        has_single |= all[i] == '\'';
        has_double |= all[i] == '"';
    }
    char quote = has_single && !has_double ? '"' : '\'';
    g_string_append_printf(text, "%s%c", from.is_bytes ? "b" : "", quote);
    for (size_t i = 0; i < count; i++) {
        if (all[i] == (gunichar)quote || all[i] == '\\')
            g_string_append_c(text, '\\');
        if (from.is_bytes && all[i] > INT8_MAX)
            g_string_append_printf(text, "\\x%02x", all[i]);
        else
            write_character(text, all[i]);
    }
    g_string_append_c(text, quote);
    if (count < from.length)
        g_string_append_printf(text, "... %" PRIu64 " more", from.length - count);
    return true;
}

static bool write_string(GString *text, const py_interpreter *python, uint64_t object) {
    /* That text has lost its NULs and surrogates, but tells where the characters are. */
    py_extent extent;
    g_autofree char *lossy = py_read_string(python, object, &extent);
    return lossy &&
           write_quoted(text, python,
                        (characters){extent.address,
                                     py_read_word(python, object + python->layout.string_length),
                                     extent.size / (g_utf8_strlen(lossy, -1) + 1), false});
}

static bool write_bytes(GString *text, const py_interpreter *python, uint64_t object) {
    uint64_t length = py_read_word(python, object + python->layout.object_length);
    return write_quoted(text, python,
                        (characters){object + python->layout.bytes_data, length, 1, true});
}

/* Long division, which uses the digits up. */
static void write_decimal(GString *text, uint32_t *digits, size_t count) {
    gssize start = (gssize)text->len;
    do {
        uint64_t rest = 0;
        for (size_t i = count; i-- > 0;) {
            rest = rest << DIGIT_BITS | digits[i];
            digits[i] = (uint32_t)(rest / BILLION);
            rest %= BILLION;
        }
        while (count && !digits[count - 1])
            count--;
        char part[16];
        g_snprintf(part, sizeof part, "%0*u", count ? 9 : 1, (unsigned)rest);
        g_string_insert(text, start, part);
    } while (count);
}

static bool write_int(GString *text, const py_interpreter *python, uint64_t object) {
    /* The length has the sign, and from 3.12 shares its word with that and a flag. */
    uint64_t word = py_read_word(python, object + python->layout.object_length);
    bool tagged = python->layout.minor >= 12;
    bool negative = tagged ? (word & 3) == 2 : (int64_t)word < 0;
    uint64_t count = tagged ? word >> 3 : negative ? -word : word;
    uint64_t address = object + python->layout.integer_digits;
    uint32_t digits[MOST_DIGITS];
    if (count > MOST_DIGITS) {
        uint32_t top;
        if (!wk_memory_read(python->pid, address + (count - 1) * sizeof top, &top, sizeof top))
            return false;
        g_string_append_printf(text, "<%sint of %" PRIu64 " bits>", negative ? "negative " : "",
                               (count - 1) * DIGIT_BITS + g_bit_storage(top));
        return true;
    }
    if (!wk_memory_read(python->pid, address, digits, count * sizeof *digits))
        return false;
    g_string_append(text, negative ? "-" : "");
    write_decimal(text, digits, count);
    return true;
}

/* With the fewest digits that read back as the same number. */
static void write_double(GString *text, double value, int least_decimals) {
    if (!isfinite(value)) {
        g_string_append(text, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    char scientific[32];
    int decimals = -1;
    do
        g_snprintf(scientific, sizeof scientific, "%.*e", ++decimals, value);
    while (decimals < DBL_DECIMAL_DIG - 1 && g_ascii_strtod(scientific, NULL) != value);
    int exponent = (int)g_ascii_strtoll(strchr(scientific, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16)
        g_string_append(text, scientific);
    else
        g_string_append_printf(text, "%.*f", MAX(decimals - exponent, least_decimals), value);
}

static bool write_float(GString *text, const py_interpreter *python, uint64_t object) {
    double value;
    if (!wk_memory_read(python->pid, object + python->layout.float_value, &value, sizeof value))
        return false;
    write_double(text, value, 1);
    return true;
}

static bool write_complex(GString *text, const py_interpreter *python, uint64_t object) {
    double parts[2];
    if (!wk_memory_read(python->pid, object + python->layout.complex_value, parts, sizeof parts))
        return false;
    bool has_real = parts[0] != 0 || signbit(parts[0]);
    if (has_real) {
        g_string_append_c(text, '(');
        write_double(text, parts[0], 0);
        g_string_append(text, signbit(parts[1]) && !isnan(parts[1]) ? "" : "+");
    }
    write_double(text, parts[1], 0);
    g_string_append(text, has_real ? "j)" : "j");
    return true;
}

static bool write_bool(GString *text, const py_interpreter *python, uint64_t object) {
    g_string_append(text, py_read_unsigned(python, object) ? "True" : "False");
    return true;
}

bool py_write_scalar(GString *text, const py_interpreter *python, uint64_t object,
                     const char *type) {
    static const struct {
        const char *type;
        bool (*write)(GString *text, const py_interpreter *python, uint64_t object);
    } WRITERS[] = {{"bool", write_bool},       {"int", write_int},    {"float", write_float},
                   {"complex", write_complex}, {"str", write_string}, {"bytes", write_bytes}};
    for (size_t i = 0; i < G_N_ELEMENTS(WRITERS); i++)
        if (g_str_equal(type, WRITERS[i].type))
            return WRITERS[i].write(text, python, object);
    const char *word = g_str_equal(type, "NoneType")   ? "None"
                       : g_str_equal(type, "ellipsis") ? "Ellipsis"
                                                       : NULL;
    if (word)
        g_string_append(text, word);
    return word != NULL;
}
