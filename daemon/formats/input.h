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

/* For a format that cannot be streamed. `what` names it in the refusal of more than `limit`. */
bool wk_input_peek_all(wk_input *input, size_t limit, const char *what, wk_bytes *bytes,
                       GError **error);

/* Whether the input has ended in the middle of gzip data. */
bool wk_input_cut_off(const wk_input *input);

/* The regular file that has the very bytes of the content, or NULL. The path is not copied. */
void wk_input_set_path(wk_input *input, const char *path);
const char *wk_input_path(const wk_input *input);

/* Takes the next line that is not blank, without the white space at its end. At the end of the
 * input the line is empty. */
bool wk_input_line(wk_input *input, wk_bytes *line, GError **error);

/* Whether the input ended before the newline of the line that was taken last. */
bool wk_input_line_is_open(const wk_input *input);

/* Of the line that was taken last, from 1. */
size_t wk_input_line_number(const wk_input *input);

/* Whether the regular expression matches, ignoring case. If so, sets `end` unless it is NULL. */
bool wk_bytes_match(wk_bytes bytes, const char *pattern, size_t *end);
