#include "values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double FLOAT_TOLERANCE = 1e-6;
static const char DIGITS[] = "0123456789";

/* Integers of any size are equal when their shortest spellings are. */
static char *shortest_integer(const char *text) {
    bool negative = *text == '-';
    text += negative || *text == '+';
    size_t length = strspn(text, DIGITS), zeros = strspn(text, "0");
    if (!length || text[length])
        return NULL;
    if (zeros == length)
        return g_strdup("0");
    return g_strdup_printf("%s%.*s", negative ? "-" : "", (int)(length - zeros), text + zeros);
}

/* Wick never sets a locale, so the C library's decimal point is a point. */
static bool parse_float(trace_kind kind, const char *text, double *value) {
    char *end;
    text += g_str_equal(text, "sNaN");
    *value = kind == TRACE_FLOAT32 ? strtof(text, &end) : strtod(text, &end);
    return *text && !*end;
}

static bool floats_match(trace_kind kind, const char *expected, const char *shown) {
    double left, right;
    return parse_float(kind, expected, &left) && parse_float(kind, shown, &right) &&
           (left == right || (isnan(left) && isnan(right)) ||
            fabs(left - right) <= FLOAT_TOLERANCE);
}

static bool is_one_character(const char *text) {
    return g_utf8_validate(text, -1, NULL) && g_utf8_strlen(text, -1) == 1;
}

/* Sulong spells an x87 number as LLVM does: 0xK, the sign and exponent, and the significand. */
static bool long_doubles_match(const char *expected, const char *shown) {
    static const char *const SPECIAL[][2] = {
        {"QNaN", "NaN"}, {"SNaN", "sNaN"}, {"INF", "Infinity"}, {"-INF", "-Infinity"}};
    for (size_t i = 0; i < G_N_ELEMENTS(SPECIAL); i++)
        if (g_str_equal(expected, SPECIAL[i][0]))
            return g_str_equal(shown, SPECIAL[i][1]);
    if (!g_regex_match_simple("^0xK[[:xdigit:]]{20}$", expected, 0, 0))
        return false;
    g_autofree char *head = g_strndup(expected + 3, 4);
    int top = (int)g_ascii_strtoull(head, NULL, 16);
    long double magnitude =
        ldexpl(g_ascii_strtoull(expected + 7, NULL, 16), MAX(top & 0x7fff, 1) - 16383 - 63);
    char *end;
    return strtold(shown, &end) == (top & 0x8000 ? -magnitude : magnitude) && *shown && !*end;
}

bool trace_value_is_valid(trace_kind kind, const char *value) {
    if (kind == TRACE_INT) {
        g_autofree char *integer = shortest_integer(value);
        return integer != NULL;
    }
    if (kind == TRACE_FLOAT32 || kind == TRACE_FLOAT64)
        return parse_float(kind, value, &(double){0});
    return kind != TRACE_CHAR || is_one_character(value);
}

/* A C character shows as 65 'A'. */
static bool integers_match(const char *expected, const wk_debug_value *found, const char *shown) {
    g_autofree char *number =
        g_strndup(shown, strcspn(shown, found->kind == WK_VALUE_CHARACTER ? " " : ""));
    g_autofree char *left = shortest_integer(expected), *right = shortest_integer(number);
    return right && g_str_equal(left, right);
}

bool trace_value_matches(const trace_member *member, const wk_debug_value *found) {
    /* The text "12" is no number. */
    bool is_text = found->kind == WK_VALUE_STRING || found->kind == WK_VALUE_CHARACTER;
    const char *number = is_text ? found->text : found->exact;
    switch (member->kind) {
    case TRACE_INT:
        return integers_match(member->value, found, number);
    case TRACE_FLOAT32:
    case TRACE_FLOAT64:
        return floats_match(member->kind, member->value, number);
    case TRACE_ADDRESS:
        return g_ascii_strcasecmp(member->value, number) == 0;
    default:
        return g_str_equal(member->value, found->exact) ||
               g_str_equal(member->value, found->text) ||
               (found->kind == WK_VALUE_FLOAT && long_doubles_match(member->value, found->exact));
    }
}

/* Where the bracket opens that `end` follows, or `end` if there is none. */
static const char *skip_brackets_back(const char *start, const char *end, const char pair[2]) {
    int depth = 0;
    for (const char *at = end; at > start && (depth || at == end);) {
        at--;
        depth += (*at == pair[1]) - (*at == pair[0]);
        if (!depth && at < end - 1)
            return at;
    }
    return end;
}

char *trace_unqualified_name(const char *function) {
    const char *keyword = g_strrstr(function, "::operator");
    if (keyword && !g_ascii_isalnum(keyword[10]) && keyword[10] != '_')
        return g_strdup(keyword + 2);
    const char *end = function + strlen(function), *start;
    const char *name_end =
        skip_brackets_back(function, skip_brackets_back(function, end, "()"), "<>");
    /* A name such as <module> or <init> is all brackets. */
    if (name_end == function || strchr(".:", name_end[-1]))
        name_end = end;
    for (start = name_end; start > function && !strchr(".:", start[-1]);)
        start--;
    return g_strndup(start, name_end - start);
}
