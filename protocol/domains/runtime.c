/* The Runtime domain: what clients need in order to connect, and values from debugging/. */
#include "../debugging/debugging.h"

typedef struct {
    bool enabled;
} runtime_state;

static runtime_state *state_of(wk_call *call) {
    return wk_session_state(call->session, &wk_runtime_domain);
}

static void enable(wk_call *call) {
    if (state_of(call)->enabled)
        return;
    state_of(call)->enabled = true;
    g_autofree char *title = wk_service_title(call->service);
    wk_json *json = wk_call_event(call, "Runtime.executionContextCreated");
    wk_json_begin_object(json, "context");
    wk_json_int(json, "id", WK_CONTEXT_ID);
    wk_json_string(json, "origin", "");
    wk_json_string(json, "name", title);
    wk_json_string(json, "uniqueId", call->service->id);
    wk_json_begin_object(json, "auxData");
    wk_json_bool(json, "isDefault", true);
    wk_json_end_object(json);
    wk_json_end_object(json);
}

static void disable(wk_call *call) {
    state_of(call)->enabled = false;
}

static void get_isolate_id(wk_call *call) {
    wk_json_string(wk_call_reply(call), "id", call->service->id);
}

static const wk_method methods[] = {
    {"enable", enable},
    {"disable", disable},
    {"runIfWaitingForDebugger", NULL},
    {"getIsolateId", get_isolate_id},
    {"evaluate", wk_evaluate},
    {"getProperties", wk_get_properties},
    {"releaseObject", NULL},
    {"releaseObjectGroup", NULL},
    {0},
};

const wk_domain wk_runtime_domain = {"Runtime", methods, sizeof(runtime_state), NULL};
