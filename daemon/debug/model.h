/* What the parts of the model share.
 *
 *     debugger.c     processes, clients, and the news from links
 *     requests.c     requests under way, and their time limits
 *     breakpoints.c  what clients want, and bringing each process into line with it
 *     stops.c        pausing, the queue of stops, resuming, and the pause limit
 *     inspection.c   threads, members, evaluation
 *     coverage.c     whose counting a process does
 *     reading.c      a back end's JSON as the structures of wick/debug.h
 */
#pragma once

#include "link.h"
#include "wick/debug_host.h"
#include "wick/json_members.h"

typedef struct {
    pid_t pid;
    uint32_t row; /* the latest of its rows in the sampler's recording */
    bool is_native, launched, ended;
    wk_file_access *files; /* NULL until it is asked for */

    debug_link *link;      /* or NULL */
    bool is_connected;     /* the link has got so far */
    const char *silence;   /* or NULL */
    GHashTable *installed; /* the numbers of the breakpoints that its link was given */
    wk_exception_mode exceptions;
    wk_debug_client *driver;        /* whose doing its stop, or its pause or step under way, is */
    const wk_debug_client *coverer; /* for which it counts calls, or NULL */
} debuggee;

struct wk_debug_client {
    wk_debugger *debugger;
    wk_debug_listener listener;
    bool is_inactive; /* its breakpoints are */
    wk_exception_mode exceptions;
};

struct wk_debugger {
    wk_recording *recording;
    wk_engine_options options;
    wk_pause_observer *observe_pause;
    void *observer_data;
    debug_inbox inbox;
    uv_timer_t timer;

    GPtrArray *debuggees, *clients;
    GHashTable *links; /* each that has yet to finish -> its pid */
    GQueue requests;   /* debug_request */
    json_int_t last_request;
    GHashTable *handles; /* wk_debug_id -> debug_handle */
    wk_debug_id last_id;

    GPtrArray *breakpoints;
    uint32_t last_breakpoint;
    bool is_dormant; /* a pause has run out, so nothing stops until a client is back */

    GQueue stops; /* the first is the one that clients see */
    uint64_t last_stop;
    int64_t commanded_ns;

    GArray *jobs; /* the pids that Wick launched */
    bool holds_next, for_trace;
    debug_hold *hold;
    int64_t hold_ends_ns;

    uint32_t connections_told;
    void (*closed)(void *data);
    void *closed_data;
};

/* Calls one member of every client's listener. */
#define TELL_CLIENTS(debugger, what, ...)                                                          \
    for (guint told = 0; told < (debugger)->clients->len; told++) {                                \
        const wk_debug_client *hearer = (debugger)->clients->pdata[told];                          \
        if (hearer->listener.what)                                                                 \
            hearer->listener.what(__VA_ARGS__ __VA_OPT__(, ) hearer->listener.data);               \
    }

/* debugger.c */

/* The process that a pid stands for in wick/debug.h. */
debuggee *debug_choose(const wk_debugger *debugger, pid_t pid, GError **error);

/* False for native code in a job that runs more than that, such as its launcher. */
bool debug_is_main_kind(const wk_debugger *debugger, const debuggee *process);

bool debug_check_allowed(const wk_debugger *debugger, GError **error);
void debug_open_link(wk_debugger *debugger, debuggee *process);
G_GNUC_PRINTF(2, 3) void debug_notice(wk_debugger *debugger, const char *format, ...);

/* Has time limits looked at, for as long as any runs. */
void debug_watch_time(wk_debugger *debugger);

/* requests.c */

typedef struct debug_request debug_request;

/* With neither a reply nor an error, the request was skipped. It must call debug_finish. */
typedef void debug_handler(wk_debugger *debugger, debug_request *request, json_t *reply,
                           const GError *error);

struct debug_request {
    debug_handler *handle; /* NULL: an empty answer will do */
    wk_debug_callback *done;
    void *data;
    uint64_t subject;    /* for the handler */
    int64_t patience_ns; /* 0 for the usual */
    bool awaits_stop;    /* a reply that is no error leaves it under way */

    debuggee *process; /* NULL for one that only waits for the loop */
    json_int_t id;
    int64_t due_ns; /* 0 until it is sent */
    GError *error;
};

/* Takes over `message`, which lacks only its id. */
void debug_ask(wk_debugger *debugger, debuggee *process, json_t *message, debug_request request);

/* Answers from the loop. It takes over `error`; NULL gives an empty answer. */
void debug_answer_later(wk_debugger *debugger, wk_debug_callback *done, void *data, GError *error);

/* `answer` may be NULL for an empty one, and is ignored if there is an error. */
void debug_finish(const debug_request *request, const wk_debug_answer *answer, const GError *error);

void debug_take_request_news(wk_debugger *debugger, const debuggee *process, debug_news *news);
void debug_complete_pauses(wk_debugger *debugger, const debuggee *process);
void debug_abandon_requests(wk_debugger *debugger, const debuggee *process, const GError *why);

/* Completes those that were put off or have run out of time. */
void debug_settle_requests(wk_debugger *debugger);

/* breakpoints.c */

GPtrArray *debug_breakpoints_new(void);

/* Gives the process the breakpoints and exception mode that are wanted now. */
void debug_update(wk_debugger *debugger, debuggee *process);
void debug_set_dormant(wk_debugger *debugger, bool is_dormant);
void debug_forget_breakpoints(wk_debug_client *client);

/* One that lasts until the next stop. */
void debug_add_goal(wk_debug_client *client, debuggee *process, const char *file, uint32_t line,
                    wk_debug_callback *done, void *data);
void debug_forget_goals(wk_debugger *debugger, pid_t pid);

/* Whose it is, or NULL if it is no longer wanted. */
wk_debug_client *debug_breakpoint_owner(const wk_debugger *debugger, uint32_t number,
                                        bool *is_goal);

/* stops.c */

void debug_take_stop(wk_debugger *debugger, debuggee *process, json_t *event);
void debug_end_stop(wk_debugger *debugger, debuggee *process);

/* Ends its stop, or calls off a pause or step. */
void debug_let_run(wk_debugger *debugger, debuggee *process);

/* The process of the current stop. */
debuggee *debug_stopped_process(const wk_debugger *debugger, GError **error);

int64_t debug_pause_limit_ms(const wk_debugger *debugger, const debuggee *process);
void debug_note_command(wk_debugger *debugger);
void debug_end_stops_of(wk_debugger *debugger, const wk_debug_client *departed);
void debug_enforce_pause_limit(wk_debugger *debugger);

/* coverage.c */

void debug_end_coverage(const wk_debug_client *client);

/* reading.c */

typedef struct {
    debuggee *process;
    json_int_t handle;
} debug_handle;

const debug_handle *debug_find_handle(const wk_debugger *debugger, wk_debug_id id, GError **error);
void debug_forget_handles(wk_debugger *debugger, const debuggee *process);

/* Owns what is read from one message. */
typedef struct {
    wk_debugger *debugger;
    debuggee *process;
    json_t *message;
    GPtrArray *blocks;
} debug_reader;

debug_reader debug_reader_for(wk_debugger *debugger, debuggee *process, json_t *message);
void debug_reader_clear(debug_reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(debug_reader, debug_reader_clear)

void *debug_reader_allocate(debug_reader *reader, size_t count, size_t size);
wk_debug_value debug_read_value(debug_reader *reader, const json_t *value);
wk_debug_thread debug_read_thread(debug_reader *reader, const json_t *thread);

/* 0 unless the member is a positive integer of 31 bits. */
uint32_t debug_number(const json_t *object, const char *key);

/* The place of a member's text in a list that ends with NULL; 0 if it is not there. */
int debug_choice(const json_t *object, const char *key, const char *const *names);
