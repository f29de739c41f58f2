/* Walks JSON of any size, value by value, holding only a block of it at a time.
 *
 *     for (bool is = wk_enter_object(json); is && wk_next_member(json);)
 *         if (wk_at_key(json, "ts"))
 *             time = wk_take_number(json);
 *
 * A value that is not taken is skipped. After a failure, which goes to the import, and where the
 * text is cut off, every loop ends and every value is 0 or "". A null counts as absent.
 */
#pragma once

#include <string.h>

#include "import.h"

typedef enum {
    WK_TOKEN_NONE, /* the text has ended or failed */
    WK_TOKEN_OBJECT,
    WK_TOKEN_ARRAY,
    WK_TOKEN_CLOSE,
    WK_TOKEN_KEY,
    WK_TOKEN_STRING,
    WK_TOKEN_NUMBER,
    WK_TOKEN_TRUE,
    WK_TOKEN_FALSE,
    WK_TOKEN_NULL,
} wk_token_kind;

enum {
    WK_KEY_BYTES = 32
};

typedef struct {
    wk_import *import;
    char key[WK_KEY_BYTES]; /* of the latest member, cut short if it is longer than any we know */
    struct wk_tokens *tokens;
} wk_cursor;

wk_cursor *wk_cursor_new(wk_input *input, wk_import *import);
void wk_cursor_free(wk_cursor *json);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_cursor, wk_cursor_free)

/* Checks what follows the outermost value, and adds the line and column to any failure. */
void wk_cursor_finish(wk_cursor *json);

wk_token_kind wk_peek(wk_cursor *json);

/* Each fails if the value is of another kind. */
bool wk_enter_object(wk_cursor *json);
bool wk_enter_array(wk_cursor *json);
long double wk_take_number(wk_cursor *json); /* also from a string; exact for 64-bit integers */
int64_t wk_take_integer(wk_cursor *json);
const char *wk_take_text(wk_cursor *json); /* also of a number; good until the next call */

/* Takes text as a copy, which replaces `*kept`. */
void wk_keep_text(wk_cursor *json, char **kept);

/* Each moves to the next value of what was entered last, or leaves that and returns false. */
bool wk_next_member(wk_cursor *json);
bool wk_next_element(wk_cursor *json);

/* Whether the value that the cursor moved to is still to be taken. */
bool wk_value_waits(const wk_cursor *json);

/* Whether all so far was whole and right. */
static inline bool wk_cursor_ok(const wk_cursor *json) {
    return !json->import->error && !json->import->cut_off;
}

/* `name` is a literal, which makes this a comparison of a word or two. */
#define wk_at_key(json, name) (!memcmp((json)->key, "" name, sizeof(name)))
