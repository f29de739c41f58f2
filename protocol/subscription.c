#include "subscription.h"

#include "session.h"

enum {
    MAX_BACKLOG_ROWS = 1000000, /* samples, 40 MB; the snapshot does not count */
    ROWS_PER_BATCH = 16,        /* what an empty batch costs */
};

typedef struct {
    wk_stream_encoder *encoder;
    GPtrArray *batches;
} delivery;

static void free_delivery(void *data) {
    g_ptr_array_unref(((delivery *)data)->batches);
    g_free(data);
}

static void write_event(const char *batch, size_t length, void *call) {
    wk_json_raw(wk_call_event(call, "Wick.batch"), "batch", batch, length);
}

static void encode(wk_call *call) {
    const delivery *work = call->data;
    for (guint i = 0; i < work->batches->len; i++)
        wk_stream_encode(work->encoder, work->batches->pdata[i], write_event, call);
}

static void send_backlog(wk_call *call) {
    wk_subscription *subscription = call->data;
    if (!subscription->backlog)
        return;
    delivery *work = g_new(delivery, 1);
    *work = (delivery){subscription->encoder, g_steal_pointer(&subscription->backlog)};
    subscription->backlog_rows = 0;
    wk_call_set_data(call, work, free_delivery);
    wk_call_offload(call, encode, NULL);
}

static void add_to_backlog(wk_subscription *subscription, const wk_batch *batch) {
    if (!subscription->backlog) {
        subscription->backlog = g_ptr_array_new_with_free_func((GDestroyNotify)wk_batch_unref);
        wk_session_schedule(subscription->session, send_backlog, subscription);
    }
    g_ptr_array_add(subscription->backlog, wk_batch_ref(batch));
}

static void on_batch(const wk_batch *batch, void *data) {
    wk_subscription *subscription = data;
    if (subscription->backlog_rows > MAX_BACKLOG_ROWS) {
        wk_session_drop(subscription->session);
        return;
    }
    subscription->backlog_rows += ROWS_PER_BATCH + batch->totals->len;
    for (guint i = 0; i < batch->chunks->len; i++)
        subscription->backlog_rows += ((const wk_chunk *)batch->chunks->pdata[i])->length;
    add_to_backlog(subscription, batch);
}

void wk_subscription_start(wk_subscription *subscription, wk_session *session,
                           const wk_profile *so_far) {
    wk_recording *recording = wk_session_service(session)->options.recording;
    subscription->session = session;
    subscription->encoder = wk_stream_encoder_new();
    add_to_backlog(subscription, so_far);
    wk_recording_listen(recording, on_batch, subscription);
}

void wk_subscription_clear(wk_subscription *subscription) {
    if (!subscription->session)
        return;
    wk_recording *recording = wk_session_service(subscription->session)->options.recording;
    wk_recording_unlisten(recording, on_batch, subscription);
    wk_stream_encoder_free(subscription->encoder);
    g_clear_pointer(&subscription->backlog, g_ptr_array_unref);
    *subscription = (wk_subscription){0};
}
