/* The requests about a document. Each returns the result, from parameters of the right shape. */
#pragma once

#include "view.h"

typedef struct {
    uint32_t first, last; /* from 1; the request's range or position, or else every line */
    const json_t *parameters;
    const json_t *capabilities; /* the editor's */
} lsp_query;

json_t *lsp_inlay_hints(const lsp_view *view, const lsp_query *query);
json_t *lsp_code_lenses(const lsp_view *view, const lsp_query *query);
json_t *lsp_hover(const lsp_view *view, const lsp_query *query);
json_t *lsp_code_actions(const lsp_view *view, const lsp_query *query);

#define LSP_ACTION_FOR_FUNCTION "refactor.rewrite.wick"
#define LSP_ACTION_FOR_FILE "source.addTypes.wick"

/* Appends text that holds names from a recording. It stays on one line and is cut if it is long. */
void lsp_append_name(GString *text, const char *name);

/* "12.3%". It shows neither nothing nor everything unless that is so. */
void lsp_append_share(GString *text, double percent);
