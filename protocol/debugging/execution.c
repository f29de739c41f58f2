#include "debugging.h"

void wk_request_pause(wk_call *call) {
    wk_debugging *debugging = wk_debugging_join(call);
    if (debugging)
        wk_debug_pause(debugging->client, wk_debugging_pid(call), wk_debugging_resume_or_warn,
                       wk_call_await(call, NULL));
}

static void resume_as(wk_call *call, wk_resume_kind kind) {
    wk_debugging *debugging = wk_debugging_join(call);
    if (debugging)
        wk_debug_resume(debugging->client, kind, wk_debugging_resume, wk_call_await(call, NULL));
}

void wk_resume(wk_call *call) {
    resume_as(call, WK_RESUME_CONTINUE);
}

void wk_step_into(wk_call *call) {
    resume_as(call, WK_RESUME_STEP_INTO);
}

void wk_step_over(wk_call *call) {
    resume_as(call, WK_RESUME_STEP_OVER);
}

void wk_step_out(wk_call *call) {
    resume_as(call, WK_RESUME_STEP_OUT);
}

static void reply_without_frames(wk_call *call) {
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "callFrames");
    wk_json_end_array(json);
}

void wk_restart_frame(wk_call *call) {
    wk_debugging *debugging = wk_debugging_join(call);
    if (debugging)
        wk_debug_restart_frame(debugging->client, wk_debugging_id(call->params, "callFrameId"),
                               wk_debugging_resume_or_warn,
                               wk_call_await(call, reply_without_frames));
}
