/* yajl pushes the tokens of a block into a list, from which the cursor pulls them. */
#include "cursor.h"

#include <yajl/yajl_parse.h>

enum {
    BLOCK_BYTES = 32 * 1024,
    MAX_TOKEN_BYTES = 256 << 20,
    MAX_NESTING = 2 * WK_MAX_DEPTH + 16, /* an old .cpuprofile nests twice for each frame */
};

typedef struct {
    wk_token_kind kind;
    uint32_t end; /* in the block */
    uint32_t text, length;
} token;

typedef struct wk_tokens {
    wk_input *input;
    yajl_handle parser;
    wk_bytes block;
    size_t line, column;   /* how many come before the block */
    size_t unparsed_bytes; /* since the last token */
    token *list;
    size_t count, capacity, next;
    char *texts;
    size_t texts_length, texts_capacity;
    char *fault;      /* what stopped the parser, after the tokens in the list */
    size_t position;  /* in the block, of what was looked at last */
    int parser_depth; /* after the whole list */
    bool value_waits; /* the cursor moved to a value, which has not been taken */
    bool ended, unreadable;
} tokens;

static int push(tokens *all, wk_token_kind kind, const void *text, size_t length) {
    if (all->count == all->capacity) {
        all->capacity = MAX(2 * all->capacity, 1024);
        all->list = g_renew(token, all->list, all->capacity);
    }
    all->list[all->count++] = (token){kind, (uint32_t)yajl_get_bytes_consumed(all->parser),
                                      (uint32_t)all->texts_length, (uint32_t)length};
    if (!text)
        return true;
    if (all->texts_length + length + WK_KEY_BYTES > all->texts_capacity) {
        all->texts_capacity = all->texts_length + length + 2 * BLOCK_BYTES;
        all->texts_capacity += all->texts_capacity / 4;
        all->texts = g_realloc(all->texts, all->texts_capacity);
    }
    memcpy(all->texts + all->texts_length, text, length);
    all->texts_length += length;
    all->texts[all->texts_length++] = '\0';
    return true;
}

static int on_null(void *all) {
    return push(all, WK_TOKEN_NULL, NULL, 0);
}

static int on_boolean(void *all, int value) {
    return push(all, value ? WK_TOKEN_TRUE : WK_TOKEN_FALSE, NULL, 0);
}

static int on_number(void *all, const char *text, size_t length) {
    return push(all, WK_TOKEN_NUMBER, text, length);
}

static int on_string(void *all, const unsigned char *text, size_t length) {
    return push(all, WK_TOKEN_STRING, text, length);
}

static int on_key(void *all, const unsigned char *text, size_t length) {
    return push(all, WK_TOKEN_KEY, text, length);
}

static int open_container(tokens *all, wk_token_kind kind) {
    return ++all->parser_depth <= MAX_NESTING && push(all, kind, NULL, 0);
}

static int on_object(void *all) {
    return open_container(all, WK_TOKEN_OBJECT);
}

static int on_array(void *all) {
    return open_container(all, WK_TOKEN_ARRAY);
}

static int on_close(void *all) {
    ((tokens *)all)->parser_depth--;
    return push(all, WK_TOKEN_CLOSE, NULL, 0);
}

wk_cursor *wk_cursor_new(wk_input *input, wk_import *import) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    wk_cursor *json = g_new0(wk_cursor, 1);
    json->import = import;
    json->tokens = g_new0(tokens, 1);
    json->tokens->input = input;
    json->tokens->parser = yajl_alloc(&callbacks, NULL, json->tokens);
    /* Names are made valid where they are interned. */
    yajl_config(json->tokens->parser, yajl_dont_validate_strings, 1);
    return json;
}

void wk_cursor_free(wk_cursor *json) {
    yajl_free(json->tokens->parser);
    g_free(json->tokens->list);
    g_free(json->tokens->texts);
    g_free(json->tokens->fault);
    g_free(json->tokens);
    g_free(json);
}

static void pass_bytes(tokens *all, size_t length) {
    if (!length)
        return;
    const char *next = all->block.data, *end = next + length;
    for (const char *newline; (newline = memchr(next, '\n', (size_t)(end - next)));) {
        all->line++;
        all->column = 0;
        next = newline + 1;
    }
    all->column += (size_t)(end - next);
}

static char *describe_fault(const tokens *all) {
    if (all->parser_depth > MAX_NESTING)
        return g_strdup_printf("it nests more than %d deep, which is Wick's limit", MAX_NESTING);
    unsigned char *report = yajl_get_error(all->parser, false, NULL, 0);
    const char *cause = strchr((char *)report, ':');
    g_autofree char *text = g_strstrip(g_strdup(cause ? cause + 1 : (char *)report));
    yajl_free_error(all->parser, report);
    int length = (int)strlen(text) - g_str_has_suffix(text, ".");
    return g_strdup_printf("the JSON is damaged: %.*s; copy or record it again", length, text);
}

/* yajl starts an unfinished token again with each block, so blocks grow with a long one. */
static void parse_block(wk_cursor *json) {
    tokens *all = json->tokens;
    pass_bytes(all, all->block.length);
    wk_input_skip(all->input, all->block.length);
    all->count = all->next = all->texts_length = all->position = all->block.length = 0;
    size_t wanted = MAX(BLOCK_BYTES, all->unparsed_bytes / 2);
    wk_bytes rest;
    all->unreadable = !wk_input_peek(all->input, wanted, &rest, &json->import->error);
    if (all->unreadable || !rest.length) {
        all->ended = true;
        json->import->cut_off = all->parser_depth > 0;
        return;
    }
    all->block = (wk_bytes){rest.data, MIN(rest.length, wanted)};
    if (yajl_parse(all->parser, (const unsigned char *)rest.data, all->block.length))
        all->fault = describe_fault(all);
    all->unparsed_bytes = all->count ? 0 : all->unparsed_bytes + all->block.length;
    if (all->unparsed_bytes > MAX_TOKEN_BYTES && !all->fault)
        all->fault = g_strdup_printf("a value is longer than %d MiB, which is Wick's limit",
                                     MAX_TOKEN_BYTES >> 20);
}

static const token NO_TOKEN = {WK_TOKEN_NONE, 0, 0, 0};

static const token *refill(wk_cursor *json) {
    tokens *all = json->tokens;
    while (all->next == all->count && !all->ended && !json->import->error) {
        if (all->fault) {
            all->position = MIN(yajl_get_bytes_consumed(all->parser), all->block.length);
            wk_import_fail(json->import, "%s", all->fault);
        } else {
            parse_block(json);
        }
    }
    return all->ended || json->import->error ? &NO_TOKEN : &all->list[all->next];
}

static inline const token *look(wk_cursor *json) {
    tokens *all = json->tokens;
    if (G_UNLIKELY(all->next == all->count || json->import->error))
        return refill(json);
    return &all->list[all->next];
}

static inline const token *take(wk_cursor *json) {
    const token *next = look(json);
    json->tokens->value_waits = false;
    if (next->kind != WK_TOKEN_NONE) {
        json->tokens->next++;
        json->tokens->position = next->end;
    }
    return next;
}

static void skip_value(wk_cursor *json) {
    int depth = 0;
    do {
        wk_token_kind kind = take(json)->kind;
        if (kind == WK_TOKEN_NONE)
            return;
        depth += (kind == WK_TOKEN_OBJECT || kind == WK_TOKEN_ARRAY) - (kind == WK_TOKEN_CLOSE);
    } while (depth);
}

void wk_cursor_finish(wk_cursor *json) {
    tokens *all = json->tokens;
    look(json);
    if (!json->import->error || all->unreadable)
        return;
    pass_bytes(all, MIN(all->position, all->block.length));
    wk_import_locate(json->import, "line %zu, column %zu", all->line + 1, MAX(all->column, 1));
}

wk_token_kind wk_peek(wk_cursor *json) {
    return look(json)->kind;
}

static bool fail_kind(wk_cursor *json, const token *found, const char *wanted) {
    if (found->kind == WK_TOKEN_NONE || found->kind == WK_TOKEN_NULL)
        return false;
    if (!*json->key)
        return wk_import_fail(json->import, "expected %s; is this a profile?", wanted);
    return wk_import_fail(json->import, "expected %s after \"%s\"; is this a profile?", wanted,
                          json->key);
}

bool wk_enter_object(wk_cursor *json) {
    const token *found = take(json);
    return found->kind == WK_TOKEN_OBJECT || fail_kind(json, found, "an object");
}

bool wk_enter_array(wk_cursor *json) {
    const token *found = take(json);
    return found->kind == WK_TOKEN_ARRAY || fail_kind(json, found, "an array");
}

/* A double would round the times since 1970 that traces give to the nanosecond. */
static bool parse_number(const char *text, long double *value) {
    bool negative = *text == '-';
    const char *next = text + negative;
    uint64_t digits = 0, scale = 1;
    int length = 0;
    for (; g_ascii_isdigit(*next) && length < 19; next++, length++)
        digits = digits * 10 + (uint64_t)(*next - '0');
    if (*next == '.')
        for (next++; g_ascii_isdigit(*next); next++)
            if (length < 19) {
                digits = digits * 10 + (uint64_t)(*next - '0');
                scale *= 10;
                length++;
            }
    if (length && !*next) {
        *value = scale == 1 ? (long double)digits : (long double)digits / (long double)scale;
        *value = negative ? -*value : *value;
        return true;
    }
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    return length && !*end;
}

long double wk_take_number(wk_cursor *json) {
    const token *found = take(json);
    long double value = 0;
    if ((found->kind == WK_TOKEN_NUMBER || found->kind == WK_TOKEN_STRING) &&
        parse_number(json->tokens->texts + found->text, &value))
        return value;
    fail_kind(json, found, "a number");
    return 0;
}

int64_t wk_take_integer(wk_cursor *json) {
    return wk_import_round(json->import, wk_take_number(json));
}

const char *wk_take_text(wk_cursor *json) {
    const token *found = take(json);
    if (found->kind == WK_TOKEN_STRING || found->kind == WK_TOKEN_NUMBER)
        return json->tokens->texts + found->text;
    fail_kind(json, found, "a string");
    return "";
}

void wk_keep_text(wk_cursor *json, char **kept) {
    g_free(*kept);
    *kept = g_strdup(wk_take_text(json));
}

bool wk_next_member(wk_cursor *json) {
    if (json->tokens->value_waits)
        skip_value(json);
    for (const token *key; (key = take(json))->kind == WK_TOKEN_KEY; take(json)) {
        memcpy(json->key, json->tokens->texts + key->text, WK_KEY_BYTES - 1);
        wk_token_kind kind = wk_peek(json);
        if (kind != WK_TOKEN_NULL)
            return json->tokens->value_waits = kind != WK_TOKEN_NONE;
    }
    return false;
}

bool wk_next_element(wk_cursor *json) {
    if (json->tokens->value_waits)
        skip_value(json);
    wk_token_kind kind = wk_peek(json);
    if (kind == WK_TOKEN_CLOSE)
        take(json);
    return json->tokens->value_waits = kind != WK_TOKEN_CLOSE && kind != WK_TOKEN_NONE;
}

bool wk_value_waits(const wk_cursor *json) {
    return json->tokens->value_waits;
}
