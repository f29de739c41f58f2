#include "wick/digest.h"

#include <glib.h>

char *wk_source_digest(const char *text) {
    g_autoptr(GString) plain = g_string_new(NULL);
    for (const char *at = text; *at; at++)
        if (!(*at & 0x80) && !(at[0] == '\r' && at[1] == '\n'))
            g_string_append_c(plain, *at == '\r' ? '\n' : *at);
    size_t length = plain->len;
    while (length && plain->str[length - 1] == '\n')
        length--;
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, plain->str, (gssize)length);
}
