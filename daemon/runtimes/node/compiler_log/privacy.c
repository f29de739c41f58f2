#include "privacy.h"

#include <math.h>
#include <string.h>

#define HIDDEN "\u2026"

enum {
    LEAST_HIDDEN = 1000
};

typedef struct {
    const char *source;
    GHashTable *numbers;  /* the doubles that the source has */
    GHashTable *verdicts; /* by string: whether the source has it, plus one */
    bool hid_any;
} censor;

static bool is_word(char letter) {
    return g_ascii_isalnum(letter) || letter == '_' || letter == '$';
}

static const char *word_end(const char *at) {
    while (is_word(*at))
        at++;
    return at;
}

static GHashTable *find_numbers(const char *source) {
    GHashTable *numbers = g_hash_table_new_full(g_double_hash, g_double_equal, g_free, NULL);
    g_autoptr(GString) bare = g_string_new(NULL);
    for (const char *at = source; *at; at = is_word(*at) ? word_end(at) : at + 1) {
        if (!g_ascii_isdigit(*at) && !(*at == '.' && g_ascii_isdigit(at[1])))
            continue;
        g_string_truncate(bare, 0);
        for (const char *next = at;
             next < at + 40 && (is_word(*next) || (*next && strchr(".+-", *next))); next++)
            if (*next != '_')
                g_string_append_c(bare, *next);
        double value = g_ascii_strtod(bare->str, NULL);
        g_hash_table_add(numbers, g_memdup2(&value, sizeof value));
        /* V8 prints six digits of a fraction or a large number. */
        char rounded[G_ASCII_DTOSTR_BUF_SIZE];
        value = g_ascii_strtod(g_ascii_formatd(rounded, sizeof rounded, "%g", value), NULL);
        g_hash_table_add(numbers, g_memdup2(&value, sizeof value));
    }
    return numbers;
}

static bool is_harmless(const censor *self, double value) {
    value = fabs(value);
    return (value < LEAST_HIDDEN && value == floor(value)) ||
           g_hash_table_contains(self->numbers, &value);
}

/* An immediate may also be negative, a small integer in V8's own form, or the bits of a double. */
static bool is_harmless_immediate(const censor *self, uint64_t bits) {
    double fraction;
    memcpy(&fraction, &bits, sizeof bits);
    return is_harmless(self, (double)(int64_t)bits) || is_harmless(self, fraction) ||
           (bits <= UINT32_MAX && is_harmless(self, (int32_t)bits)) ||
           (!(uint32_t)bits && is_harmless(self, (int32_t)(bits >> 32)));
}

static bool is_in_source(censor *self, const char *start, const char *end) {
    g_autofree char *text = g_strndup(start, (size_t)(end - start));
    int verdict = GPOINTER_TO_INT(g_hash_table_lookup(self->verdicts, text));
    if (verdict)
        return verdict > 1;
    bool is_found = !*text;
    for (const char *at = self->source; !is_found && (at = strstr(at, text)); at++)
        is_found = (at == self->source || !is_word(at[-1])) && !is_word(at[end - start]);
    g_hash_table_insert(self->verdicts, g_steal_pointer(&text), GINT_TO_POINTER(1 + is_found));
    return is_found;
}

static bool follows(const char *text, const char *at, const char *before) {
    return (size_t)(at - text) >= strlen(before) &&
           !strncmp(at - strlen(before), before, strlen(before));
}

/* Offsets from these registers are V8's own. */
static bool is_layout(const char *text, const char *at) {
    static const char *const bases[] = {"[rip+", "[r13+", "[r13-", "[rbp+", "[rbp-", "[rsp+"};
    for (size_t i = 0; i < G_N_ELEMENTS(bases); i++)
        if (follows(text, at, bases[i]))
            return true;
    return false;
}

/* Copies or hides the number at `at`, and returns its end. */
static const char *take_number(censor *self, const char *text, const char *at, GString *out) {
    char *end;
    bool is_hex = g_str_has_prefix(at, "0x");
    bool stays = is_hex ? is_harmless_immediate(self, g_ascii_strtoull(at, &end, 16))
                        : is_harmless(self, g_ascii_strtod(at, &end));
    if (!is_hex && !stays && end == at + strspn(at, "0123456789"))
        stays = is_harmless_immediate(self, g_ascii_strtoull(at, NULL, 10));
    if (is_hex && g_str_has_prefix(end, " <"))
        return end + 1; /* the address of the object that follows */
    bool is_node_id = at > text && at[-1] == '#' && *end == '(';
    if (stays || is_node_id || is_layout(text, at))
        g_string_append_len(out, at, end - at);
    else
        g_string_append(out, HIDDEN);
    self->hid_any |= !stays;
    return end;
}

/* Where a string starts that V8 prints at `at`, or NULL. Its forms are <String[3]: #abc>,
 * <String[3]: "abc">, <Symbol: abc> and, for a property's name, #abc. */
static const char *string_at(const char *at, const char **end) {
    const char *start = NULL;
    if (g_str_has_prefix(at, "<String[") || g_str_has_prefix(at, "<Symbol:")) {
        start = at + strcspn(at, ":");
        start += strspn(start, ": ");
        start += at[2] == 't' ? strspn(start, "ucen>") : 0;
        *end = strchrnul(start, '>');
        *end -= *start == '"' && *end > start + 1 && (*end)[-1] == '"';
        return start + (*start == '#' || *start == '"');
    }
    if (*at != '#' || !at[1] || strchr("0123456789-", at[1]))
        return NULL;
    *end = at + 1 + strcspn(at + 1, ",]");
    return at + 1;
}

/* Nothing marks where a string really ends, so all that follows one that is hidden goes with it. */
static char *hide_in(const char *text, void *data) {
    censor *self = data;
    if (text[0] == 'j' && g_ascii_islower(text[1]) && !strpbrk(text, "(["))
        return NULL; /* a jump within the function */
    GString *out = g_string_new(NULL);
    for (const char *at = text; *at;) {
        const char *end = NULL, *string = string_at(at, &end);
        bool is_whole =
            !g_str_has_prefix(at, "<String[") ||
            (int64_t)g_ascii_strtoull(at + strlen("<String["), NULL, 10) <= end - string;
        if (string && !(is_whole && is_in_source(self, string, end))) {
            self->hid_any = true;
            g_string_append_len(out, at, *at == '<' ? (gssize)strlen("<String") : 1);
            return g_string_free(g_string_append(out, HIDDEN), false);
        }
        if (!string && g_ascii_isdigit(*at)) {
            at = take_number(self, text, at, out);
            continue;
        }
        end = string ? end : is_word(*at) ? word_end(at) : at + 1;
        g_string_append_len(out, at, end - at);
        at = end;
    }
    return g_string_free(out, false);
}

void node_hide_values(wk_code *code) {
    g_autoptr(GString) texts = g_string_new(NULL);
    for (uint32_t id = 1; id <= wk_code_source_count(code); id++)
        g_string_append_printf(texts, "%s\n", wk_code_source_text(code, id));
    const char *source = texts->str;
    g_autoptr(GHashTable) numbers = find_numbers(source);
    g_autoptr(GHashTable) verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    censor self = {source, numbers, verdicts, false};
    wk_code_edit_texts(code, hide_in, &self);
    if (self.hid_any)
        wk_code_add_notice(code,
                           HIDDEN " stands for a string or number that is not in this source, "
                                  "and may be the job's data");
}
