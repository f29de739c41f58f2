/* JavaScript's row in the table of languages. Signatures are in TypeScript's notation. */
#include "javascript.h"

#include "source.h"
#include "wick/text.h"

static void append_type(GString *text, const char *type) {
    if (g_str_equal(type, "list") || g_str_equal(type, "Any")) {
        g_string_append(text, type[0] == 'l' ? "Array" : "unknown");
        return;
    }
    static const char *const WORDS[][2] = {{"list[", "Array<"},
                                           {"list]", "Array>"},
                                           {"list |", "Array |"},
                                           {"Never]", "never>"},
                                           {"Any]", "unknown>"},
                                           {"Any |", "unknown |"},
                                           {"]", ">"}};
    for (const char *next = type; *next;) {
        bool starts_word = next == type || strchr("[ ", next[-1]) || *next == ']';
        size_t i = 0;
        while (starts_word && i < G_N_ELEMENTS(WORDS) && !g_str_has_prefix(next, WORDS[i][0]))
            i++;
        if (starts_word && i < G_N_ELEMENTS(WORDS)) {
            g_string_append(text, WORDS[i][1]);
            next += strlen(WORDS[i][0]);
        } else {
            g_string_append_c(text, *next++);
        }
    }
}

void js_append_union(GString *text, const char *prefix, wk_slot_types slot, const char *suffix) {
    size_t start = text->len;
    for (uint32_t i = 0; i < slot.count; i++) {
        if (wk_type_is_redundant(slot.rows[i].type, slot))
            continue;
        g_string_append(text, text->len > start ? " | " : prefix);
        append_type(text, slot.rows[i].type);
    }
    g_string_append(text, text->len > start ? suffix : "");
}

static void append_result(GString *line, const wk_signature *signature) {
    wk_function_kind kind = signature->function->kind;
    if (kind == WK_FUNCTION_COROUTINE) {
        js_append_union(line, ": Promise<", signature->returns, ">");
    } else if (kind != WK_FUNCTION_GENERATOR && kind != WK_FUNCTION_ASYNC_GENERATOR) {
        js_append_union(line, ": ", signature->returns, "");
    } else if (signature->yields.count || signature->returns.count) {
        g_string_append(line, kind == WK_FUNCTION_GENERATOR ? ": Generator<" : ": AsyncGenerator<");
        g_string_append(line, signature->yields.count ? "" : "unknown");
        js_append_union(line, "", signature->yields, "");
        js_append_union(line, ", ", signature->returns, "");
        g_string_append_c(line, '>');
    }
}

static char *format_signature(const wk_signature *signature) {
    static const char *const KEYWORDS[WK_FUNCTION_KIND_COUNT] = {
        [WK_FUNCTION_PLAIN] = "function",
        [WK_FUNCTION_GENERATOR] = "function*",
        [WK_FUNCTION_COROUTINE] = "async function",
        [WK_FUNCTION_ASYNC_GENERATOR] = "async function*",
        [WK_FUNCTION_DECLARED] = "function"};
    const wk_function *function = signature->function;
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%s %s(", KEYWORDS[function->kind], signature->frame->name);
    for (uint32_t i = 0; i < function->parameter_count; i++) {
        bool is_rest = function->parameters[i].kind == WK_PARAMETER_VARIADIC;
        g_string_append_printf(line, "%s%s%s", i ? ", " : "", is_rest ? "..." : "",
                               function->parameters[i].name);
        js_append_union(line, is_rest ? ": Array<" : ": ", signature->parameters[i],
                        is_rest ? ">" : "");
    }
    g_string_append_c(line, ')');
    append_result(line, signature);
    return g_string_free(line, false);
}

static const char *skip_quoted(const char *start) {
    const char *next = start + 1;
    bool in_class = false;
    for (; *next && (*next != *start || in_class) && (*next != '\n' || *start == '`'); next++) {
        in_class = *start == '/' && (*next == '[' || (in_class && *next != ']'));
        next += *next == '\\' && next[1];
    }
    return next + (*next == *start);
}

/* A template is taken whole. A slash starts a pattern where no value has just ended. */
static const char *skip_token(const char *start, const token *before) {
    if (g_str_has_prefix(start, "//"))
        return strchrnul(start, '\n');
    if (g_str_has_prefix(start, "/*"))
        return strstr(start + 2, "*/") ? strstr(start + 2, "*/") + 2 : strchr(start, '\0');
    if (strchr("'\"`", *start) ||
        (*start == '/' && (!before || strchr("(,=:[!&|?{;", *before->text) ||
                           g_str_has_prefix(before->text, "return "))))
        return skip_quoted(start);
    const char *next = start + 1 + (start[0] == '=' && start[1] == '>');
    while (wk_is_word_byte(*start) && wk_is_word_byte(*next))
        next++;
    return next;
}

static void *scan_source(const char *text) {
    GArray *tokens = g_array_new(true, true, sizeof(token));
    token last = {0};
    for (uint32_t line = 1, offset = 0; *text;) {
        const char *start = text, *end = skip_token(start, last.text ? &last : NULL);
        uint32_t first_line = line;
        for (; text < end; text++)
            line += *text == '\n';
        offset += wk_utf16_units(start, end);
        if (g_ascii_isspace(*start) || (start[0] == '/' && (start[1] == '/' || start[1] == '*')))
            continue;
        last = (token){start, (uint32_t)(end - start), first_line, offset};
        g_array_append_val(tokens, last);
    }
    return tokens;
}

static void free_source(void *tokens) {
    g_array_unref(tokens);
}

/* The comma after a parameter, or `close`. Those between type arguments end nothing. */
static const token *end_of_parameter(const token *each, const token *close) {
    bool in_default = false;
    for (int angles = 0; each < close && (angles > 0 || !is(each, ","));
         each = close_of(each) + 1) {
        in_default |= angles <= 0 && is(each, "=");
        angles += in_default ? 0 : is(each, "<") - is(each, ">");
    }
    return each;
}

/* Returns the token after the list. Anything may stand between names: types, defaults, modifiers.
 */
static const token *match_parameters(const token *open, const wk_function *function,
                                     wk_function_offsets *offsets) {
    bool is_bare = is(open + 1, "=>") && wk_is_word_byte(*open->text);
    if (!is_bare && !is(open, "("))
        return NULL;
    const token *close = is_bare ? open + 1 : close_of(open);
    uint32_t found = 0;
    for (const token *each = open + !is_bare; each < close; each = close_of(each) + 1) {
        const char *name =
            found < function->parameter_count ? function->parameters[found].name : "";
        bool is_next = name[0] && (is_bare || is_one_of(close_of(each) + 1, ",):=?")) &&
                       (is(each, name) || (is_one_of(each, "[{") && *each->text == name[0]));
        if (is_next)
            offsets->parameter_ends[found++] = close_of(each)->end;
        if (is_next || is_one_of(each, ":="))
            each = end_of_parameter(each, close);
        if (each >= close)
            break;
    }
    bool is_whole = found == function->parameter_count && (found || close == open + 1);
    return is_whole ? close + !is_bare : NULL;
}

/* The last token of the body that follows a parameter list, or NULL if none does. */
static const token *end_of_body(const token *each) {
    if (is(each, ":"))
        for (each = close_of(each + (each[1].text != NULL)) + 1;
             each->text && !is(each, "=>") && !is_one_of(each, "{;");)
            each = close_of(each) + 1;
    bool is_arrow = is(each, "=>") && each[1].text;
    each += is_arrow;
    if (is(each, "{"))
        return close_of(each);
    for (each = is_arrow ? close_of(each) : NULL; each && each[1].text; each = close_of(each + 1))
        if (is_one_of(each + 1, ",;)]}") ||
            (each[1].line > each->line && wk_is_word_byte(*each[1].text) &&
             !is_one_of(each, "+-*/&|?:=<>.")))
            break;
    return each;
}

const token *js_name_before(const GArray *tokens, const token *open, const char *name) {
    const token *first = (const token *)tokens->data, *each = open;
    for (int angles = 0; each > first && open - each < MOST_HEADER_TOKENS;) {
        each--;
        angles += is(each, ">") - is(each, "<");
        if (angles > 0 || is_one_of(each, "<*") || is(each, "function") || is(each, "async"))
            continue;
        each -= each > first && is_one_of(each, "=:");
        size_t length = strlen(name);
        const char *tail = name + length - MIN(length, each->length);
        bool is_name = is(each, tail) && (tail == name || !wk_is_word_byte(tail[-1]));
        return is_name || is(each, "constructor") ? each : NULL;
    }
    return NULL;
}

/* As in `const f: (a: number) => void = ...`, where the arrow is the variable's type. */
static bool is_declared_type(const GArray *tokens, const token *open, const token *last) {
    if (open == (const token *)tokens->data || !is(open - 1, ":"))
        return false;
    for (const token *each = open; each <= last + 1 && each->text; each = close_of(each) + 1)
        if (is(each, "=") && each->text[1] != '=' && !is_one_of(each - 1, "=!<+-*/|&?"))
            return true;
    return false;
}

/* A line may have several lists with the same names, as in `if (a) { f = (a) => ...`. The one after
 * the function's name wins, or else the first. */
const token *js_find_parameters(const GArray *tokens, const wk_signature *signature,
                                wk_function_offsets *offsets) {
    const token *each = (const token *)tokens->data;
    for (guint count = tokens->len; count > 0;) {
        guint half = count / 2;
        bool is_before = each[half].line < signature->frame->line;
        each += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    const token *best = NULL;
    for (; each && each->text && each->line == signature->frame->line &&
           (!best || each - best < MOST_HEADER_TOKENS);
         each++) {
        wk_function_offsets found = {0};
        const token *after = match_parameters(each, signature->function, &found);
        const token *last = after ? end_of_body(after) : NULL;
        if (!last || is_declared_type(tokens, each, last))
            continue;
        bool is_named = js_name_before(tokens, each, signature->frame->name);
        if (is_named || !best) {
            best = each;
            *offsets = found;
            offsets->end = last->end;
        }
        if (is_named)
            break;
    }
    return best;
}

static bool locate(const void *source, const wk_signature *signature, wk_function_offsets *offsets,
                   GError **error) {
    return js_find_parameters(source, signature, offsets) ||
           wk_fail(
               error, WK_ERROR_NOT_FOUND,
               "its line declares no function with these parameters; the file may have changed");
}

static bool is_transpiled(const char *path) {
    return !g_regex_match_simple("\\.[cm]?js$", path, G_REGEX_RAW, 0);
}

const wk_language wk_javascript_language = {.name = "javascript",
                                            .format_signature = format_signature,
                                            .scan_source = scan_source,
                                            .free_source = free_source,
                                            .locate = locate,

                                            .add_hints = js_add_hints,
                                            .annotate = js_annotate,
                                            .is_transpiled = is_transpiled,
                                            .built_in_prefix = "node:"};
