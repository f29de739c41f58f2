/* Access tokens. wick/server.h declares how one is kept in a file. */
#pragma once

#include "wick/error.h"

enum {
    WK_TOKEN_LENGTH = 32,      /* hexadecimal digits, of one that Wick makes */
    WK_MAX_TOKEN_LENGTH = 256, /* of one from a file */
};

bool wk_make_token(char token[WK_TOKEN_LENGTH + 1], GError **error);

/* In a time that tells nothing about the token. `given` may be NULL. */
bool wk_token_matches(const char *given, const char *token);
