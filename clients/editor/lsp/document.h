/* A file that the editor has opened, with the earlier texts of it that may be the one that ran. */
#pragma once

#include "profile.h"
#include "text.h"

typedef struct {
    char *uri, *path;
    json_int_t version;
    lsp_text *current; /* NULL if it is closed or too large, or a change to it was lost */
    bool is_told_of_change;

    /* Each may be NULL. */
    lsp_text *original; /* the best of the others so far */
    lsp_text *opened, *saved, *fetched;
    int64_t saved_us; /* the mtime of `saved` */

    /* Of the text that was last seen on disk with an mtime before that date, or NULL. */
    char *old_digest;
    int64_t old_digest_us;
} lsp_document;

/* NULL unless the URI names a file. */
lsp_document *lsp_document_new(const char *uri);
void lsp_document_free(lsp_document *document);

/* `text` is a JSON string, or NULL if the editor's text is unknown. */
void lsp_document_set_text(lsp_document *document, const json_t *text);

/* It still remembers the text that ran, in case the file is opened again. */
void lsp_document_close(lsp_document *document);

typedef enum {
    LSP_MATCH_NAMES, /* only functions that are found by their names can be placed */
    LSP_MATCH_DATE,  /* it is older than the run, so those functions' lines can be too */
    LSP_MATCH_EXACT,
} lsp_match;

/* Sets `original` to the text that the recorded lines most surely belong to. The document must have
 * a current one. */
lsp_match lsp_document_find_original(lsp_document *document, const lsp_profile *profile,
                                     const lsp_file *file);

/* Whether the recording has the digest of a text that the document has not got. */
bool lsp_document_lacks_original(const lsp_document *document, const lsp_file *file);
