/* A connection as a client of the debugging model, which the Debugger, Runtime and Wick domains
 * share. It becomes one when it first needs to, and only with the control token.
 *
 *     client.c       joining and leaving, and events      objects.c      values and frames as JSON
 *     breakpoints.c  setting and removing them            conditions.c   DevTools' conditions
 *     execution.c    pausing, resuming, stepping          inspection.c   members and evaluation
 */
#pragma once

#include "../session.h"
#include "wick/debug.h"

typedef struct {
    wk_session *session;
    wk_debugger *debugger;
    wk_debug_client *client; /* NULL until it joins */
    bool hears_stops;        /* the Debugger domain is enabled */
    bool has_stop;           /* it knows of the current one */
    bool owes_resumed, is_scheduled, has_stated_limit;
    GQueue news;
    uint32_t lost_lines;
    GHashTable *files;  /* by breakpoint number */
    GHashTable *scopes; /* by frame: a GArray of the ids of its scopes */
} wk_debugging;

/* NULL after failing the call, if there is nothing to debug. */
wk_debugging *wk_debugging_join(wk_call *call);

/* For Debugger.enable and Debugger.disable, whatever the client's rights. */
void wk_debugging_enable(wk_call *call);
void wk_debugging_disable(wk_call *call);

/* For a call that waits for the model and has no use for its answer. The second is for failures
 * that DevTools would show nowhere. */
wk_debug_callback wk_debugging_resume, wk_debugging_resume_or_warn;

/* The optional parameter "pid", or 0. */
pid_t wk_debugging_pid(const wk_call *call);

/* Makes a file that a process names a script. wk_debugger_announce tells the client of it. */
const wk_script *wk_debugging_script(const wk_call *call, const char *file, pid_t pid);

/* The number that an id parameter starts with, or 0. */
uint32_t wk_debugging_id(const json_t *object, const char *name);

void wk_write_id(wk_json *json, const char *key, uint32_t id);
void wk_write_location(wk_json *json, const char *key, const wk_script *script, uint32_t line);
void wk_write_remote_object(wk_json *json, const char *key, const wk_debug_value *value);
void wk_write_call_frames(wk_call *call, wk_json *json, const wk_debug_thread *thread, pid_t pid);

/* What the text that DevTools sends as a condition stands for. The caller frees both results, of
 * which either or both are NULL. */
void wk_read_condition(const char *text, char **condition, char ***log);

wk_step wk_set_breakpoint, wk_set_breakpoint_by_url, wk_remove_breakpoint,
    wk_set_breakpoints_active, wk_set_pause_on_exceptions, wk_continue_to_location;
wk_step wk_request_pause, wk_resume, wk_step_into, wk_step_over, wk_step_out, wk_restart_frame;
wk_step wk_evaluate, wk_get_properties, wk_set_variable_value, wk_set_member, wk_get_paused_threads;
