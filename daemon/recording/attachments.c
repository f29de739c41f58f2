#include "wick/attachments.h"

#include "internal.h"

static void append_rows(GArray *to, const GArray *from) {
    g_array_append_vals(to, from->data, from->len);
}

static bool is_source(const GArray *rows, guint index) {
    return g_str_equal(g_array_index(rows, wk_attachment_row, index).kind, WK_ATTACHMENT_SOURCE);
}

bool wk_profile_has_sources(const wk_profile *profile) {
    for (guint i = 0; i < profile->attachments->len; i++)
        if (is_source(profile->attachments, i))
            return true;
    return false;
}

wk_profile *wk_profile_with_sources(const wk_profile *profile, const GArray *sources) {
    if (!sources && !wk_profile_has_sources(profile))
        return wk_batch_ref(profile);
    wk_profile *copy = wk_batch_new(profile->table, profile->origin_unix_us);
    append_rows(copy->processes, profile->processes);
    append_rows(copy->threads, profile->threads);
    append_rows(copy->types, profile->types);
    wk_batch_add_weight(copy, profile);
    g_array_set_size(copy->attachments, 0);
    for (guint i = 0; i < profile->attachments->len; i++)
        if (!is_source(profile->attachments, i))
            g_array_append_val(copy->attachments,
                               g_array_index(profile->attachments, wk_attachment_row, i));
    if (sources)
        append_rows(copy->attachments, sources);
    return copy;
}

wk_batch *wk_batch_of_sources(const wk_profile *profile, const GArray *sources) {
    wk_batch *batch = wk_batch_new(profile->table, profile->origin_unix_us);
    append_rows(batch->attachments, sources);
    return batch;
}
