#include "input.h"

#include <fnmatch.h>

#include "terminal.h"
#include "wick/attachments.h"
#include "wick/digest.h"

#define LEFT_OUT UINT32_MAX

/* Copies part of a profile. Nothing of the other threads comes along, not even their functions,
 * except that types belong to no thread and are kept whole. */
typedef struct {
    const wk_profile *from;
    wk_recording *to;
    uint32_t *threads, *stacks; /* the old id -> the new one */
} selection;

static void copy_threads(const selection *copy, const char *glob) {
    for (guint id = 0; id < copy->from->processes->len; id++)
        wk_recording_add_process(copy->to, wk_profile_process(copy->from, id));
    for (guint id = 0; id < copy->from->threads->len; id++) {
        const wk_thread *thread = wk_profile_thread(copy->from, id);
        bool matches = fnmatch(glob, thread->name, 0) == 0;
        copy->threads[id] = matches ? wk_recording_add_thread(copy->to, thread) : LEFT_OUT;
    }
}

static void copy_stacks(const selection *copy) {
    const wk_profile *from = copy->from;
    g_autofree bool *used = g_new0(bool, from->stack_count);
    for (wk_weights each = {.batch = from}; wk_weights_next(&each);)
        used[each.weight.stack] |= copy->threads[each.weight.thread] != LEFT_OUT;
    for (uint32_t id = from->stack_count; id-- > 1;)
        used[wk_stack_at(from->table, id)->parent] |= used[id];
    wk_stack_table *table = wk_recording_table(copy->to);
    for (uint32_t id = 1; id < from->stack_count; id++) {
        if (!used[id])
            continue;
        const wk_stack *stack = wk_stack_at(from->table, id);
        uint32_t frame = wk_intern_frame(table, wk_frame_at(from->table, stack->frame));
        copy->stacks[id] = wk_intern_stack(table, copy->stacks[stack->parent], frame, stack->line);
    }
}

static void copy_weight(const selection *copy) {
    for (guint c = 0; c < copy->from->chunks->len; c++) {
        const wk_chunk *chunk = copy->from->chunks->pdata[c];
        for (uint32_t i = 0; i < chunk->length; i++) {
            wk_sample sample = chunk->samples[i];
            sample.thread = copy->threads[sample.thread];
            sample.stack = copy->stacks[sample.stack];
            if (sample.thread != LEFT_OUT)
                wk_recording_add_sample(copy->to, &sample);
        }
    }
    for (guint i = 0; i < copy->from->totals->len; i++) {
        wk_total total = g_array_index(copy->from->totals, wk_total, i);
        total.thread = copy->threads[total.thread];
        total.stack = copy->stacks[total.stack];
        if (total.thread != LEFT_OUT)
            wk_recording_add_total(copy->to, &total);
    }
}

static void copy_types(const selection *copy) {
    wk_stack_table *table = wk_recording_table(copy->to);
    for (guint i = 0; i < copy->from->types->len; i++) {
        wk_type_row row = g_array_index(copy->from->types, wk_type_row, i);
        wk_function function = *wk_function_at(copy->from->table, row.function);
        function.frame = wk_intern_frame(table, wk_frame_at(copy->from->table, function.frame));
        row.function = wk_intern_function(table, &function);
        wk_recording_add_type(copy->to, &row);
    }
}

static void copy_digests(const selection *copy) {
    const wk_stack_table *table = wk_recording_table(copy->to);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 0; id < wk_frame_count(table); id++)
        g_hash_table_add(files, (void *)wk_frame_at(table, id)->file);
    const wk_attachment_row *rows = (const wk_attachment_row *)copy->from->attachments->data;
    for (guint i = 0; i < copy->from->attachments->len; i++)
        if (g_str_equal(rows[i].kind, WK_ATTACHMENT_DIGEST) &&
            g_hash_table_contains(files, rows[i].name))
            wk_recording_add_attachment(copy->to, &rows[i]);
}

static void copy_caveats(const selection *copy) {
    for (guint i = 0; i < copy->from->gaps->len; i++) {
        wk_gap gap = g_array_index(copy->from->gaps, wk_gap, i);
        gap.thread = copy->threads[gap.thread];
        if (gap.thread != LEFT_OUT)
            wk_recording_add_gap(copy->to, &gap);
    }
    for (guint i = 0; i < copy->from->notices->len; i++)
        wk_recording_add_notice(copy->to, copy->from->notices->pdata[i]);
    wk_recording_add_stats(copy->to, &copy->from->stats);
    if (copy->from->cut_off)
        wk_recording_mark_cut_off(copy->to);
    if (copy->from->untimed)
        wk_recording_mark_untimed(copy->to);
}

wk_profile *cli_select_threads(const wk_profile *profile, const char *glob, GError **error) {
    g_autoptr(wk_recording) recording = wk_recording_new(profile->origin_unix_us, WK_WINDOW_ALL);
    g_autofree uint32_t *threads = g_new0(uint32_t, profile->threads->len);
    g_autofree uint32_t *stacks = g_new0(uint32_t, profile->stack_count);
    selection copy = {profile, recording, threads, stacks};
    copy_threads(&copy, glob);
    if (!wk_recording_thread_count(recording)) {
        wk_fail(error, WK_ERROR_NOT_FOUND,
                "no thread's name matches '%s'; `wick report FILE` lists them", glob);
        return NULL;
    }
    copy_stacks(&copy);
    copy_weight(&copy);
    copy_types(&copy);
    copy_digests(&copy);
    copy_caveats(&copy);
    return wk_recording_snapshot(recording);
}

wk_profile *cli_read_any_input(const cli_options *options, GError **error) {
    g_autoptr(wk_profile) profile = wk_profile_read_all((const char *const *)options->operands,
                                                        (size_t)options->operand_count, error);
    if (!profile)
        return NULL;
    if (profile->cut_off)
        cli_say("%s was cut off, or is still being written; using what it holds",
                options->operand_count == 1 ? options->operands[0] : "one of the files");
    if (options->thread_glob && wk_profile_has_code(profile))
        cli_say("leaving out the input's code views, which have the samples of all threads");
    return options->thread_glob ? cli_select_threads(profile, options->thread_glob, error)
                                : g_steal_pointer(&profile);
}

wk_profile *cli_read_input(const cli_options *options, GError **error) {
    g_autoptr(wk_profile) profile = cli_read_any_input(options, error);
    if (!profile || !wk_profile_is_only_code(profile))
        return g_steal_pointer(&profile);
    wk_fail(error, WK_ERROR_INVALID,
            "%s has compiled code and no profile; open it with `wick code`", options->operands[0]);
    return NULL;
}
