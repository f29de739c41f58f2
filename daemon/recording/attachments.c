#include "wick/attachments.h"

#include "internal.h"

static void append_rows(GArray *to, const GArray *from) {
    g_array_append_vals(to, from->data, from->len);
}

typedef bool row_test(const wk_attachment_row *row);

static bool is_source(const wk_attachment_row *row) {
    return g_str_equal(row->kind, WK_ATTACHMENT_SOURCE);
}

bool wk_attachment_is_code(const wk_attachment_row *row) {
    return g_str_equal(row->kind, WK_ATTACHMENT_CODE) ||
           g_str_equal(row->kind, WK_ATTACHMENT_CODE_PART);
}

static bool is_text(const wk_attachment_row *row) {
    return is_source(row) || wk_attachment_is_code(row);
}

static bool has_any(const wk_profile *profile, row_test *matches) {
    for (guint i = 0; i < profile->attachments->len; i++)
        if (matches(&g_array_index(profile->attachments, wk_attachment_row, i)))
            return true;
    return false;
}

bool wk_profile_has_sources(const wk_profile *profile) {
    return has_any(profile, is_source);
}

static bool is_view(const wk_attachment_row *row) {
    return g_str_equal(row->kind, WK_ATTACHMENT_CODE);
}

bool wk_profile_has_code(const wk_profile *profile) {
    return has_any(profile, is_view);
}

bool wk_profile_is_only_code(const wk_profile *profile) {
    return !profile->processes->len && wk_profile_has_code(profile);
}

static wk_profile *copy_without(const wk_profile *profile, row_test *matches) {
    wk_profile *copy = wk_batch_new(profile->table, profile->origin_unix_us);
    append_rows(copy->processes, profile->processes);
    append_rows(copy->threads, profile->threads);
    append_rows(copy->types, profile->types);
    wk_batch_add_weight(copy, profile);
    g_array_set_size(copy->attachments, 0);
    for (guint i = 0; i < profile->attachments->len; i++) {
        const wk_attachment_row *row = &g_array_index(profile->attachments, wk_attachment_row, i);
        if (!matches(row))
            g_array_append_vals(copy->attachments, row, 1);
    }
    return copy;
}

wk_profile *wk_profile_with_sources(const wk_profile *profile, const GArray *sources) {
    if (!sources && !wk_profile_has_sources(profile))
        return wk_batch_ref(profile);
    wk_profile *copy = copy_without(profile, is_source);
    if (sources)
        append_rows(copy->attachments, sources);
    return copy;
}

wk_profile *wk_profile_without_text(const wk_profile *profile) {
    return has_any(profile, is_text) ? copy_without(profile, is_text) : wk_batch_ref(profile);
}

wk_batch *wk_batch_of_sources(const wk_profile *profile, const GArray *sources) {
    wk_batch *batch = wk_batch_new(profile->table, profile->origin_unix_us);
    append_rows(batch->attachments, sources);
    return batch;
}
