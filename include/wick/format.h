/* Profile files. Output formats go by extension, and input formats by content.
 * Everything here works on immutable profiles, so it suits any thread.
 */
#pragma once

#include <stdio.h>

#include "wick/error.h"
#include "wick/profile.h"

typedef struct {
    wk_clock clock;            /* for formats that hold one weight; a report opens on it */
    const char *html_template; /* the canvas client, which has WK_HTML_PLACEHOLDER once */
} wk_write_options;

#define WK_HTML_PLACEHOLDER "<!--wick-recording-->"

typedef struct {
    const char *name;      /* for --format */
    const char *extension; /* with its dot */
    const char *description;
    /* Write errors stay in `out`, for the caller to check when it closes it. */
    void (*write)(const wk_profile *profile, const wk_write_options *options, FILE *out);
} wk_format;

/* Every output format, ending with NULL. */
const wk_format *const *wk_formats(void);

/* Their errors list the formats that exist. */
const wk_format *wk_format_named(const char *name, GError **error);
const wk_format *wk_format_for_path(const char *path, GError **error);

/* Reads a file, or stdin for "-". One that was cut off gives what it holds, with `cut_off` set. */
wk_profile *wk_profile_read(const char *path, GError **error);

/* The same for a file's content. `name` is only for messages. */
wk_profile *wk_profile_read_bytes(const char *name, const void *bytes, size_t length,
                                  GError **error);

/* Reads several files into one profile, in which each keeps its own processes. */
wk_profile *wk_profile_read_all(const char *const *paths, size_t count, GError **error);

/* Writes a .wick file while it is being recorded. Write errors stay in `out`. */
typedef struct wk_wick_writer wk_wick_writer;
wk_wick_writer *wk_wick_writer_new(int64_t origin_unix_us, FILE *out);
/* Takes batches as wk_stream_encode does. After it, the file opens and holds this batch. */
void wk_wick_writer_append(wk_wick_writer *writer, const wk_batch *batch);
/* Marks the file complete and frees the writer. `out` stays open. */
void wk_wick_writer_finish(wk_wick_writer *writer);
