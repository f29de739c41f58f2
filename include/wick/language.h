/* What Wick knows of a language's source text, with no process at hand. Each language is one folder
 * under daemon/languages/ and one row in the table there. Everything here suits any thread.
 */
#pragma once

#include "wick/error.h"
#include "wick/file_access.h"
#include "wick/signature.h"

enum {
    WK_MAX_SOURCE_BYTES = 8 << 20
};

/* A file as valid UTF-8 without a byte order mark, for the caller to free. */
char *wk_read_source(wk_file_access *access, const char *path, GError **error);

/* Offsets count UTF-16 units, and lie just past what they name. */
typedef struct {
    uint32_t parameter_ends[WK_MAX_PARAMETERS]; /* of each one's name */
    uint32_t end;
} wk_function_offsets;

typedef struct {
    wk_file_access *sources;
    /* Whether the file at a relative path must be left as it is. */
    bool (*is_taken)(const char *path, void *data);
    /* Receives one file. Its path is relative, and has no component but names. */
    void (*write)(const char *path, const char *text, void *data);
    void *data;
} wk_stub_options;

typedef struct {
    uint32_t functions;   /* that are in a stub */
    uint32_t unconfirmed; /* whose source could not be read, or has changed */
} wk_stub_counts;

typedef struct {
    const char *name; /* as in a wk_frame */

    /* One line, for the caller to free. */
    char *(*format_signature)(const wk_signature *signature);

    /* The rest may be NULL. `text` must outlive the result. */
    void *(*scan_source)(const char *text);
    void (*free_source)(void *source);

    /* Fails, with the reason, unless the source declares just this function at its frame's line. */
    bool (*locate)(const void *source, const wk_signature *signature, wk_function_offsets *offsets,
                   GError **error);

    /* Declarations for a type checker, from those of the signatures that are in this language. */
    wk_stub_counts (*write_stubs)(const GArray *signatures, const wk_stub_options *options);
} wk_language;

/* Every language, ending with NULL. */
extern const wk_language *const wk_languages[];

/* NULL if there is none. */
const wk_language *wk_language_named(const char *name);
