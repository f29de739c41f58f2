/* The hover on a function's first line. It is plain text, so no name can become a link. */
#include <string.h>

#include "requests.h"
#include "wick/phrase.h"

enum {
    MOST_CALLERS = 8,
    MOST_TYPES = 8,
};

static void append_time(GString *text, const lsp_profile *profile, const char *label, int64_t ns) {
    g_autofree char *amount = lsp_profile_amount(profile, ns);
    g_string_append_printf(text, "%s %s (", label, amount);
    lsp_append_share(text, lsp_profile_share(profile, ns));
    g_string_append_c(text, ')');
}

static int64_t time_from(GHashTable *callers, const void *caller) {
    return ((const lsp_time *)g_hash_table_lookup(callers, caller))->total_ns;
}

static int compare_callers(const void *left, const void *right, void *callers) {
    int64_t left_ns = time_from(callers, left), right_ns = time_from(callers, right);
    return left_ns != right_ns ? (left_ns < right_ns) - (left_ns > right_ns)
                               : strcmp(((const lsp_function *)left)->frame->name,
                                        ((const lsp_function *)right)->frame->name);
}

static void append_callers(GString *text, const lsp_profile *profile,
                           const lsp_function *function) {
    if (!function->callers || !function->time.total_ns)
        return;
    g_autoptr(GList) callers = g_list_sort_with_data(g_hash_table_get_keys(function->callers),
                                                     compare_callers, function->callers);
    g_string_append(text, "\n\nCalled by");
    const GList *each = callers;
    for (int shown = 0; each && shown < MOST_CALLERS; each = each->next, shown++) {
        const wk_frame *frame = ((const lsp_function *)each->data)->frame;
        int64_t ns = time_from(function->callers, each->data);
        g_string_append(text, "\n  ");
        lsp_append_name(text, frame->name);
        if (*frame->file) {
            g_autofree char *name = g_path_get_basename(frame->file);
            g_string_append(text, " in ");
            lsp_append_name(text, name);
        }
        g_autofree char *amount = lsp_profile_amount(profile, ns);
        g_string_append_printf(text, ": %s (", amount);
        lsp_append_share(text, 100.0 * (double)ns / (double)function->time.total_ns);
        g_string_append_c(text, ')');
    }
    if (each)
        g_string_append_printf(text, "\n  and %u more", g_list_length((GList *)each));
}

static void append_slot(GString *text, const char *name, wk_slot_types slot) {
    if (!slot.count)
        return;
    g_string_append(text, "\n  ");
    lsp_append_name(text, name);
    for (uint32_t i = 0; i < MIN(slot.count, MOST_TYPES); i++) {
        g_autofree char *type = wk_type_name(slot.rows[i].type);
        g_string_append(text, i ? "; " : ": ");
        lsp_append_name(text, type);
        g_string_append_printf(text, " %s", wk_count_phrase(slot.rows[i].count, "time").text);
    }
    if (slot.count > MOST_TYPES)
        g_string_append_printf(text, "; and %u more", slot.count - MOST_TYPES);
}

static void append_types(GString *text, const wk_signature *signature) {
    if (!signature || signature->function->kind == WK_FUNCTION_DECLARED)
        return;
    g_string_append_printf(text, "\n\nTypes in %s%s", signature->sampled ? "a sample of " : "",
                           wk_count_phrase(signature->calls, "call").text);
    for (uint32_t i = 0; i < signature->function->parameter_count; i++)
        append_slot(text, signature->function->parameters[i].name, signature->parameters[i]);
    append_slot(text, "yield", signature->yields);
    append_slot(text, "return", signature->returns);
    if (signature->raises)
        g_string_append_printf(text, "\n  raised %s",
                               wk_count_phrase(signature->raises, "time").text);
}

static void append_function(GString *text, const lsp_profile *profile,
                            const lsp_placed_function *placed) {
    const wk_signature *signature = lsp_signature_of(placed);
    const wk_language *language = wk_language_named(placed->frame.language);
    g_autofree char *title = signature && language ? language->format_signature(signature) : NULL;
    lsp_append_name(text, title ? title : placed->frame.name);
    g_string_append_printf(text, "\n\nOf all %s: ", lsp_profile_measure(profile));
    append_time(text, profile, "total", placed->function->time.total_ns);
    append_time(text, profile, ", self", placed->function->time.self_ns);
    append_callers(text, profile, placed->function);
    append_types(text, signature);
}

json_t *lsp_hover(const lsp_view *view, const lsp_query *query) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < view->functions->len; i++) {
        const lsp_placed_function *placed = view->functions->pdata[i];
        if (placed->name_line != query->first)
            continue;
        g_string_append(text, text->len ? "\n\n" : "");
        append_function(text, view->profile, placed);
    }
    return text->len ? json_pack("{s{ss ss}}", "contents", "kind", "plaintext", "value", text->str)
                     : json_null();
}
