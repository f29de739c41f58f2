/* One version of a file's text. It is reference-counted and never changes. */
#pragma once

#include <jansson.h>

#include "wick/language.h"

typedef struct {
    char *content; /* valid UTF-8, without a byte order mark */
    bool had_mark; /* which the editor counts in the first line */
    char **lines;  /* without their breaks; line 1 is at index 0 */
    uint32_t line_count;
    uint32_t *starts; /* of the lines, in UTF-16 units */
    const char *line_break;
    char *digest;

    const wk_language *language; /* that made `source` */
    void *source;
} lsp_text;

/* NULL if it is over WK_MAX_SOURCE_BYTES. */
lsp_text *lsp_text_new(const char *bytes, size_t length);
lsp_text *lsp_text_ref(lsp_text *text);
void lsp_text_unref(lsp_text *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(lsp_text, lsp_text_unref)

/* What the language's scan_source gives, until another language asks. */
const void *lsp_text_source(lsp_text *text, const wk_language *language);

wk_place_verdict lsp_text_find_name(lsp_text *text, const wk_frame *frame, uint32_t *line);

/* The line, from 1, of an offset in UTF-16 units. */
uint32_t lsp_text_line_of(const lsp_text *text, uint32_t offset);
uint32_t lsp_text_end_of_line(const lsp_text *text, uint32_t line);

/* These make the protocol's Position and Range. */
json_t *lsp_text_position(const lsp_text *text, uint32_t offset);
json_t *lsp_text_range(const lsp_text *text, uint32_t start, uint32_t end);
