/* Which stacks a listener has walked, so that it walks each once. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

static inline GArray *wk_visits_new(void) {
    return g_array_new(false, true, 1);
}

/* Returns false if it had been visited. */
static inline bool wk_visit(GArray *bits, uint32_t stack) {
    if (stack / CHAR_BIT >= bits->len)
        g_array_set_size(bits, stack / CHAR_BIT + 1);
    uint8_t *byte = &g_array_index(bits, uint8_t, stack / CHAR_BIT), bit = 1 << stack % CHAR_BIT;
    bool is_new = !(*byte & bit);
    *byte |= bit;
    return is_new;
}
