/* Finds a function's name in source text of which little is known. */
#include <string.h>

#include "wick/language.h"
#include "wick/text.h"

enum {
    MOST_HEADER_LINES = 16,
    LONGEST_LINE = 2000, /* a longer one is minified, and holds every name */
};

/* `run` of `shop::Cart<T>::run<int>(int)`, and `Cart` of Java's `shop.Cart.<init>`. It is empty
 * for a name that a compiler made up. */
static char *last_word(const char *name) {
    g_autoptr(GString) plain = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += strchr("<([", *at) != NULL;
        if (!depth)
            g_string_append_c(plain, *at);
        depth -= depth && strchr(">)]", *at);
    }
    if (g_str_has_suffix(name, ".<init>") && plain->len)
        g_strdelimit(g_string_truncate(plain, plain->len - 1)->str, "$", '.');
    const char *start = plain->str + plain->len;
    while (start > plain->str && wk_is_word_byte(start[-1]))
        start--;
    return g_strdup(g_str_has_prefix(start, "lambda$") || g_ascii_isdigit(*start) ? "" : start);
}

static bool is_blank_or_comment(const char *line) {
    line += strspn(line, " \t");
    return !*line || g_str_has_prefix(line, "//") || g_str_has_prefix(line, "/*") ||
           g_str_has_prefix(line, "* ") || g_str_equal(line, "*") || g_str_has_prefix(line, "*/");
}

/* A statement that calls the function ends with a semicolon, and opens no body after the name. */
static bool declares(const char *line, const char *word) {
    if (is_blank_or_comment(line) || strlen(line) > LONGEST_LINE)
        return false;
    for (const char *at = line; (at = strstr(at, word)); at++) {
        const char *after = at + strlen(word);
        if ((at == line || !wk_is_word_byte(at[-1])) && !wk_is_word_byte(*after) &&
            (!strchr(after, ';') || strchr(after, '{') || strstr(after, "=>")))
            return true;
    }
    return false;
}

/* For a runtime that knows only a function's first statement. Returns 0 if there is no header. */
static uint32_t header_above(char *const *lines, uint32_t statement, const char *word) {
    bool is_in_header = false;
    for (uint32_t line = statement - 1; line && statement - line < MOST_HEADER_LINES; line--) {
        const char *text = lines[line - 1];
        if (is_blank_or_comment(text))
            continue;
        if (strpbrk(text, ";}"))
            return 0;
        is_in_header |= strchr(text, '{') != NULL;
        if (is_in_header && strchr(text, '(') && declares(text, word))
            return line;
    }
    return 0;
}

wk_place_verdict wk_find_name_in_lines(char *const *lines, uint32_t count, const wk_frame *frame,
                                       uint32_t *line) {
    if (frame->line > count)
        return WK_PLACE_REFUTED;
    g_autofree char *word = last_word(frame->name);
    if (!*word || !frame->line)
        return frame->line ? WK_PLACE_UNNAMED : WK_PLACE_UNSURE;
    const char *text = lines[frame->line - 1];
    uint32_t found = declares(text, word) || declares(text, "constructor")
                         ? frame->line
                         : header_above(lines, frame->line, word);
    if (found) {
        *line = found;
        return WK_PLACE_CONFIRMED;
    }
    /* A macro or a compiler may have made the function from whatever code the line has. */
    return is_blank_or_comment(text) ? WK_PLACE_REFUTED : WK_PLACE_UNSURE;
}
