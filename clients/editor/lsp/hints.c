/* Inlay hints and code lenses. */
#include <string.h>

#include "requests.h"
#include "wick/phrase.h"

enum {
    MOST_CHARACTERS = 500,
    TYPE_HINT = 1, /* the protocol's InlayHintKind */
};

void lsp_append_name(GString *text, const char *name) {
    for (int count = 0; *name && count < MOST_CHARACTERS; name = g_utf8_next_char(name), count++) {
        gunichar character = g_utf8_get_char(name);
        bool is_plain =
            character == ' ' || (g_unichar_isgraph(character) && !g_unichar_isspace(character));
        g_string_append_unichar(text, is_plain ? character : 0xfffd);
    }
    g_string_append(text, *name ? "…" : "");
}

void lsp_append_share(GString *text, double percent) {
    if (percent > 0 && percent < 0.05)
        g_string_append(text, "<0.1%");
    else if (percent >= 99.95 && percent < 100)
        g_string_append(text, ">99.9%");
    else
        g_string_append_printf(text, "%.1f%%", percent);
}

static void add_hint(json_t *hints, const lsp_view *view, const lsp_query *query, uint32_t offset,
                     const char *label, json_t *more) {
    const lsp_text *text = view->document->current;
    uint32_t line = lsp_text_line_of(text, offset);
    json_auto_t *hint = more;
    if (line < query->first || line > query->last)
        return;
    g_autoptr(GString) shown = g_string_new(NULL);
    lsp_append_name(shown, label + (*label == ' '));
    json_object_set_new(hint, "position", lsp_text_position(text, offset));
    json_object_set_new(hint, "label", json_string(shown->str));
    json_object_set_new(hint, "paddingLeft", json_boolean(*label == ' '));
    json_array_append(hints, hint);
}

static void add_type_hints(json_t *hints, const lsp_view *view, const lsp_query *query,
                           const lsp_placed_function *placed) {
    const wk_signature *signature = lsp_signature_of(placed);
    const wk_language *language = wk_language_named(placed->frame.language);
    if (!signature || !language || signature->function->kind == WK_FUNCTION_DECLARED)
        return;
    lsp_text *text = view->document->current;
    g_autoptr(GArray) insertions = wk_insertions_new();
    if (language->add_hints) {
        language->add_hints(lsp_text_source(text, language), signature, insertions);
    } else {
        g_autofree char *line = language->format_signature(signature);
        wk_insert(insertions, lsp_text_end_of_line(text, placed->name_line), " %s", line);
    }
    g_autofree char *tooltip =
        g_strdup_printf("Observed in %s%s", signature->sampled ? "a sample of " : "",
                        wk_count_phrase(signature->calls, "call").text);
    for (guint i = 0; i < insertions->len; i++) {
        const wk_insertion *each = &g_array_index(insertions, wk_insertion, i);
        add_hint(hints, view, query, each->offset, each->text,
                 json_pack("{si ss}", "kind", TYPE_HINT, "tooltip", tooltip));
    }
}

static void add_time_hint(json_t *hints, const lsp_view *view, const lsp_query *query,
                          const lsp_placed_line *hot) {
    g_autofree char *total = lsp_profile_amount(view->profile, hot->time->total_ns);
    g_autofree char *self = lsp_profile_amount(view->profile, hot->time->self_ns);
    g_autoptr(GString) label = g_string_new(" ");
    lsp_append_share(label, lsp_profile_share(view->profile, hot->time->total_ns));
    g_string_append_printf(label, " · %s", total);
    g_autofree char *tooltip =
        g_strdup_printf("Share of all %s: %s with what this line calls, %s without",
                        lsp_profile_measure(view->profile), total, self);
    add_hint(hints, view, query, lsp_text_end_of_line(view->document->current, hot->line),
             label->str, json_pack("{ss}", "tooltip", tooltip));
}

json_t *lsp_inlay_hints(const lsp_view *view, const lsp_query *query) {
    json_t *hints = json_array();
    for (guint i = 0; i < view->functions->len; i++)
        add_type_hints(hints, view, query, view->functions->pdata[i]);
    for (guint i = 0; i < view->lines->len; i++)
        add_time_hint(hints, view, query, &g_array_index(view->lines, lsp_placed_line, i));
    return hints;
}

static bool is_on_line(const lsp_view *view, guint index, uint32_t line) {
    return index < view->functions->len &&
           ((const lsp_placed_function *)view->functions->pdata[index])->name_line == line;
}

static char *format_lens(const lsp_view *view, guint index) {
    const lsp_placed_function *placed = view->functions->pdata[index];
    const lsp_time *time = &placed->function->time;
    GString *title = g_string_new(NULL);
    /* The instances of a template share a line. VS Code would draw $(name) as an icon. */
    if (is_on_line(view, index - 1, placed->name_line) ||
        is_on_line(view, index + 1, placed->name_line)) {
        lsp_append_name(title, placed->frame.name);
        g_string_replace(title, "$(", "$ (", 0);
        g_string_append(title, ": ");
    }
    lsp_append_share(title, lsp_profile_share(view->profile, time->total_ns));
    g_string_append(title, " total · ");
    lsp_append_share(title, lsp_profile_share(view->profile, time->self_ns));
    g_string_append(title, " self");
    const wk_signature *signature = lsp_signature_of(placed);
    if (signature && signature->calls && signature->function->kind != WK_FUNCTION_DECLARED)
        g_string_append_printf(title, " · %s%s", wk_count_phrase(signature->calls, "call").text,
                               signature->sampled ? " sampled" : "");
    return g_string_free(title, false);
}

json_t *lsp_code_lenses(const lsp_view *view, const lsp_query *query G_GNUC_UNUSED) {
    const lsp_text *text = view->document->current;
    json_t *lenses = json_array();
    for (guint i = 0; i < view->functions->len; i++) {
        const lsp_placed_function *placed = view->functions->pdata[i];
        uint32_t line = placed->name_line;
        uint32_t start = text->starts[line - 1] + (uint32_t)strspn(text->lines[line - 1], " \t");
        g_autofree char *title = format_lens(view, i);
        /* An empty command makes it a label. */
        json_array_append_new(
            lenses, json_pack("{so s{ss ss}}", "range",
                              lsp_text_range(text, start, lsp_text_end_of_line(text, line)),
                              "command", "title", title, "command", ""));
    }
    return lenses;
}
