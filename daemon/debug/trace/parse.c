#include <string.h>

#include "trace.h"
#include "values.h"

enum {
    MOST_TOKENS = 7 /* one more than any directive has */
};

typedef struct {
    wk_trace *trace;
    uint32_t at;
    const char *tokens[MOST_TOKENS];
    int count, taken;
    trace_stop *stop;
    trace_scope *scope;
    trace_member *open[TRACE_MOST_NESTING]; /* structured members that have yet to end */
    int depth;
} parser;

#define refuse(error, ...) wk_fail(error, WK_ERROR_INVALID, __VA_ARGS__)

static const char BLANKS[] = " \t\r";

static bool split_tokens(parser *self, char *rest, GError **error) {
    self->count = self->taken = 0;
    while (*(rest += strspn(rest, BLANKS)) && self->count < MOST_TOKENS) {
        if (*rest == '#' && !self->count)
            break;
        bool quoted = *rest == '"';
        char *start = rest + quoted;
        rest = start + strcspn(start, quoted ? "\"" : BLANKS);
        if (quoted && !*rest)
            return refuse(error, "a quote is not closed");
        if (quoted && !strchr(BLANKS, rest[1]))
            return refuse(error, "a closing quote needs a space after it");
        if (*rest)
            *rest++ = '\0';
        self->tokens[self->count++] = start;
    }
    return true;
}

static bool take_text(parser *self, const char *what, const char **text, GError **error) {
    if (self->taken == self->count)
        return refuse(error, "%s lacks its %s", self->tokens[0], what);
    *text = trace_keep(self->trace, self->tokens[self->taken++]);
    return true;
}

/* Returns the word's index, or -1. */
static int take_word(parser *self, const char *what, const char *const *words, GError **error) {
    const char *word = NULL;
    if (!take_text(self, what, &word, error))
        return -1;
    for (int i = 0; words[i]; i++)
        if (g_str_equal(word, words[i]))
            return i;
    g_autofree char *known = g_strjoinv(", ", (char **)words);
    refuse(error, "'%.80s' is no %s; use one of %s", word, what, known);
    return -1;
}

static bool take_flag(parser *self, const char *flag) {
    bool given = self->taken < self->count && g_str_equal(self->tokens[self->taken], flag);
    self->taken += given;
    return given;
}

static bool expect_all_ended(const parser *self, GError **error) {
    if (!self->depth)
        return true;
    const trace_member *member = self->open[self->depth - 1];
    return refuse(error, "the structured member '%.80s' of line %u has no END_MEMBERS",
                  member->name, member->at);
}

static bool parse_suspend(parser *self, GError **error) {
    if (self->stop || self->trace->suspends)
        return refuse(error, "SUSPEND can only be the first directive");
    self->trace->suspends = true;
    return true;
}

static bool parse_stop(parser *self, GError **error) {
    const char *number = NULL;
    guint64 line;
    if (!expect_all_ended(self, error) || !take_text(self, "line number", &number, error))
        return false;
    if (!g_ascii_string_to_unsigned(number, 10, 1, INT32_MAX, &line, NULL))
        return refuse(error, "'%.80s' is no line number; lines count from 1", number);
    if (self->stop && self->stop->line == line)
        return refuse(error,
                      "two stops in a row are on line %s; a further pause on a line is "
                      "skipped, so remove this one",
                      number);
    int action = take_word(self, "action", TRACE_ACTIONS, error);
    if (action < 0)
        return false;
    self->scope = NULL;
    self->stop = trace_add_stop(self->trace);
    self->stop->at = self->at;
    self->stop->is_breakpoint = g_str_equal(self->tokens[0], "BREAK");
    self->stop->line = line;
    self->stop->action = action;
    return take_text(self, "function name", &self->stop->function, error);
}

static bool parse_scope(parser *self, GError **error) {
    if (!self->stop)
        return refuse(error, "OPEN_SCOPE needs a BREAK or STOP before it");
    if (!expect_all_ended(self, error))
        return false;
    self->scope = trace_add_scope(self->stop);
    self->scope->at = self->at;
    if (self->count > 2 || (self->count == 2 && !g_str_equal(self->tokens[1], "partial")))
        take_text(self, "name", &self->scope->name, NULL);
    self->scope->partial = take_flag(self, "partial");
    return true;
}

static bool parse_value(parser *self, trace_member *member, GError **error) {
    if (!take_text(self, "value", &member->value, error))
        return false;
    if (!trace_value_is_valid(member->kind, member->value))
        return refuse(error, "'%.80s' is no %s value", member->value, TRACE_KINDS[member->kind]);
    return true;
}

static bool parse_member(parser *self, GError **error) {
    if (!self->scope)
        return refuse(error, "MEMBER needs an OPEN_SCOPE before it");
    int kind = take_word(self, "kind", TRACE_KINDS, error);
    if (kind < 0)
        return false;
    const trace_member *parent = self->depth ? self->open[self->depth - 1] : NULL;
    trace_member *member =
        trace_add_member(self->trace, parent ? parent->members : self->scope->members, kind);
    member->at = self->at;
    if (!take_text(self, "type", &member->type, error) ||
        !take_text(self, "name", &member->name, error) ||
        (kind < TRACE_ANY && !parse_value(self, member, error)))
        return false;
    member->buggy = (kind != TRACE_ANY && take_flag(self, "buggy")) || (parent && parent->buggy);
    self->stop->member_count++;
    if (kind != TRACE_STRUCTURED)
        return true;
    if (self->depth == TRACE_MOST_NESTING)
        return refuse(error, "members nest more than %d deep", TRACE_MOST_NESTING);
    self->open[self->depth++] = member;
    return true;
}

static bool parse_end(parser *self, GError **error) {
    if (!self->depth)
        return refuse(error, "END_MEMBERS has no structured member to end");
    self->depth--;
    return true;
}

static bool parse_directive(parser *self, GError **error) {
    static const char *const WORDS[] = {"SUSPEND", "BREAK",       "STOP", "OPEN_SCOPE",
                                        "MEMBER",  "END_MEMBERS", NULL};
    static bool (*const PARSERS[])(parser *, GError **) = {parse_suspend, parse_stop,   parse_stop,
                                                           parse_scope,   parse_member, parse_end};
    int directive = take_word(self, "directive", WORDS, error);
    if (directive < 0 || !PARSERS[directive](self, error))
        return false;
    if (self->taken < self->count)
        return refuse(error, "'%.80s' does not belong after this %s", self->tokens[self->taken],
                      self->tokens[0]);
    return true;
}

static bool parse_line(parser *self, const char *start, size_t length, GError **error) {
    if (length > TRACE_LONGEST_LINE)
        return refuse(error, "the line is longer than %d bytes", TRACE_LONGEST_LINE);
    if (memchr(start, '\0', length))
        return refuse(error, "this is not text; save the trace as UTF-8");
    g_autofree char *line = g_strndup(start, length);
    bool parsed = split_tokens(self, line, error) && (!self->count || parse_directive(self, error));
    memset(self->tokens, 0, sizeof self->tokens);
    return parsed;
}

static bool parse_lines(parser *self, const char *text, const char *end, GError **error) {
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    if (end - text >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0)
        text += 3;
    while (text < end) {
        const char *newline = memchr(text, '\n', end - text);
        self->at++;
        if (!parse_line(self, text, (newline ? newline : end) - text, error))
            return false;
        text = newline ? newline + 1 : end;
    }
    if (self->depth)
        self->at = self->open[self->depth - 1]->at;
    return expect_all_ended(self, error);
}

wk_trace *wk_trace_parse(const char *name, const char *text, size_t length, GError **error) {
    parser self = {.trace = trace_new()};
    if (parse_lines(&self, text, text + length, error))
        return self.trace;
    g_prefix_error(error, "%s:%u: ", name, self.at);
    wk_trace_free(self.trace);
    return NULL;
}
