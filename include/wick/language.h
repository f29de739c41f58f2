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

typedef enum {
    WK_PLACE_CONFIRMED, /* the source declares a function of that name there */
    WK_PLACE_UNNAMED,   /* it has no name that source text could show */
    WK_PLACE_UNSURE,
    WK_PLACE_REFUTED, /* this is not the text that ran */
} wk_place_verdict;

/* Text to put into a source, at an offset in UTF-16 units. */
typedef struct {
    uint32_t offset;
    char *text;
} wk_insertion;

/* A GArray of wk_insertion, which frees their texts. Those at one offset go in their order. */
GArray *wk_insertions_new(void);
G_GNUC_PRINTF(3, 4) void wk_insert(GArray *insertions, uint32_t offset, const char *format, ...);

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

    /* Sets `line` to the one with the function's name, if it confirms the frame's line. Without
     * this member, wk_find_name_in_lines does it. */
    wk_place_verdict (*find_name)(const void *source, const wk_frame *frame, uint32_t *line);

    /* Adds the observed types for a person to read, where the source has no annotation. */
    void (*add_hints)(const void *source, const wk_signature *signature, GArray *insertions);

    /* Adds annotations and what they need, for the wk_signature that it can locate. Those that
     * exist stay, and the file imports no more of the program than before when it runs. */
    void (*annotate)(const void *source, const char *path, const GArray *signatures,
                     GArray *insertions);

    /* Whether the lines of such a file come from a source map, which may be older than it. */
    bool (*is_transpiled)(const char *path);

    /* What starts the names of the modules that are built into its runtime. */
    const char *built_in_prefix;

    /* The environment variable that makes its programs write to a pipe at once. */
    const char *unbuffered_variable;
} wk_language;

/* For languages that write a function as its name, parentheses and braces. `lines` has `count`. */
wk_place_verdict wk_find_name_in_lines(char *const *lines, uint32_t count, const wk_frame *frame,
                                       uint32_t *line);

/* Every language, ending with NULL. */
extern const wk_language *const wk_languages[];

/* The name, by the file's extension, of a language that need not be among those; or NULL. */
const char *wk_language_of_file(const char *path);

/* False for the name of code that has no file, such as "<string>" or a built-in module. */
bool wk_names_a_file(const char *name);

/* NULL if there is none. */
const wk_language *wk_language_named(const char *name);
