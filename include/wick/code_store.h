/* Code views in a recording, where they are attachments; docs/code.md gives their form. */
#pragma once

#include "wick/attachments.h"
#include "wick/code.h"
#include "wick/recording.h"

enum {
    WK_MAX_CODE_MIB = 256 /* of one view's JSON */
};

/* Fails only for a view that is past the limit. */
bool wk_code_store(const wk_code *code, wk_recording *recording, GError **error);

typedef struct {
    char *id, *function, *file;
    int64_t line, parts;
} wk_stored_code;

/* A GArray of wk_stored_code that frees their strings, in the order in which they were stored. */
GArray *wk_list_stored_code(const wk_profile *profile);

/* The view as a JSON object with nothing around it, which the caller frees. */
char *wk_load_stored_code(const wk_profile *profile, const wk_stored_code *view, GError **error);
