/* The Profiler domain: a period as one .cpuprofile, type profiles, and coverage. */
#include "../coverage.h"
#include "../period.h"
#include "../session.h"
#include "../type_profile.h"
#include "wick/format.h"

typedef struct {
    wk_period period;
    wk_type_profile types;
} profiler_state;

static profiler_state *state_of(wk_call *call) {
    return wk_session_state(call->session, &wk_profiler_domain);
}

static void clear_state(void *data) {
    profiler_state *state = data;
    wk_period_clear(&state->period);
    wk_type_profile_clear(&state->types);
}

static void disable(wk_call *call) {
    clear_state(state_of(call));
    wk_stop_precise_coverage(call);
}

static void start(wk_call *call) {
    wk_period_start(&state_of(call)->period, call);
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
    wk_period_stop(&state_of(call)->period, call, "Profiler.start", send_profile);
}

static void start_type_profile(wk_call *call) {
    wk_type_profile_start(&state_of(call)->types, call);
}

static void take_type_profile(wk_call *call) {
    wk_type_profile_take(&state_of(call)->types, call);
}

static void stop_type_profile(wk_call *call) {
    wk_type_profile_stop(&state_of(call)->types, call);
}

static const wk_method methods[] = {
    {"enable", NULL},
    {"disable", disable},
    {"setSamplingInterval", NULL}, /* all clients share one sampler */
    {"start", start},
    {"stop", stop},
    {"startTypeProfile", start_type_profile},
    {"takeTypeProfile", take_type_profile},
    {"stopTypeProfile", stop_type_profile},
    {"startPreciseCoverage", wk_start_precise_coverage},
    {"takePreciseCoverage", wk_take_precise_coverage},
    {"stopPreciseCoverage", wk_stop_precise_coverage},
    {"getBestEffortCoverage", wk_get_best_effort_coverage},
    {0},
};

const wk_domain wk_profiler_domain = {"Profiler", methods, sizeof(profiler_state), clear_state};
