#include "tokens.h"

#include <string.h>

#include "wick/text.h"

enum {
    TAB_COLUMNS = 8,
    MAX_NESTING = 512, /* in a string literal; above what Python compiles */
};

/* Since 3.12 a formatted string's fields may hold any code, its own quotes included. */
typedef struct {
    enum {
        IN_TEXT,
        IN_FIELD,
        IN_FORMAT
    } part;
    const char *quote;
    size_t quote_length;
    bool is_formatted;
    uint32_t brackets;
} literal_level;

typedef struct {
    literal_level levels[MAX_NESTING];
    size_t count;
    const char *source;
} literal;

typedef struct {
    const char *at;
    uint32_t units, line, column;
} position;

bool py_token_is(const py_token *token, const char *text) {
    return strlen(text) == token->length && memcmp(token->text, text, token->length) == 0;
}

static bool is_word(char byte) {
    return g_ascii_isalnum(byte) || byte == '_' || byte & 0x80;
}

static size_t newline_length(const char *at) {
    if (at[0] == '\r')
        return at[1] == '\n' ? 2 : 1;
    return at[0] == '\n';
}

static bool has_format_prefix(const char *source, const char *quote) {
    const char *start = quote;
    while (start > source && is_word(start[-1]))
        start--;
    g_autofree char *prefix = g_ascii_strdown(start, quote - start);
    return g_strv_contains((const char *[]){"f", "fr", "rf", "t", "tr", "rt", NULL}, prefix);
}

static const char *open_quote(literal *self, const char *at) {
    size_t length = at[1] == at[0] && at[2] == at[0] ? 3 : 1;
    self->levels[self->count++] =
        (literal_level){IN_TEXT, at, length, has_format_prefix(self->source, at), 0};
    return at + length;
}

static const char *step_in_text(literal *self, const literal_level *level, const char *at) {
    if (at[0] == '\\' && at[1] && at[1] != '{')
        return at + 1 + MAX(newline_length(at + 1), 1);
    if (strncmp(at, level->quote, level->quote_length) == 0) {
        self->count--;
        return at + level->quote_length;
    }
    if (level->quote_length == 1 && newline_length(at)) {
        self->count--;
        return at;
    }
    if (level->is_formatted && at[0] == '{') {
        if (at[1] == '{')
            return at + 2;
        self->levels[self->count++] = (literal_level){.part = IN_FIELD};
    }
    return at + 1;
}

static const char *step_in_field(literal *self, literal_level *level, const char *at) {
    if (*at == '}' && !level->brackets) {
        self->count--;
    } else if (level->part == IN_FORMAT) {
        if (*at == '{')
            self->levels[self->count++] = (literal_level){.part = IN_FIELD};
    } else if (*at == '"' || *at == '\'') {
        return open_quote(self, at);
    } else if (*at == '#') {
        return at + strcspn(at, "\r\n");
    } else if (strchr("([{", *at)) {
        level->brackets++;
    } else if (strchr(")]}", *at) && level->brackets) {
        level->brackets--;
    } else if (*at == ':' && !level->brackets) {
        level->part = IN_FORMAT;
    }
    return at + 1;
}

static const char *skip_literal(const char *source, const char *at) {
    literal self;
    self.count = 0;
    self.source = source;
    for (at = open_quote(&self, at); *at && self.count && self.count < MAX_NESTING;) {
        literal_level *level = &self.levels[self.count - 1];
        at = level->part == IN_TEXT ? step_in_text(&self, level, at)
                                    : step_in_field(&self, level, at);
    }
    return at;
}

static const char *skip_token(const char *source, const char *start) {
    const char *at = start;
    while (is_word(*at))
        at++;
    if (at > start)
        return at;
    return *at == '"' || *at == '\'' ? skip_literal(source, at) : at + 1;
}

static void advance(position *here, const char *to) {
    here->units += wk_utf16_units(here->at, to);
    for (; here->at < to; here->at++) {
        unsigned char byte = (unsigned char)*here->at;
        here->line += newline_length(here->at) == 1;
        if (byte == '\t')
            here->column += TAB_COLUMNS - here->column % TAB_COLUMNS;
        else
            here->column = byte == ' ' ? here->column + 1 : 0;
    }
}

/* Returns whether it passed a line break that no backslash cancels. */
static bool skip_space(position *here) {
    for (bool broke_line = false;;) {
        const char *at = here->at;
        if (*at == '#') {
            advance(here, at + strcspn(at, "\r\n"));
        } else if (*at == '\\' && newline_length(at + 1)) {
            advance(here, at + 1 + newline_length(at + 1));
        } else if (g_ascii_isspace(*at)) {
            broke_line |= newline_length(at) > 0;
            advance(here, at + 1);
        } else {
            return broke_line;
        }
    }
}

static void assign_scopes(py_token *tokens, uint32_t count) {
    uint32_t scope = 0;
    for (uint32_t i = 0; i < count; i++) {
        while (tokens[i].starts_line && scope && tokens[i].indentation <= tokens[scope].indentation)
            scope = tokens[scope].scope;
        tokens[i].scope = scope;
        if (i && (py_token_is(&tokens[i - 1], "def") || py_token_is(&tokens[i - 1], "class")))
            scope = i;
    }
}

GArray *py_tokenize(const char *text) {
    GArray *tokens = g_array_new(false, false, sizeof(py_token));
    position here = {.at = text, .line = 1};
    uint32_t depth = 0, indentation = 0;
    for (bool broke_line = skip_space(&here); *here.at; broke_line = skip_space(&here)) {
        py_token token = {.text = here.at, .line = here.line};
        token.starts_line = !tokens->len || (broke_line && !depth);
        if (token.starts_line)
            indentation = here.column;
        token.indentation = indentation;
        depth -= depth && strchr(")]}", *token.text);
        token.depth = depth;
        depth += strchr("([{", *token.text) != NULL;
        advance(&here, skip_token(text, here.at));
        token.length = (uint32_t)(here.at - token.text);
        token.end = here.units;
        g_array_append_val(tokens, token);
    }
    py_token last = {.text = here.at, .line = UINT32_MAX, .starts_line = true};
    g_array_append_val(tokens, last);
    assign_scopes((py_token *)tokens->data, tokens->len);
    return tokens;
}
