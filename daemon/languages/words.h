/* Words in the languages that write names as C does. */
#pragma once

#include <glib.h>
#include <stdbool.h>

static inline bool is_word_byte(char byte) {
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte & 0x80;
}
