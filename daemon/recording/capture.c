/* Captures: everything that a recording gains from one moment on. */
#include "internal.h"

struct wk_capture {
    wk_recording *recording;
    wk_batch *pinned;
    size_t sample_count;
};

static void pin_batch(const wk_batch *batch, void *data) {
    wk_capture *capture = data;
    wk_batch_add_weight(capture->pinned, batch);
    wk_types_add(capture->pinned->types, batch->types);
    for (guint i = 0; i < batch->chunks->len; i++)
        capture->sample_count += ((const wk_chunk *)batch->chunks->pdata[i])->length;
}

wk_capture *wk_capture_new(wk_recording *recording) {
    g_autoptr(wk_profile) so_far = wk_recording_snapshot(recording);
    wk_capture *capture = g_new0(wk_capture, 1);
    capture->recording = recording;
    capture->pinned =
        wk_batch_new(wk_recording_table(recording), wk_recording_origin_unix_us(recording));
    /* A file has its digest once, from when it was first sampled. */
    g_array_append_vals(capture->pinned->attachments, so_far->attachments->data,
                        so_far->attachments->len);
    wk_recording_listen(recording, pin_batch, capture);
    return capture;
}

wk_profile *wk_capture_snapshot(wk_capture *capture) {
    wk_profile *profile = wk_recording_outline(capture->recording);
    wk_batch_add_weight(profile, capture->pinned);
    wk_types_add(profile->types, capture->pinned->types);
    return profile;
}

size_t wk_capture_sample_count(const wk_capture *capture) {
    return capture->sample_count;
}

void wk_capture_free(wk_capture *capture) {
    wk_recording_unlisten(capture->recording, pin_batch, capture);
    wk_batch_unref(capture->pinned);
    g_free(capture);
}
