/* Python source as tokens, far enough to find declarations. Any text gives some tokens.
 *
 * A token is a word, a whole string literal with its replacement fields, or one other character.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *text; /* not terminated */
    uint32_t length;
    uint32_t end;         /* in UTF-16 units */
    uint32_t line;        /* of its start, from 1 */
    uint32_t depth;       /* of the brackets around it; a bracket is outside itself */
    uint32_t indentation; /* of its logical line */
    uint32_t scope;       /* the index of the name of the def or class around it, or 0 */
    bool starts_line;     /* a logical one */
} py_token;

/* A GArray of py_token that point into `text`, which is valid UTF-8. The last is an empty one that
 * starts an unindented line. */
GArray *py_tokenize(const char *text);

bool py_token_is(const py_token *token, const char *text);
