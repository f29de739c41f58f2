/* What the parts of the adapter share. Lines count from 0 here, as they do for the daemon. */
#pragma once

#include "../channel.h"
#include "../connection.h"
#include "../daemon.h"
#include "../paths.h"
#include "adapter.h"
#include "wick/json_members.h"

/* A request of the editor's, whose arguments have the types that adapter.c lists for it. It lasts
 * until dap_respond or dap_fail, one of which must come. */
typedef struct dap_request dap_request;

/* Gets the daemon's result, borrowed. */
typedef void dap_continuation(dap_request *request, json_t *result);

struct dap_request {
    dap_adapter *adapter;
    json_t *message;
    json_t *arguments; /* may be NULL */
    dap_continuation *next;
    json_t *kept; /* anything that `next` needs; freed with the request */
};

typedef enum {
    DAP_IDLE,
    DAP_STARTING,    /* `launch` or `attach` has no response yet */
    DAP_HOLDING,     /* a launched job is on the way to its first line */
    DAP_CONFIGURING, /* the editor is sending its breakpoints */
    DAP_DEBUGGING,
    DAP_ENDED,
} dap_phase;

struct dap_adapter {
    uv_loop_t *loop;
    const char *default_url;
    editor_channel *channel; /* NULL once closed */
    json_int_t last_seq;
    int first_line, first_column; /* as the editor counts */
    bool uses_uris;
    bool is_leaving, has_left;

    /* target.c */
    dap_phase phase;
    dap_request *start;      /* while DAP_STARTING */
    dap_request *disconnect; /* while leaving, or NULL */
    editor_paths *paths;
    editor_daemon *daemon;
    editor_connection *connection;
    pid_t pid;       /* that `attach` named, or 0 */
    int exit_status; /* of a launched job, once its daemon has gone */
    bool is_launch, stops_on_entry, only_runs;

    /* threads.c */
    uv_timer_t watch;
    uint64_t started_ms;
    bool is_polling, has_seen_process;
    GHashTable *thread_pids; /* of the threads that the editor knows, by id */

    /* execution.c */
    json_t *pause;          /* the parameters of Debugger.paused; NULL while the job runs */
    json_t *paused_threads; /* NULL until they are needed */
    bool has_shown_pause;

    /* inspection.c */
    GHashTable *handles; /* a CallFrame or an objectId, by the editor's number for it */
    int last_handle;

    /* breakpoints.c */
    GPtrArray *breakpoints;
    int last_breakpoint;
    bool stops_on_caught;

    /* output.c */
    GHashTable *templates;  /* of log messages, by marker */
    GString *unfinished[2]; /* the start of a character on standard output and error */
};

/* Messages (adapter.c). These take `body` and `parameters`, which may be NULL. */

void dap_respond(dap_request *request, json_t *body);
void dap_fail(dap_request *request, const char *format, ...) G_GNUC_PRINTF(2, 3);
void dap_send_event(dap_adapter *adapter, const char *name, json_t *body);

/* As editor_connection_call, but without a connection it fails at once. */
void dap_call(dap_adapter *adapter, const char *method, json_t *parameters,
              editor_reply_handler *on_reply, void *data);

/* Calls the daemon. Its failure fails the request; without `next`, its result answers it. */
void dap_forward(dap_request *request, const char *method, json_t *parameters,
                 dap_continuation *next);

/* Goes on once the daemon has answered every earlier call. */
void dap_await_earlier_calls(dap_request *request, dap_continuation *next);

typedef void dap_handler(dap_request *request);

/* target.c */
dap_handler dap_launch, dap_attach, dap_configuration_done, dap_terminate, dap_disconnect;
void dap_ask_for_configuration(dap_adapter *adapter);
/* `exit_status` is negative if it is unknown. */
void dap_end(dap_adapter *adapter, int exit_status);
void dap_release_target(dap_adapter *adapter);

/* threads.c */
dap_handler dap_threads;
void dap_start_watching(dap_adapter *adapter);
/* The pause may have ended by the time of `next`. */
void dap_load_paused_threads(dap_request *request, dap_continuation *next);
/* An object with callFrames, or NULL. Only the thread that stopped needs no loading. */
const json_t *dap_paused_thread(const dap_adapter *adapter, json_int_t id);

/* execution.c */
dap_handler dap_pause, dap_continue, dap_next, dap_step_in, dap_step_out, dap_restart_frame,
    dap_exception_info;
void dap_take_paused(dap_adapter *adapter, json_t *pause);
void dap_take_resumed(dap_adapter *adapter);
/* Acts on the pause, if there is one and the editor is ready for it. */
void dap_handle_pause(dap_adapter *adapter);
/* Takes `breakpoints`, the ids of those that were hit. */
void dap_show_pause(dap_adapter *adapter, const char *reason, json_t *breakpoints);

/* entry.c: starts a job that is held, unless a breakpoint on its first line stops it there. */
void dap_pass_entry(dap_adapter *adapter);

/* inspection.c */
dap_handler dap_stack_trace, dap_scopes, dap_variables, dap_set_variable, dap_evaluate;
/* The CallFrame that the argument frameId names, or NULL after failing the request. */
const json_t *dap_find_frame(dap_request *request);
/* A RemoteObject as it is printed, with a string in no quotes. */
const char *dap_bare_text(const json_t *object);

/* sources.c */
dap_handler dap_source;
/* The job's name for the file of an editor's Source, or for a script's URL. */
char *dap_file_of_source(const dap_adapter *adapter, const json_t *source);
char *dap_file_of_url(const char *url);
/* The Source of a CallFrame, or NULL if it has none. */
json_t *dap_source_of_frame(const dap_adapter *adapter, const json_t *frame);

/* breakpoints.c */
typedef struct {
    dap_adapter *adapter;
    int id;
    char *file;
    json_t *wanted;  /* the editor's SourceBreakpoint */
    char *daemon_id; /* NULL until the daemon has it */
    char *failure;
    json_int_t line; /* where it is bound, or -1 */
    bool is_reported, is_removed;
} dap_breakpoint;

dap_handler dap_set_breakpoints, dap_set_exception_breakpoints;
void dap_breakpoint_release(void *breakpoint);
void dap_take_resolved(dap_adapter *adapter, const json_t *parameters);
/* The editor's ids for those of the daemon's that are its own. */
json_t *dap_breakpoint_ids(const dap_adapter *adapter, const json_t *daemon_ids);

/* output.c */
void dap_print_line(dap_adapter *adapter, const char *category, const char *text);
void dap_take_output(int descriptor, const char *bytes, size_t length, void *adapter);
void dap_flush_output(dap_adapter *adapter);
void dap_take_console_line(dap_adapter *adapter, const json_t *parameters);
/* A log message in pieces: text, then an expression, and so on by turns, ending with text. */
char **dap_split_log_message(const char *message);
/* The `log` parameter that makes the daemon's lines come out as this message. */
json_t *dap_log_expressions(dap_adapter *adapter, const char *message);
