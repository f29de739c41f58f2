#include "literals.h"

#include <errno.h>
#include <string.h>

static void add_byte(jvm_builder *builder, uint32_t byte) {
    jvm_request *request = builder->request;
    builder->is_full |= request->text_size >= sizeof request->text - 1;
    if (!builder->is_full)
        request->text[request->text_size++] = (char)byte;
}

/* The JVM's UTF-8 has no zero byte, and writes each half of a surrogate pair. */
static void add_unit(jvm_builder *builder, gunichar unit) {
    char bytes[6] = {(char)0xc0, (char)0x80};
    for (int i = 0, count = unit ? g_unichar_to_utf8(unit, bytes) : 2; i < count; i++)
        add_byte(builder, (uint8_t)bytes[i]);
}

static void add_character(jvm_builder *builder, gunichar character) {
    if (character > 0xffff)
        add_unit(builder, 0xd800 + ((character - 0x10000) >> 10));
    add_unit(builder, character > 0xffff ? 0xdc00 + (character & 0x3ff) : character);
}

uint32_t jvm_add_text(jvm_builder *builder, const char *text) {
    uint32_t start = builder->request->text_size;
    for (; *text; text = g_utf8_next_char(text))
        add_character(builder, g_utf8_get_char(text));
    add_byte(builder, 0);
    return start;
}

static uint32_t add_instruction(jvm_builder *builder, jvm_instruction instruction) {
    jvm_program *program = builder->program;
    builder->is_full |= program->count == JVM_MOST_INSTRUCTIONS;
    if (builder->is_full)
        return 0;
    program->instructions[program->count] = instruction;
    return program->count++;
}

uint32_t jvm_emit(jvm_builder *builder, jvm_operation operation, const char *text, int64_t number) {
    return add_instruction(builder,
                           (jvm_instruction){operation, jvm_add_text(builder, text), number});
}

/* Returns -1 at the end or a bad escape. */
static int32_t take_character(const char **text) {
    static const char ESCAPES[] = "btnfrs0\"'\\/", MEANINGS[] = "\b\t\n\f\r \0\"'\\/";
    const char *start = *text;
    if (!*start)
        return -1;
    if (*start != '\\') {
        *text = g_utf8_next_char(start);
        return (int32_t)g_utf8_get_char(start);
    }
    if (start[1] == 'u' && strspn(start + 2, "0123456789abcdefABCDEF") >= 4) {
        g_autofree char *digits = g_strndup(start + 2, 4);
        *text += 6;
        return (int32_t)g_ascii_strtoull(digits, NULL, 16);
    }
    const char *escape = start[1] ? strchr(ESCAPES, start[1]) : NULL;
    *text += escape ? 2 : 0;
    return escape ? MEANINGS[escape - ESCAPES] : -1;
}

static bool emit_string(jvm_builder *builder, const char **text, GError **error) {
    uint32_t start = builder->request->text_size;
    for (++*text; **text != '"';) {
        int32_t character = take_character(text);
        if (character < 0)
            return wk_fail(error, WK_ERROR_INVALID, "a string has no end, or a bad escape");
        add_character(builder, character);
    }
    ++*text;
    add_byte(builder, 0);
    add_instruction(builder, (jvm_instruction){JVM_PUSH_STRING, .text = start});
    return true;
}

static bool emit_character(jvm_builder *builder, const char **text, GError **error) {
    ++*text;
    int32_t character = take_character(text);
    if (character < 0 || character > 0xffff || **text != '\'')
        return wk_fail(error, WK_ERROR_INVALID,
                       "single quotes hold one character; write a string in double quotes");
    ++*text;
    jvm_emit(builder, JVM_PUSH, "C", character);
    return true;
}

static bool emit_real(jvm_builder *builder, const char *word) {
    char *end = NULL;
    union {
        double real;
        int64_t bits;
    } number = {g_ascii_strtod(word, &end)};
    if (*end == 'f')
        number.real = (float)number.real;
    jvm_emit(builder, JVM_PUSH, *end == 'f' ? "F" : "D", number.bits);
    return !*end || (strchr("fd", *end) && !end[1]);
}

/* One that is too large for an int is a long without its L, as JSON has none. */
static bool emit_integer(jvm_builder *builder, const char *word) {
    bool is_binary = g_str_has_prefix(word, "0b");
    char *end = NULL;
    errno = 0;
    uint64_t number = g_ascii_strtoull(word + (is_binary ? 2 : 0), &end, is_binary ? 2 : 0);
    bool is_long = *end == 'l' || number > (*word == '0' ? UINT32_MAX : INT32_MAX);
    bool is_valid = !errno && !end[*end == 'l'] && (*word == '0' || number <= (uint64_t)1 << 63);
    jvm_emit(builder, JVM_PUSH, is_long ? "J" : "I", is_long ? (int64_t)number : (int32_t)number);
    return is_valid;
}

static bool emit_number(jvm_builder *builder, const char **text, GError **error) {
    g_autoptr(GString) word = g_string_new(NULL);
    bool is_hexadecimal = !g_ascii_strncasecmp(*text, "0x", 2);
    for (char last = 0; g_ascii_isalnum(**text) || **text == '_' || **text == '.' ||
                        (last == 'e' && !is_hexadecimal && (**text == '+' || **text == '-'));
         ++*text)
        if (**text != '_')
            g_string_append_c(word, last = g_ascii_tolower(**text));
    bool is_real = !is_hexadecimal && strpbrk(word->str, ".efd");
    return (is_real ? emit_real : emit_integer)(builder, word->str) ||
           wk_fail(error, WK_ERROR_INVALID, "%.40s is no number of Java's", word->str);
}

bool jvm_emit_literal(jvm_builder *builder, const char **text, GError **error) {
    return (**text == '"'    ? emit_string
            : **text == '\'' ? emit_character
                             : emit_number)(builder, text, error);
}
