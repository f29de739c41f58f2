/* The Profiler domain: a period as one .cpuprofile. */
#include "../period.h"
#include "../session.h"
#include "wick/format.h"

static wk_period *period_of(wk_call *call) {
    return wk_session_state(call->session, &wk_profiler_domain);
}

static void disable(wk_call *call) {
    wk_period_clear(period_of(call));
}

static void start(wk_call *call) {
    wk_period_start(period_of(call), call);
}

static void write_profile(wk_call *call) {
    wk_json *json = wk_call_reply(call);
    if (call->profile_is_partial)
        wk_json_bool(json, "dataLossOccurred", call->profile_is_partial);
    /* The key alone: the format writes the value straight into the message. */
    wk_json_raw(json, "profile", "", 0);
    wk_write_options options = {.clock = call->service->options.clock};
    wk_format_named("cpuprofile", NULL)->write(call->profile, &options, json->out);
}

static void send_profile(wk_call *call) {
    wk_call_offload(call, write_profile, NULL);
}

static void stop(wk_call *call) {
    wk_period_stop(period_of(call), call, "Profiler.start", send_profile);
}

static const wk_method methods[] = {
    {"enable", NULL},
    {"disable", disable},
    {"setSamplingInterval", NULL}, /* all clients share one sampler */
    {"start", start},
    {"stop", stop},
    {0},
};

const wk_domain wk_profiler_domain = {"Profiler", methods, sizeof(wk_period), wk_period_clear};
