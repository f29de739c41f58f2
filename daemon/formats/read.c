/* The table of input formats, and reading files through it. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "formats.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/stream.h"

enum {
    HEAD_BYTES = 64 * 1024
};

static const wk_reader *const READERS[] = {&wk_wick_reader, &wk_html_reader};

static const char BYTE_ORDER_MARK[] = "\ufeff";

static gssize read_descriptor(void *descriptor, char *buffer, size_t size, GError **error) {
    gssize count = TEMP_FAILURE_RETRY(read(*(int *)descriptor, buffer, size));
    if (count < 0)
        wk_fail(error, WK_ERROR_FAILED, "%s", g_strerror(errno));
    return count;
}

static bool peek_head(wk_input *input, wk_bytes *head, GError **error) {
    if (!wk_input_peek(input, HEAD_BYTES, head, error))
        return false;
    size_t start = strlen(BYTE_ORDER_MARK);
    if (head->length >= start && !memcmp(head->data, BYTE_ORDER_MARK, start))
        wk_input_skip(input, start);
    else
        start = 0;
    while (start < head->length && g_ascii_isspace(head->data[start]))
        start++;
    *head = (wk_bytes){head->data + start, head->length - start};
    return true;
}

static wk_profile *read_content(wk_source *source, void *data, GError **error) {
    g_autoptr(wk_input) input = wk_input_new(source, data, NULL);
    wk_bytes head;
    if (!peek_head(input, &head, error))
        return NULL;
    g_autoptr(GString) readable = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++) {
        if (READERS[i]->recognise(head))
            return READERS[i]->read(input, error);
        if (i)
            g_string_append(readable, i + 1 < G_N_ELEMENTS(READERS) ? ", " : " and ");
        g_string_append(readable, READERS[i]->description);
    }
    wk_fail(error, WK_ERROR_INVALID, "%s; Wick reads %s",
            head.length ? "its content is not a profile that Wick knows" : "it is empty",
            readable->str);
    return NULL;
}

wk_profile *wk_profile_read(const char *path, GError **error) {
    bool is_stdin = g_str_equal(path, "-");
    g_autofree char *name = wk_on_one_line(is_stdin ? "standard input" : path);
    wk_autoclose int file = is_stdin ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (!is_stdin && file < 0) {
        wk_fail_errno(error, errno, "cannot read %s", name);
        return NULL;
    }
    int descriptor = is_stdin ? STDIN_FILENO : file;
    wk_profile *profile = read_content(read_descriptor, &descriptor, error);
    if (!profile)
        g_prefix_error(error, "cannot read %s: ", name);
    return profile;
}

static gssize read_memory(void *data, char *buffer, size_t size, GError **error G_GNUC_UNUSED) {
    wk_bytes *rest = data;
    size_t count = MIN(size, rest->length);
    if (count) {
        memcpy(buffer, rest->data, count);
        *rest = (wk_bytes){rest->data + count, rest->length - count};
    }
    return (gssize)count;
}

wk_profile *wk_profile_read_bytes(const char *name, const void *bytes, size_t length,
                                  GError **error) {
    g_autofree char *shown = wk_on_one_line(name);
    wk_profile *profile = read_content(read_memory, &(wk_bytes){bytes, length}, error);
    if (!profile)
        g_prefix_error(error, "cannot read %s: ", shown);
    return profile;
}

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

static wk_profile *merge(const GPtrArray *profiles, const char *const *paths, GError **error) {
    int64_t origin_unix_us = profiles->len ? INT64_MAX : 0;
    for (guint i = 0; i < profiles->len; i++)
        origin_unix_us = MIN(origin_unix_us, ((wk_profile *)profiles->pdata[i])->origin_unix_us);
    g_autoptr(wk_recording) merged = wk_recording_new(origin_unix_us, WK_WINDOW_ALL);
    int64_t sum = 0;
    for (guint i = 0; i < profiles->len; i++) {
        const wk_profile *profile = profiles->pdata[i];
        int64_t shift_ns = (profile->origin_unix_us - origin_unix_us) * WK_MICROSECOND;
        sum += largest_sum(profile);
        if (sum > WK_STREAM_MAX_VALUE || shift_ns + latest_time_ns(profile) > WK_STREAM_MAX_VALUE) {
            g_autofree char *name = wk_on_one_line(paths[i]);
            wk_fail(error, WK_ERROR_INVALID,
                    "cannot merge %s: the times would pass 126 years; read it on its own", name);
            return NULL;
        }
        g_autoptr(wk_feed) feed = wk_feed_new(merged);
        wk_feed_append(feed, profile);
        wk_recording_flush(merged);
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
