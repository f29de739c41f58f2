#include "period.h"

#include "session.h"

static void watch_size(const wk_batch *batch, void *data);

static wk_recording *recording_of(const wk_period *period) {
    return wk_session_service(period->session)->options.recording;
}

static bool is_full(const wk_period *period) {
    return period->capture && wk_capture_sample_count(period->capture) >= WK_MAX_PERIOD_SAMPLES;
}

static wk_profile *end_capture(wk_period *period) {
    wk_recording_unlisten(recording_of(period), watch_size, period);
    g_autoptr(wk_capture) capture = g_steal_pointer(&period->capture);
    return wk_capture_snapshot(capture);
}

static void keep_what_fits(wk_call *call) {
    wk_period *period = call->data;
    if (is_full(period))
        period->filled = end_capture(period);
}

static void watch_size(const wk_batch *batch G_GNUC_UNUSED, void *data) {
    wk_period *period = data;
    if (is_full(period))
        wk_session_schedule(period->session, keep_what_fits, period);
}

static void begin_capture(wk_call *call) {
    wk_period *period = call->data;
    period->session = call->session;
    if (!call->service->options.engine)
        return;
    period->capture = wk_capture_new(recording_of(period));
    wk_recording_listen(recording_of(period), watch_size, period);
}

void wk_period_start(wk_period *period, wk_call *call) {
    if (period->session)
        return;
    wk_call_set_data(call, period, NULL);
    wk_call_sync(call, begin_capture);
}

static void take_profile(wk_call *call) {
    wk_period *period = call->data;
    call->profile_is_partial = period->filled != NULL;
    if (period->filled)
        call->profile = g_steal_pointer(&period->filled);
    else if (period->capture)
        call->profile = end_capture(period);
    else
        call->profile = wk_recording_snapshot(call->service->options.recording);
    period->session = NULL;
    wk_debugger_announce(call, period->after_stop);
}

void wk_period_stop(wk_period *period, wk_call *call, const char *start_method, wk_step *next) {
    if (!period->session && call->service->options.engine) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "this connection is not recording; call %s first",
                     start_method);
        return;
    }
    period->after_stop = next;
    wk_call_set_data(call, period, NULL);
    wk_call_sync(call, take_profile);
}

void wk_period_clear(void *data) {
    wk_period *period = data;
    if (period->capture) {
        wk_recording_unlisten(recording_of(period), watch_size, period);
        wk_capture_free(period->capture);
    }
    if (period->filled)
        wk_batch_unref(period->filled);
    *period = (wk_period){0};
}
