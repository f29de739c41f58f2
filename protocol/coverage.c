#include "coverage.h"

#include "debugging/debugging.h"
#include "wick/coverage.h"

typedef struct {
    wk_debug_client *client; /* NULL until it joins */
    bool has_lost_take;      /* the agent may have reset its counts for an answer that came late */
    pid_t pid;               /* of `reply` */
    json_t *reply;           /* for the running call's next step */
} coverage_state;

static void leave(void *data) {
    coverage_state *state = data;
    g_clear_pointer(&state->client, wk_debug_leave);
    g_clear_pointer(&state->reply, json_decref);
}

static const wk_domain STATE = {.state_size = sizeof(coverage_state), .clear_state = leave};

static coverage_state *state_of(wk_call *call) {
    return wk_session_state(call->session, &STATE);
}

/* NULL after failing the call. */
static wk_debug_client *join(wk_call *call) {
    coverage_state *state = state_of(call);
    wk_engine *engine = call->service->options.engine;
    if (!engine)
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "coverage is not available for a saved profile, because samples do not count "
                     "calls; use `wick attach` or `wick run`");
    else if (!state->client)
        state->client = wk_debug_join(wk_engine_debugger(engine), &(wk_debug_listener){0});
    return state->client;
}

static void keep_reply(pid_t pid, json_t *reply, const GError *error, void *data) {
    wk_call *call = data;
    if (wk_session_is_connected(call->session)) {
        coverage_state *state = state_of(call);
        json_decref(state->reply);
        state->reply = json_incref(reply);
        state->pid = pid;
    }
    wk_call_resume(error, call);
}

static void reply_started(wk_call *call) {
    state_of(call)->has_lost_take = false;
    wk_json *json = wk_call_reply(call);
    wk_write_coverage_time(json);
    wk_json_int(json, "pid", state_of(call)->pid);
}

void wk_start_precise_coverage(wk_call *call) {
    wk_debug_client *client = join(call);
    wk_coverage_options options = {json_is_true(json_object_get(call->params, "callCount")),
                                   json_is_true(json_object_get(call->params, "detailed"))};
    if (client)
        wk_coverage_start(client, wk_debugging_pid(call), options, keep_reply,
                          wk_call_await(call, reply_started));
}

static void reply_taken(wk_call *call) {
    coverage_state *state = state_of(call);
    json_auto_t *reply = g_steal_pointer(&state->reply);
    if (state->has_lost_take)
        json_object_set_new(reply, "incomplete", json_true());
    state->has_lost_take = false;
    wk_reply_coverage(call, state->pid, reply, true);
}

static void keep_taken(pid_t pid, json_t *reply, const GError *error, void *data) {
    wk_call *call = data;
    if (error && wk_session_is_connected(call->session))
        state_of(call)->has_lost_take = true;
    keep_reply(pid, reply, error, call);
}

void wk_take_precise_coverage(wk_call *call) {
    wk_debug_client *client = join(call);
    if (client)
        wk_coverage_take(client, keep_taken, wk_call_await(call, reply_taken));
}

void wk_stop_precise_coverage(wk_call *call) {
    leave(state_of(call));
}

static void reply_peeked(wk_call *call) {
    coverage_state *state = state_of(call);
    json_auto_t *reply = g_steal_pointer(&state->reply);
    wk_reply_coverage(call, state->pid, reply, false);
}

void wk_get_best_effort_coverage(wk_call *call) {
    wk_debug_client *client = join(call);
    if (client)
        wk_coverage_peek(client, wk_debugging_pid(call), keep_reply,
                         wk_call_await(call, reply_peeked));
}
