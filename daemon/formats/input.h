/* Untrusted bytes for a format's reader: buffered, gunzipped if they are gzip, and bounded. */
#pragma once

#include "wick/error.h"

/* Content may be this many times the size of its file, beyond a first allowance. Gzip can reach
 * about 1,000. */
enum {
    WK_MAX_EXPANSION = 200,
    WK_EXPANSION_ALLOWANCE = 32 << 20,
};

typedef struct {
    const char *data;
    size_t length;
} wk_bytes;

/* Fills some of `buffer`, and returns how much: 0 at the end, and -1 after setting `error`. */
typedef gssize wk_source(void *data, char *buffer, size_t size, GError **error);

typedef struct wk_input wk_input;

/* `outer` is the input in which this one is embedded, or NULL. Gzip data that stops early just
 * ends, since only the format can tell whether that matters. */
wk_input *wk_input_new(wk_source *source, void *data, wk_input *outer);
void wk_input_free(wk_input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_input, wk_input_free)

/* Shows at least `wanted` bytes, or all that remain. They are good until the next call. */
bool wk_input_peek(wk_input *input, size_t wanted, wk_bytes *bytes, GError **error);
void wk_input_skip(wk_input *input, size_t length);

/* Takes the next line that is not blank, without the white space at its end. At the end of the
 * input the line is empty. */
bool wk_input_line(wk_input *input, wk_bytes *line, GError **error);

/* Of the line that was taken last, from 1. */
size_t wk_input_line_number(const wk_input *input);

/* Whether the regular expression matches, ignoring case. If so, sets `end` unless it is NULL. */
bool wk_bytes_match(wk_bytes bytes, const char *pattern, size_t *end);
