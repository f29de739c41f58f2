/* Two type names match when their canonical forms do. That form is Sulong's, which reads from left
 * to right: `int (*)[3]` is `int[3]*`, and `void (*)(int)` is `void(int)*`. Names of other
 * languages pass through it and lose only their spacing. */
#include <string.h>

#include "values.h"

enum {
    LONGEST_NAME = 4096 /* the work is quadratic; longer names must be equal as text */
};

/* The parameters of `void (*)()`, which are unknown in C and none in C++. */
static const char EITHER[] = "\x01";

static const char *token(const GPtrArray *tokens, guint index) {
    return index < tokens->len ? tokens->pdata[index] : "";
}

static bool is(const GPtrArray *tokens, guint index, const char *text) {
    return g_str_equal(token(tokens, index), text);
}

static bool is_letter(char character) {
    return g_ascii_isalnum(character) || character == '_' || (guchar)character >= 0x80;
}

/* Takes the run of words at `*text`, and spells it in one order, without what goes without saying.
 */
static char *take_specifiers(const char **text) {
    enum {
        CONST,
        VOLATILE,
        UNSIGNED,
        SIGNED,
        SHORT,
        LONG,
        INT,
        TAGS
    };
    static const char *const WORDS[] = {"const", "volatile", "unsigned", "signed", "short", "long",
                                        "int",   "struct",   "class",    "union",  "enum"};
    int counts[G_N_ELEMENTS(WORDS)] = {0};
    g_autoptr(GString) name = g_string_new(NULL);
    while (is_letter(**text)) {
        size_t length = 0, known = 0;
        while (is_letter((*text)[length]) || (*text)[length] == ':')
            length++;
        g_autofree char *word = g_strndup(*text, length);
        while (known < G_N_ELEMENTS(WORDS) && !g_str_equal(word, WORDS[known]))
            known++;
        if (known < G_N_ELEMENTS(WORDS))
            counts[known]++;
        else
            g_string_append_printf(name, "%s ", g_str_equal(word, "_Bool") ? "bool" : word);
        *text += length + strspn(*text + length, " ");
    }
    if (!name->len && (counts[UNSIGNED] || counts[SIGNED] || counts[SHORT] || counts[LONG]))
        counts[INT] = 1;
    if (!g_str_equal(name->str, "char "))
        counts[SIGNED] = 0;
    GString *spelling = g_string_new(NULL);
    for (int i = 0; i < TAGS; i++)
        for (int count = counts[i]; count; count--)
            g_string_append_printf(spelling, "%s ", WORDS[i]);
    return g_string_free(g_string_append(spelling, name->str), false);
}

static GPtrArray *tokenize(const char *text) {
    GPtrArray *tokens = g_ptr_array_new_with_free_func(g_free);
    while (*(text += strspn(text, " ")))
        g_ptr_array_add(tokens, is_letter(*text) ? take_specifiers(&text) : g_strndup(text++, 1));
    return tokens;
}

/* The index of the bracket that closes the one at `open`, or 0. */
static guint closing(const GPtrArray *tokens, guint open) {
    int depth = 0;
    for (guint i = open; i < tokens->len; i++) {
        depth +=
            (is(tokens, i, "(") || is(tokens, i, "[")) - (is(tokens, i, ")") || is(tokens, i, "]"));
        if (depth <= 0)
            return i > open ? i : 0;
    }
    return 0;
}

static bool has_own_comma(const GPtrArray *tokens, guint open, guint close) {
    for (guint i = open + 1; i < close; i = MAX(i, closing(tokens, i)) + 1)
        if (is(tokens, i, ","))
            return true;
    return false;
}

/* Turns `(D) S`, at `open`, into `S D`. S is the parameter lists and array bounds that follow. */
static void unfold_declarator(GPtrArray *tokens, guint open, guint close) {
    if (is(tokens, close + 1, "(") && is(tokens, close + 2, ")"))
        g_ptr_array_insert(tokens, (int)close + 2, g_strdup(EITHER));
    guint end = close + 1;
    while (closing(tokens, end))
        end = closing(tokens, end) + 1;
    for (guint i = close + 1, place = open; i < end; i++)
        g_ptr_array_insert(tokens, (int)place++, g_ptr_array_steal_index(tokens, i));
    g_ptr_array_remove_index(tokens, end - 1);
    g_ptr_array_remove_index(tokens, open + end - close - 1);
}

/* Returns whether it removed the parentheses at `open`. */
static bool simplify_parentheses(GPtrArray *tokens, guint open) {
    guint close = closing(tokens, open);
    if (!close)
        return false;
    if (is(tokens, open + 1, "*") || is(tokens, open + 1, "&")) {
        unfold_declarator(tokens, open, close);
        return true;
    }
    bool starts_type = !open || strchr("(,", *token(tokens, open - 1));
    if (starts_type && close > open + 1 && !has_own_comma(tokens, open, close)) {
        g_ptr_array_remove_index(tokens, close);
        g_ptr_array_remove_index(tokens, open);
        return true;
    }
    if (close == open + 2 && is(tokens, open + 1, "void "))
        g_ptr_array_remove_index(tokens, open + 1);
    return false;
}

static GString *canonical(const char *name, const char *either) {
    g_autoptr(GPtrArray) tokens = tokenize(name);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < tokens->len;)
        if (!is(tokens, i, "(") || !simplify_parentheses(tokens, i))
            i++;
    for (guint i = 0; i < tokens->len; i++)
        g_string_append(text, is(tokens, i, EITHER) ? either : token(tokens, i));
    return text;
}

static bool match_as(const char *left, const char *right, const char *either) {
    g_autoptr(GString) left_form = canonical(left, either), right_form = canonical(right, either);
    return g_string_equal(left_form, right_form);
}

bool trace_types_match(const char *left, const char *right) {
    if (g_str_equal(left, right))
        return true;
    return strlen(left) <= LONGEST_NAME && strlen(right) <= LONGEST_NAME &&
           (match_as(left, right, "") || match_as(left, right, "..."));
}
