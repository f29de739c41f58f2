/* Operators wait on a stack until one that binds less tightly, or a closing bracket, comes. */
#include "expression.h"

#include <string.h>

/* Precedences. Brackets have none. */
enum {
    BRACKET,
    ASSIGNMENT,
    CONDITIONAL,
    RELATION = 9,
    PREFIX = 13
};

static const struct {
    const char *sign;
    int precedence;
} OPERATORS[] = {{">>>", 10}, {"<<", 10}, {">>", 10}, {"<=", 9}, {">=", 9}, {"==", 8}, {"!=", 8},
                 {"&&", 4},   {"||", 3},  {"*", 12},  {"/", 12}, {"%", 12}, {"+", 11}, {"-", 11},
                 {"<", 9},    {">", 9},   {"&", 7},   {"^", 6},  {"|", 5}};

static const char *const PRIMITIVES[] = {"boolean", "byte",  "char",   "short", "int",
                                         "long",    "float", "double", NULL};

typedef struct {
    int precedence;
    char closer;             /* of a bracket: ) or ] or : */
    jvm_operation operation; /* to emit at its end; JVM_JUMP ends a branch, and JVM_PUSH is none */
    const char *text;
    int64_t number; /* of arguments, or the index of a jump */
} pending;

typedef struct {
    jvm_builder *builder;
    const char *next;
    GArray *waiting;
    GStringChunk *words;
    bool wants_operand;
} parser;

static bool take(parser *self, const char *sign) {
    self->next += strspn(self->next, " \t\r\n");
    bool is_next = g_str_has_prefix(self->next, sign);
    self->next += is_next ? strlen(sign) : 0;
    return is_next;
}

static bool is_letter(char character) {
    return g_ascii_isalpha(character) || character == '_' || character == '$' || character & 0x80;
}

/* NULL if there is none. */
static const char *take_name(parser *self, bool has_dots) {
    take(self, "");
    const char *start = self->next;
    if (!is_letter(*start))
        return NULL;
    while (is_letter(*self->next) || g_ascii_isdigit(*self->next) ||
           (has_dots && *self->next == '.'))
        self->next++;
    return g_string_chunk_insert_len(self->words, start, self->next - start);
}

static bool fail_here(const parser *self, GError **error) {
    if (!*self->next)
        return wk_fail(error, WK_ERROR_INVALID, "the expression is not complete");
    g_autofree char *shown =
        g_utf8_substring(self->next, 0, MIN(g_utf8_strlen(self->next, -1), 20));
    return wk_fail(error, WK_ERROR_INVALID,
                   "cannot evaluate '%s'; Wick takes one Java expression, without lambdas, "
                   "generics, ++ or +=",
                   g_strdelimit(shown, "\r\n", ' '));
}

static bool wait_for(parser *self, pending added) {
    g_array_append_val(self->waiting, added);
    self->wants_operand = true;
    self->builder->is_full |= self->waiting->len > JVM_MOST_INSTRUCTIONS;
    return true;
}

static pending *top(const parser *self) {
    return self->waiting->len ? &g_array_index(self->waiting, pending, self->waiting->len - 1)
                              : NULL;
}

static void land(const parser *self, int64_t jump) {
    self->builder->program->instructions[jump].number = self->builder->program->count;
}

static void finish_top(parser *self) {
    pending done = *top(self);
    g_array_set_size(self->waiting, self->waiting->len - 1);
    if (done.operation != JVM_JUMP) {
        if (done.operation != JVM_PUSH)
            jvm_emit(self->builder, done.operation, done.text, done.number);
        return;
    }
    if (*done.text != ':')
        jvm_emit(self->builder, JVM_CAST, "Z", 0);
    if (*done.text == '&') {
        uint32_t end = jvm_emit(self->builder, JVM_JUMP, "", 0);
        land(self, done.number);
        jvm_emit(self->builder, JVM_PUSH, "Z", false);
        done.number = end;
    }
    land(self, done.number);
}

static void finish_from(parser *self, int precedence) {
    while (top(self) && top(self)->precedence >= precedence)
        finish_top(self);
}

static bool open_call(parser *self, jvm_operation operation, const char *name) {
    if (!take(self, ")"))
        return wait_for(self, (pending){BRACKET, ')', operation, name, 1});
    jvm_emit(self->builder, operation, name, 0);
    self->wants_operand = false;
    return true;
}

/* As in Java, a name in brackets is a class only if an operand follows with no sign. */
static bool read_bracket(parser *self) {
    const char *start = self->next, *name = take_name(self, true);
    if (name && take(self, ")") && take(self, "")) {
        for (size_t i = 0; PRIMITIVES[i]; i++)
            if (g_str_equal(name, PRIMITIVES[i]))
                return wait_for(self, (pending){PREFIX, .operation = JVM_CAST,
                                                .text = g_string_chunk_insert_len(
                                                    self->words, &"ZBCSIJFD"[i], 1)});
        if ((is_letter(*self->next) && !g_str_has_prefix(self->next, "instanceof ")) ||
            *self->next == '(' || *self->next == '"')
            return wait_for(self, (pending){PREFIX, .operation = JVM_CHECK_CAST, .text = name});
    }
    self->next = start;
    return wait_for(self, (pending){BRACKET, ')', .operation = JVM_PUSH});
}

static bool read_word(parser *self, const char *word, GError **error) {
    if (g_str_equal(word, "new")) {
        const char *class = take_name(self, true);
        return class && take(self, "(") ? open_call(self, JVM_NEW, class) : fail_here(self, error);
    }
    if (take(self, "("))
        return open_call(self, JVM_CALL, word);
    if (g_str_equal(word, "true") || g_str_equal(word, "false"))
        jvm_emit(self->builder, JVM_PUSH, "Z", *word == 't');
    else if (g_str_equal(word, "null"))
        jvm_emit(self->builder, JVM_PUSH, "L", 0);
    else
        jvm_emit(self->builder, JVM_NAME, word, 0);
    return true;
}

static bool read_operand(parser *self, GError **error) {
    static const char *const SIGNS[] = {"-", "+", "!", "~"};
    self->wants_operand = false;
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNS); i++)
        if (take(self, SIGNS[i]))
            return wait_for(self, (pending){PREFIX, .operation = JVM_UNARY, .text = SIGNS[i]});
    if (take(self, "("))
        return read_bracket(self);
    const char *next = self->next, *word = take_name(self, false);
    if (word)
        return read_word(self, word, error);
    return *next == '"' || *next == '\'' || g_ascii_isdigit(next[*next == '.'])
               ? jvm_emit_literal(self->builder, &self->next, error)
               : fail_here(self, error);
}

static bool read_member(parser *self, GError **error) {
    const char *name = take_name(self, false);
    if (!name)
        return fail_here(self, error);
    if (take(self, "("))
        return open_call(self, JVM_CALL_MEMBER, name);
    jvm_emit(self->builder, JVM_MEMBER, name, 0);
    return true;
}

static bool read_closer(parser *self, GError **error) {
    char sign = *self->next;
    finish_from(self, ASSIGNMENT);
    pending *open = top(self);
    if (!open || open->closer != (sign == ',' ? ')' : sign) ||
        (sign == ',' && (open->operation == JVM_PUSH || open->number == JVM_MOST_ARGUMENTS)))
        return fail_here(self, error);
    self->next++;
    self->wants_operand = sign == ',' || sign == ':';
    if (sign == ',') {
        open->number++;
    } else if (sign == ':') {
        uint32_t end = jvm_emit(self->builder, JVM_JUMP, "", 0);
        land(self, open->number);
        *open = (pending){CONDITIONAL, .operation = JVM_JUMP, .text = ":", .number = end};
    } else {
        finish_top(self);
    }
    return true;
}

static bool read_binary(parser *self, const char *sign, int precedence) {
    finish_from(self, precedence);
    if (!g_str_equal(sign, "&&") && !g_str_equal(sign, "||"))
        return wait_for(self, (pending){precedence, .operation = JVM_BINARY, .text = sign});
    uint32_t jump = jvm_emit(self->builder, JVM_JUMP_UNLESS, "", 0);
    if (*sign == '|') {
        jvm_emit(self->builder, JVM_PUSH, "Z", true);
        uint32_t end = jvm_emit(self->builder, JVM_JUMP, "", 0);
        land(self, jump);
        jump = end;
    }
    return wait_for(self,
                    (pending){precedence, .operation = JVM_JUMP, .text = sign, .number = jump});
}

static bool read_operator(parser *self, GError **error) {
    if (take(self, "."))
        return read_member(self, error);
    if (take(self, "["))
        return wait_for(self, (pending){BRACKET, ']', JVM_INDEX, .text = ""});
    if (strchr(")],:", *self->next))
        return read_closer(self, error);
    if (take(self, "?")) {
        finish_from(self, CONDITIONAL + 1);
        uint32_t jump = jvm_emit(self->builder, JVM_JUMP_UNLESS, "", 0);
        return wait_for(self, (pending){BRACKET, ':', .number = jump});
    }
    if (take(self, "instanceof")) {
        const char *class = take_name(self, true);
        finish_from(self, RELATION);
        jvm_emit(self->builder, JVM_INSTANCE_OF, class ? class : "", 0);
        return class || fail_here(self, error);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(OPERATORS); i++)
        if (take(self, OPERATORS[i].sign))
            return read_binary(self, OPERATORS[i].sign, OPERATORS[i].precedence);
    if (!take(self, "="))
        return fail_here(self, error);
    finish_from(self, CONDITIONAL);
    return wait_for(self, (pending){ASSIGNMENT, .operation = JVM_ASSIGN, .text = ""});
}

static bool is_at_end(parser *self) {
    take(self, "");
    return !self->wants_operand && !self->next[strspn(self->next, "; \t\r\n")];
}

bool jvm_compile(jvm_builder *builder, const char *text, GError **error) {
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(pending));
    g_autoptr(GStringChunk) words = g_string_chunk_new(256);
    parser self = {builder, text, waiting, words, .wants_operand = true};
    while (!builder->is_full && !is_at_end(&self)) {
        /* These would pass for two signs, and change nothing. */
        if (g_str_has_prefix(self.next, "++") || g_str_has_prefix(self.next, "--"))
            return fail_here(&self, error);
        if (!(self.wants_operand ? read_operand : read_operator)(&self, error))
            return false;
    }
    finish_from(&self, ASSIGNMENT);
    if (builder->is_full)
        return wk_fail(error, WK_ERROR_INVALID, "the expression is too long; evaluate it in parts");
    return !top(&self) || fail_here(&self, error);
}
