#include "document.h"

#include <string.h>
#include <sys/stat.h>

#include "wick/clock.h"
#include "wick/digest.h"

lsp_document *lsp_document_new(const char *uri) {
    g_autofree char *path = g_filename_from_uri(uri, NULL, NULL);
    if (!path)
        return NULL;
    lsp_document *document = g_new(lsp_document, 1);
    *document = (lsp_document){.uri = g_strdup(uri), .path = g_canonicalize_filename(path, "/")};
    return document;
}

/* Takes `text`, which may be NULL. */
static void replace(lsp_text **place, lsp_text *text) {
    g_clear_pointer(place, lsp_text_unref);
    *place = text;
}

void lsp_document_close(lsp_document *document) {
    replace(&document->current, NULL);
    replace(&document->opened, NULL);
    replace(&document->saved, NULL);
    replace(&document->fetched, NULL);
}

void lsp_document_free(lsp_document *document) {
    lsp_document_close(document);
    replace(&document->original, NULL);
    g_free(document->old_digest);
    g_free(document->uri);
    g_free(document->path);
    g_free(document);
}

void lsp_document_set_text(lsp_document *document, const json_t *text) {
    replace(&document->current,
            json_is_string(text) ? lsp_text_new(json_string_value(text), json_string_length(text))
                                 : NULL);
    if (document->current && !document->opened)
        document->opened = lsp_text_ref(document->current);
}

static void read_saved(lsp_document *document) {
    struct stat status;
    if (stat(document->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > WK_MAX_SOURCE_BYTES)
        return;
    int64_t date_us = status.st_mtime * G_USEC_PER_SEC + status.st_mtim.tv_nsec / WK_MICROSECOND;
    g_autofree char *bytes = NULL;
    size_t length = 0;
    if ((document->saved && date_us == document->saved_us) ||
        !g_file_get_contents(document->path, &bytes, &length, NULL))
        return;
    replace(&document->saved, lsp_text_new(bytes, length));
    document->saved_us = date_us;
}

static bool has_digest(const lsp_file *file) {
    return file->digest && !g_str_has_prefix(file->digest, WK_DIGEST_BEFORE) &&
           !g_str_equal(file->digest, WK_DIGEST_UNKNOWN);
}

/* A text that was saved before this date is the one that ran. It is 0 if there is no such date. */
static int64_t latest_date_us(const lsp_profile *profile, const lsp_file *file) {
    if (!file->digest)
        return lsp_profile_origin_unix_us(profile);
    return g_str_has_prefix(file->digest, WK_DIGEST_BEFORE)
               ? g_ascii_strtoll(file->digest + strlen(WK_DIGEST_BEFORE), NULL, 10)
               : 0;
}

typedef struct {
    lsp_match match;
    uint32_t confirmed;
} rating;

static bool is_transpiled(const wk_frame *frame) {
    const wk_language *language = wk_language_named(frame->language);
    return language && language->is_transpiled && language->is_transpiled(frame->file);
}

/* A digest does not show a module that was reloaded, or a stale source map. Their functions do. */
static rating rate(lsp_text *text, const lsp_file *file, bool is_old) {
    rating found = {is_old ? LSP_MATCH_DATE : LSP_MATCH_NAMES, 0};
    if (!g_strcmp0(text->digest, file->digest))
        found.match = LSP_MATCH_EXACT;
    for (guint i = 0; i < file->functions->len; i++) {
        const lsp_function *function = file->functions->pdata[i];
        wk_place_verdict verdict = lsp_text_find_name(text, function->frame, &(uint32_t){0});
        found.confirmed += verdict == WK_PLACE_CONFIRMED;
        if (verdict == WK_PLACE_REFUTED)
            found.match = LSP_MATCH_NAMES;
        else if (verdict == WK_PLACE_UNSURE && function->frame->line &&
                 is_transpiled(function->frame))
            found.match = MIN(found.match, LSP_MATCH_DATE);
    }
    return found;
}

lsp_match lsp_document_find_original(lsp_document *document, const lsp_profile *profile,
                                     const lsp_file *file) {
    read_saved(document);
    if (file->source &&
        !(document->fetched && g_str_equal(document->fetched->content, file->source)))
        replace(&document->fetched, lsp_text_new(file->source, strlen(file->source)));
    int64_t latest_us = latest_date_us(profile, file);
    if (document->saved && document->saved_us < latest_us) {
        g_free(document->old_digest);
        document->old_digest = g_strdup(document->saved->digest);
        document->old_digest_us = latest_us;
    }
    lsp_text *candidates[] = {document->original, document->fetched, document->saved,
                              document->opened, document->current};
    lsp_text *best = NULL;
    rating best_rating = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates) && best_rating.match != LSP_MATCH_EXACT; i++) {
        lsp_text *text = candidates[i];
        if (!text || (best && g_str_equal(text->digest, best->digest)))
            continue;
        rating found = rate(text, file,
                            latest_us == document->old_digest_us &&
                                !g_strcmp0(text->digest, document->old_digest));
        if (!best || found.match > best_rating.match ||
            (found.match == best_rating.match && found.confirmed > best_rating.confirmed)) {
            best = text;
            best_rating = found;
        }
    }
    replace(&document->original, lsp_text_ref(best));
    return best_rating.match;
}

bool lsp_document_lacks_original(const lsp_document *document, const lsp_file *file) {
    return has_digest(file) && !g_str_equal(document->original->digest, file->digest);
}
