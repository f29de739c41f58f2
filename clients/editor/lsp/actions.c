/* The code actions that write observed types into the source. */
#include <string.h>

#include "requests.h"

/* A kind covers those that it is a prefix of, up to a dot. */
static bool is_asked_for(const lsp_query *query, const char *kind) {
    const json_t *only = json_object_get(json_object_get(query->parameters, "context"), "only");
    for (size_t i = 0; i < json_array_size(only); i++) {
        const char *prefix = json_string_value(json_array_get(only, i));
        if (prefix && g_str_has_prefix(kind, prefix) &&
            (!*prefix || strchr(".", kind[strlen(prefix)])))
            return true;
    }
    return !json_array_size(only);
}

static int compare_offsets(const void *left_insertion, const void *right_insertion) {
    const wk_insertion *left = left_insertion, *right = right_insertion;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

/* Editors differ on the order of edits at one position, so those become one. */
static json_t *edits_of(const lsp_text *text, GArray *insertions) {
    g_array_sort(insertions, compare_offsets); /* which is stable */
    const wk_insertion *all = (const wk_insertion *)insertions->data;
    json_t *edits = json_array();
    for (guint i = 0; i < insertions->len;) {
        uint32_t offset = all[i].offset;
        g_autoptr(GString) added = g_string_new(NULL);
        for (; i < insertions->len && all[i].offset == offset; i++)
            g_string_append(added, all[i].text);
        g_string_replace(added, "\n", text->line_break, 0);
        json_array_append_new(edits,
                              json_pack("{so ss}", "range", lsp_text_range(text, offset, offset),
                                        "newText", added->str));
    }
    return edits;
}

/* With a version, the editor refuses the edits if the text has changed since. */
static json_t *workspace_edit(const lsp_document *document, const lsp_query *query, json_t *edits) {
    const json_t *support =
        json_object_get(json_object_get(query->capabilities, "workspace"), "workspaceEdit");
    if (!json_is_true(json_object_get(support, "documentChanges")))
        return json_pack("{s{so}}", "changes", document->uri, edits);
    return json_pack("{s[{s{ss sI} so}]}", "documentChanges", "textDocument", "uri", document->uri,
                     "version", document->version, "edits", edits);
}

static void add_action(json_t *actions, const lsp_view *view, const lsp_query *query,
                       const GArray *signatures, const char *subject, const char *kind) {
    if (!signatures->len || !is_asked_for(query, kind))
        return;
    const wk_signature *all = (const wk_signature *)signatures->data;
    const wk_language *language = wk_language_named(all->frame->language);
    lsp_document *document = view->document;
    g_autoptr(GArray) insertions = wk_insertions_new();
    language->annotate(lsp_text_source(document->current, language), document->path, signatures,
                       insertions);
    if (!insertions->len)
        return;
    bool is_sampled = false;
    for (guint i = 0; i < signatures->len; i++)
        is_sampled |= all[i].sampled;
    g_autoptr(GString) title = g_string_new("Add observed types to ");
    lsp_append_name(title, subject);
    g_string_append(title, is_sampled ? " (from a sample of the calls)" : "");
    json_array_append_new(
        actions,
        json_pack("{ss ss so}", "title", title->str, "kind", kind, "edit",
                  workspace_edit(document, query, edits_of(document->current, insertions))));
}

/* Whether the query touches the function, body included. */
static bool is_at(const lsp_view *view, const lsp_query *query, const wk_signature *signature) {
    const wk_language *language = wk_language_named(signature->frame->language);
    lsp_text *text = view->document->current;
    wk_function_offsets offsets;
    return signature->frame->line <= query->last &&
           language->locate(lsp_text_source(text, language), signature, &offsets, NULL) &&
           lsp_text_line_of(text, offsets.end) >= query->first;
}

json_t *lsp_code_actions(const lsp_view *view, const lsp_query *query) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(wk_signature));
    g_autoptr(GArray) innermost = g_array_new(false, false, sizeof(wk_signature));
    for (guint i = 0; i < view->functions->len; i++) {
        const wk_signature *signature = lsp_signature_of(view->functions->pdata[i]);
        const wk_language *language =
            signature ? wk_language_named(signature->frame->language) : NULL;
        if (!language || !language->annotate)
            continue;
        /* One def may have run under two names, and must not be annotated twice. */
        if (all->len &&
            g_array_index(all, wk_signature, all->len - 1).frame->line == signature->frame->line)
            continue;
        g_array_append_vals(all, signature, 1);
        if (is_at(view, query, signature))
            g_array_append_vals(g_array_set_size(innermost, 0), signature, 1);
    }
    json_t *actions = json_array();
    if (innermost->len)
        add_action(actions, view, query, innermost,
                   g_array_index(innermost, wk_signature, 0).frame->name, LSP_ACTION_FOR_FUNCTION);
    add_action(actions, view, query, all, "this file", LSP_ACTION_FOR_FILE);
    return actions;
}
