/* What the files of this folder share: tokens, and types in TypeScript's notation. */
#pragma once

#include <string.h>

#include "wick/language.h"

enum {
    MOST_HEADER_TOKENS = 256 /* that are searched around a header, since a line may be minified */
};

/* A scanned source is a GArray of these, after whose last comes one without text. */
typedef struct {
    const char *text;
    uint32_t length;
    uint32_t line;
    uint32_t end; /* in UTF-16 units */
} token;

static inline bool is(const token *each, const char *text) {
    return each->text && each->length == strlen(text) && !memcmp(each->text, text, each->length);
}

static inline bool is_one_of(const token *each, const char *characters) {
    return each->length == 1 && strchr(characters, *each->text);
}

/* The token, or the one that closes it. */
static inline const token *close_of(const token *each) {
    for (int depth = 0; each[1].text; each++) {
        depth += is_one_of(each, "([{") - is_one_of(each, ")]}");
        if (depth <= 0)
            break;
    }
    return each;
}

/* Appends nothing if no type was seen. */
void js_append_union(GString *text, const char *prefix, wk_slot_types slot, const char *suffix);

/* The function's opening parenthesis, or the bare parameter of an arrow; NULL if it is not there.
 */
const token *js_find_parameters(const GArray *tokens, const wk_signature *signature,
                                wk_function_offsets *offsets);

/* The token that gives `name` to the function with these parameters, as in `name<T>(` or
 * `name = async (`. NULL if there is none, or if a variable's type stands between. */
const token *js_name_before(const GArray *tokens, const token *open, const char *name);

/* The members add_hints and annotate of the language. */
void js_add_hints(const void *tokens, const wk_signature *signature, GArray *insertions);
void js_annotate(const void *tokens, const char *path, const GArray *signatures,
                 GArray *insertions);
