/* Several files as one profile. */
#include "formats.h"
#include "wick/attachments.h"
#include "wick/clock.h"
#include "wick/stream.h"

/* The largest of a profile's sums, which must still fit when files are added up. */
static int64_t largest_sum(const wk_profile *profile) {
    wk_total sum = {0};
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);) {
        sum.wall_ns += each.weight.wall_ns;
        sum.cpu_ns += each.weight.cpu_ns;
        sum.count += each.weight.count;
        sum.calls += each.weight.calls;
    }
    const wk_sampler_stats *stats = &profile->stats;
    int64_t gaps =
        wk_batch_gap_count(profile, WK_GAP_DROPPED) + wk_batch_gap_count(profile, WK_GAP_TRUNCATED);
    const int64_t sums[] = {sum.wall_ns,
                            sum.cpu_ns,
                            sum.count,
                            sum.calls,
                            gaps,
                            stats->ticks,
                            stats->late_ticks,
                            stats->sampled_ns,
                            stats->sampler_cpu_ns};
    int64_t largest = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sums); i++)
        largest = MAX(largest, sums[i]);
    return largest;
}

static int64_t latest_time_ns(const wk_profile *profile) {
    int64_t latest_ns = 0;
    for (guint i = 0; i < profile->processes->len; i++)
        latest_ns = MAX(latest_ns, wk_profile_process(profile, i)->end_ns);
    for (guint i = 0; i < profile->threads->len; i++) {
        latest_ns = MAX(latest_ns, wk_profile_thread(profile, i)->start_ns);
        latest_ns = MAX(latest_ns, wk_profile_thread(profile, i)->end_ns);
    }
    for (guint i = 0; i < profile->gaps->len; i++)
        latest_ns = MAX(latest_ns, g_array_index(profile->gaps, wk_gap, i).time_ns);
    for (guint c = 0; c < profile->chunks->len; c++) {
        const wk_chunk *chunk = profile->chunks->pdata[c];
        for (uint32_t i = 0; i < chunk->length; i++)
            latest_ns = MAX(latest_ns, chunk->samples[i].start_ns + chunk->samples[i].wall_ns);
    }
    return latest_ns;
}

/* 0 if no file has a date. */
static int64_t earliest_date_us(const GPtrArray *profiles) {
    int64_t earliest_us = 0;
    for (guint i = 0; i < profiles->len; i++) {
        int64_t date_us = ((const wk_profile *)profiles->pdata[i])->origin_unix_us;
        if (date_us && (!earliest_us || date_us < earliest_us))
            earliest_us = date_us;
    }
    return earliest_us;
}

/* Nobody else has seen the profile, so it can still change. */
static void append_file(wk_recording *merged, wk_profile *profile, const char *path,
                        GHashTable *notices) {
    g_autofree char *name = g_path_get_basename(path);
    for (guint i = 0; i < profile->processes->len && !g_str_equal(path, "-"); i++) {
        wk_process *process = &g_array_index(profile->processes, wk_process, i);
        if (g_str_equal(process->name, WK_UNNAMED_PROCESS))
            process->name = name;
    }
    for (guint i = profile->notices->len; i-- > 0;)
        if (!g_hash_table_add(notices, g_strdup(profile->notices->pdata[i])))
            g_ptr_array_remove_index(profile->notices, i);
    if (profile->cut_off) {
        g_autofree char *shown = wk_on_one_line(g_str_equal(path, "-") ? "standard input" : path);
        g_autofree char *notice = g_strconcat(shown, " was cut off", NULL);
        wk_recording_add_notice(merged, notice);
    }
    g_autoptr(wk_feed) feed = wk_feed_new(merged);
    wk_feed_append(feed, profile);
    wk_recording_flush(merged);
}

static wk_profile *merge(GPtrArray *profiles, const char *const *paths, GError **error) {
    int64_t origin_unix_us = earliest_date_us(profiles), sum = 0;
    guint first = 0;
    while (first < profiles->len && wk_profile_is_only_code(profiles->pdata[first]))
        first++;
    bool untimed = first < profiles->len && ((wk_profile *)profiles->pdata[first])->untimed;
    g_autoptr(wk_recording) merged = wk_recording_new(origin_unix_us, WK_WINDOW_ALL);
    g_autoptr(GHashTable) notices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *const *path = paths; profiles->len; path++) {
        g_autoptr(wk_profile) profile = g_ptr_array_steal_index(profiles, 0);
        g_autofree char *name = wk_on_one_line(*path);
        if (profile->untimed != untimed && !wk_profile_is_only_code(profile)) {
            wk_fail(
                error, WK_ERROR_INVALID,
                "cannot merge %s: it has %s, and the files before it have %s; read it on its own",
                name, untimed ? "times" : "counts of samples",
                untimed ? "counts of samples" : "times");
            return NULL;
        }
        if (!profile->origin_unix_us)
            profile->origin_unix_us = origin_unix_us;
        int64_t shift_ns = (profile->origin_unix_us - origin_unix_us) * WK_MICROSECOND;
        sum += largest_sum(profile);
        if (sum > WK_STREAM_MAX_VALUE || shift_ns + latest_time_ns(profile) > WK_STREAM_MAX_VALUE) {
            wk_fail(error, WK_ERROR_INVALID,
                    "cannot merge %s: the times would pass 126 years; read it on its own", name);
            return NULL;
        }
        append_file(merged, profile, *path, notices);
    }
    return wk_recording_snapshot(merged);
}

wk_profile *wk_profile_read_all(const char *const *paths, size_t count, GError **error) {
    if (count == 1)
        return wk_profile_read(paths[0], error);
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)wk_batch_unref);
    for (size_t i = 0; i < count; i++) {
        wk_profile *profile = wk_profile_read(paths[i], error);
        if (!profile)
            return NULL;
        g_ptr_array_add(profiles, profile);
    }
    return merge(profiles, paths, error);
}
