/* A call is one request, or one job that sends events of its own accord.
 *
 * It runs as a chain of steps. A step may hand on to the next with wk_call_offload or
 * wk_call_await; when one returns without doing so, the call is over, and a request that has no
 * reply yet gets an empty one. The chain also ends at a failure, and when the client has left.
 *
 * A session runs one call at a time. So messages leave in the order of their calls, and a step on
 * the work queue has its call, and whatever only calls touch, to itself.
 */
#pragma once

#include "service.h"
#include "wick/json_writer.h"

/* JSON-RPC's codes. */
typedef enum {
    WK_RPC_PARSE_ERROR = -32700,
    WK_RPC_INVALID_REQUEST = -32600,
    WK_RPC_METHOD_NOT_FOUND = -32601,
    WK_RPC_INVALID_PARAMS = -32602,
    WK_RPC_SERVER_ERROR = -32000,
} wk_rpc_code;

typedef struct wk_session wk_session;
typedef struct wk_call wk_call;
typedef void wk_step(wk_call *call);

struct wk_call {
    wk_session *session;
    const wk_service *service;
    const json_t *params; /* checked against the schema; NULL if there are none */

    /* For one step to leave to the next. The call releases them. */
    wk_profile *profile;
    bool profile_is_partial;
    void *data;
    GDestroyNotify free_data;

    /* The rest is for call.c, dispatch.c and session.c. */
    GBytes *text; /* of the request */
    json_t *request;
    const json_t *id;
    wk_step *next, *work;
    uv_work_t work_request;
    bool waiting, replied, failed;
    wk_json writer;
    char *message;
    size_t message_length;
    GQueue output; /* GBytes, not yet given to the session */
};

wk_call *wk_call_new(wk_session *session, wk_step *first);
void wk_call_free(wk_call *call);

/* Runs the next step, and gives the session its output. The call may be gone afterwards. */
void wk_call_advance(wk_call *call);

/* Replaces the call's data. `free_data` may be NULL. */
void wk_call_set_data(wk_call *call, void *data, GDestroyNotify free_data);

/* Runs `work` on the work queue, and then `next`, unless that is NULL, on the loop. */
void wk_call_offload(wk_call *call, wk_step *work, wk_step *next);

/* Waits for the engine, whose error fails the call. `next` may be NULL.
 *
 *     wk_engine_attach(engine, pid, wk_call_resume, wk_call_await(call, next));
 */
wk_call *wk_call_await(wk_call *call, wk_step *next);
wk_engine_callback wk_call_resume;

/* Runs `next` once all that was sampled so far is in the recording. */
void wk_call_sync(wk_call *call, wk_step *next);

/* NULL or 0 for an optional parameter that is absent. */
const char *wk_call_string(const wk_call *call, const char *name);
int64_t wk_call_integer(const wk_call *call, const char *name);
bool wk_call_has(const wk_call *call, const char *name);

/* Each starts a message and returns a writer for the members of its result or parameters. The
 * message ends with the step, or where the next one starts. */
wk_json *wk_call_reply(wk_call *call);
wk_json *wk_call_event(wk_call *call, const char *method);

/* Replies with an error: one line that gives the cause and the fix. */
G_GNUC_PRINTF(3, 4) void wk_call_fail(wk_call *call, wk_rpc_code code, const char *format, ...);

/* True for a client with the control token; otherwise it fails the call. */
bool wk_call_require_control(wk_call *call, const char *action);
