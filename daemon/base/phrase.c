#include "wick/phrase.h"

#include <glib.h>
#include <inttypes.h>

wk_phrase wk_count_phrase(int64_t count, const char *noun) {
    g_autoptr(GString) digits = g_string_new(NULL);
    g_string_printf(digits, "%" PRId64, count);
    for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
        g_string_insert_c(digits, at, ',');
    wk_phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s %s%s", digits->str, noun,
               count == 1 ? "" : "s");
    return phrase;
}

wk_phrase wk_time_phrase(int64_t microseconds) {
    wk_phrase phrase;
    if (microseconds < 1000)
        g_snprintf(phrase.text, sizeof phrase.text, "%" PRId64 " us", microseconds);
    else if (microseconds < 1000000)
        g_snprintf(phrase.text, sizeof phrase.text, "%.1f ms", (double)microseconds / 1e3);
    else
        g_snprintf(phrase.text, sizeof phrase.text, "%.2f s", (double)microseconds / 1e6);
    return phrase;
}
