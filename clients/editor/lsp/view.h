/* What a profile says about a document, at the lines of its current text. It holds nothing whose
 * place is in doubt, and is good until either of them changes. */
#pragma once

#include "document.h"

typedef struct {
    const lsp_function *function;
    wk_frame frame;     /* at its line in the current text */
    uint32_t name_line; /* likewise */
    GArray *signatures; /* one wk_signature with that frame; NULL if it has no types */
} lsp_placed_function;

typedef struct {
    const lsp_time *time;
    uint32_t line;
} lsp_placed_line;

typedef struct {
    const lsp_profile *profile;
    lsp_document *document;
    lsp_match match;
    GPtrArray *functions; /* lsp_placed_function, by line */
    GArray *lines;        /* lsp_placed_line: the hot ones, by line */
} lsp_view;

/* The document must have a current text. */
lsp_view *lsp_view_new(lsp_document *document, const lsp_profile *profile, const lsp_file *file);
void lsp_view_free(lsp_view *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(lsp_view, lsp_view_free)

/* NULL if it has no types. */
static inline const wk_signature *lsp_signature_of(const lsp_placed_function *placed) {
    return placed->signatures ? (const wk_signature *)placed->signatures->data : NULL;
}
