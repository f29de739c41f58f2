/* The table of output formats. */
#include "formats.h"

#include <string.h>

static const wk_format *const FORMATS[] = {
    &wk_html_format,   &wk_wick_format,       &wk_cpuprofile_format,
    &wk_trace_format,  &wk_speedscope_format, &wk_pprof_format,
    &wk_folded_format, &wk_svg_format,        NULL,
};

const wk_format *const *wk_formats(void) {
    return FORMATS;
}

char *wk_on_one_line(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *line = g_string_new("");
    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        GUnicodeType type = g_unichar_type(character);
        bool breaks = type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR ||
                      type == G_UNICODE_PARAGRAPH_SEPARATOR;
        g_string_append_unichar(line, breaks ? ' ' : character);
    }
    return g_string_free(line, false);
}

static char *list_formats(bool by_extension) {
    GString *list = g_string_new("");
    for (const wk_format *const *format = FORMATS; *format; format++) {
        if (list->len)
            g_string_append(list, format[1] ? ", " : " or ");
        g_string_append(list, by_extension ? (*format)->extension : (*format)->name);
    }
    return g_string_free(list, false);
}

const wk_format *wk_format_named(const char *name, GError **error) {
    for (const wk_format *const *format = FORMATS; *format; format++)
        if (!g_ascii_strcasecmp(name, (*format)->name) ||
            !g_ascii_strcasecmp(name, (*format)->extension + 1))
            return *format;
    g_autofree char *shown = wk_on_one_line(name);
    g_autofree char *names = list_formats(false);
    wk_fail(error, WK_ERROR_INVALID, "there is no format named \"%s\"; use %s", shown, names);
    return NULL;
}

const wk_format *wk_format_for_path(const char *path, GError **error) {
    g_autofree char *lower_path = g_ascii_strdown(path, -1);
    for (const wk_format *const *format = FORMATS; *format; format++)
        if (g_str_has_suffix(lower_path, (*format)->extension))
            return *format;
    g_autofree char *shown = wk_on_one_line(path);
    g_autofree char *extensions = list_formats(true);
    wk_fail(error, WK_ERROR_INVALID,
            "cannot tell which format to write to %s; end its name in %s, or give --format", shown,
            extensions);
    return NULL;
}
