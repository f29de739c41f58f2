#include "sources.h"

#include "terminal.h"
#include "wick/attachments.h"
#include "wick/phrase.h"

GArray *cli_read_sources(const wk_source_collector *collector) {
    wk_collected_sources found = wk_source_collector_read(collector);
    g_autoptr(GError) miss = found.first_miss;
    if (miss)
        cli_say("kept the source of %s and left out %s; the first: %s",
                wk_count_phrase(found.rows->len, "file").text,
                wk_count_phrase(found.missed, "file").text, miss->message);
    else
        cli_say("kept the source of %s", wk_count_phrase(found.rows->len, "file").text);
    return found.rows;
}

static wk_profile *with_sources_under(const wk_profile *profile, wk_file_access *root) {
    g_autoptr(wk_profile) bare = wk_profile_with_sources(profile, NULL);
    g_autoptr(wk_recording) recording = wk_recording_new(profile->origin_unix_us, WK_WINDOW_ALL);
    g_autoptr(wk_feed) feed = wk_feed_new(recording);
    wk_feed_append(feed, bare);
    g_autoptr(wk_source_collector) collector = wk_source_collector_new(recording, NULL, root);
    g_autoptr(GArray) rows = cli_read_sources(collector);
    for (guint i = 0; i < rows->len; i++)
        wk_recording_add_attachment(recording, &g_array_index(rows, wk_attachment_row, i));
    return wk_recording_snapshot(recording);
}

wk_profile *cli_with_sources_asked_for(const wk_profile *profile, const cli_options *options,
                                       GError **error) {
    bool is_asked_for = options->given & CLI_SOURCES;
    if (options->source_root && !is_asked_for) {
        wk_fail(error, WK_ERROR_INVALID,
                "--source-root only says where --sources finds them; add --sources");
        return NULL;
    }
    if (options->source_root) {
        g_autoptr(wk_file_access) root = wk_file_access_for_directory(options->source_root, error);
        return root ? with_sources_under(profile, root) : NULL;
    }
    if (is_asked_for && !wk_profile_has_sources(profile)) {
        wk_fail(error, WK_ERROR_NOT_FOUND,
                "the input holds no sources to keep; add --source-root DIRECTORY");
        return NULL;
    }
    if (is_asked_for)
        return wk_batch_ref(profile);
    if (wk_profile_has_sources(profile))
        cli_say("leaving out the input's sources; add --sources to keep them");
    return wk_profile_with_sources(profile, NULL);
}
