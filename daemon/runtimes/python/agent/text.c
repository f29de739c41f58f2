#include "text.h"

void text_add_byte(text *out, char byte) {
    if (out->length + 1 >= out->capacity)
        return;
    out->bytes[out->length++] = byte;
    out->bytes[out->length] = 0;
}

void text_add(text *out, const char *more) {
    while (*more)
        text_add_byte(out, *more++);
}

/* Python's own encoder would raise on the lone surrogates of a file name that is not UTF-8, and
 * would leave a copy in the string. */
static void add_character(text *out, uint32_t character) {
    static const uint8_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    if (!character || (character >= 0xd800 && character <= 0xdfff))
        character = 0xfffd;
    int trailing = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    text_add_byte(out, (char)(LEADS[trailing] | character >> 6 * trailing));
    while (trailing-- > 0)
        text_add_byte(out, (char)(0x80 | (character >> 6 * trailing & 0x3f)));
}

void text_add_string(text *out, py_object *string) {
    ptrdiff_t length = is_string(string) ? PyUnicode_GetLength(string) : 0;
    for (ptrdiff_t i = 0; i < length && out->length + 4 < out->capacity; i++)
        add_character(out, PyUnicode_ReadChar(string, i));
}

void text_add_module(text *out, py_object *name) {
    if (string_is(name, "__mp_main__"))
        text_add(out, "__main__");
    else
        text_add_string(out, name);
}
