/* Source text. Offsets into it count UTF-16 units, as editors and DevTools do. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Of UTF-8 bytes. A character counts at its first byte, so the range may cut one. */
static inline uint32_t wk_utf16_units(const char *start, const char *end) {
    uint32_t units = 0;
    for (const unsigned char *at = (const unsigned char *)start; (const char *)at < end; at++)
        units += ((*at & 0xc0) != 0x80) + (*at >= 0xf0);
    return units;
}

/* Whether it may be part of a name, in the languages that write names as C does. */
static inline bool wk_is_word_byte(char byte) {
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte & 0x80;
}
