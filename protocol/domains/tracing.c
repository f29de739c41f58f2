/* The Tracing domain: a period as trace events, the only form in which DevTools shows threads. */
#include "../period.h"
#include "../session.h"
#include "wick/trace_events.h"

static wk_period *period_of(wk_call *call) {
    return wk_session_state(call->session, &wk_tracing_domain);
}

static void start(wk_call *call) {
    wk_period_start(period_of(call), call);
}

static void write_events(const char *events, size_t length, void *call) {
    wk_json_raw(wk_call_event(call, "Tracing.dataCollected"), "value", events, length);
}

static void write_trace(wk_call *call) {
    wk_trace_events(call->profile, write_events, call);
    wk_json_bool(wk_call_event(call, "Tracing.tracingComplete"), "dataLossOccurred",
                 call->profile_is_partial);
}

static void send_trace(wk_call *call) {
    wk_call_reply(call);
    wk_call_offload(call, write_trace, NULL);
}

static void end(wk_call *call) {
    wk_period_stop(period_of(call), call, "Tracing.start", send_trace);
}

static const wk_method methods[] = {
    {"start", start},
    {"end", end},
    {0},
};

const wk_domain wk_tracing_domain = {"Tracing", methods, sizeof(wk_period), wk_period_clear};
