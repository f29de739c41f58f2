/* One model of breakpoints, stops, frames, scopes and values, for every language and for all the
 * processes of an engine. debug_backend.h is its other side.
 *
 * It touches no process until a client sets a breakpoint, pauses or evaluates. Clients see one stop
 * at a time; a process that stops meanwhile waits its turn. Every function is for the loop's
 * thread, and every callback comes from the loop, never from inside the call that asked for it.
 * Strings are valid UTF-8 and never NULL, and lines count from 1.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "wick/error.h"
#include "wick/file_access.h"

enum {
    WK_DEFAULT_PAUSE_LIMIT_MS = 60000,
    WK_DEBUG_PAGE = 1000, /* members in one answer */
};

/* Names a frame, a scope or a value's members until its process next resumes. 0 is none. */
typedef uint32_t wk_debug_id;

/* Back ends spell these in lower case, without the prefix. */
typedef enum {
    WK_VALUE_OTHER,
    WK_VALUE_INTEGER,   /* `exact` is in decimal, of any size */
    WK_VALUE_FLOAT,     /* `exact` reads back through strtod as the same number */
    WK_VALUE_CHARACTER, /* `exact` is the character alone */
    WK_VALUE_BOOLEAN,   /* `exact` is "true" or "false" */
    WK_VALUE_STRING,    /* `exact` is its content, which may be cut short, without quotes */
    WK_VALUE_ADDRESS,   /* `exact` is 0x and hexadecimal digits; its members are its target's */
    WK_VALUE_NULL,
    WK_VALUE_FUNCTION,
    WK_VALUE_STRUCTURE,
    WK_VALUE_ARRAY, /* its members are named [0], [1] and so on */
    WK_VALUE_UNAVAILABLE,
} wk_value_kind;

typedef struct {
    const char *name; /* of a member */
    wk_value_kind kind;
    const char *type;
    const char *text;  /* as the language would print it */
    const char *exact; /* the same as `text` for kinds that have no such form */
    wk_debug_id members;
} wk_debug_value;

typedef enum {
    WK_SCOPE_BLOCK,
    WK_SCOPE_LOCAL,
    WK_SCOPE_CLOSURE,
    WK_SCOPE_NAMESPACE,
    WK_SCOPE_GLOBAL,
} wk_scope_kind;

typedef struct {
    wk_scope_kind kind;
    const char *name;
    wk_debug_id members;
} wk_debug_scope;

typedef struct {
    wk_debug_id id;
    const char *function, *file;
    uint32_t line;
    const wk_debug_scope *scopes; /* innermost first */
    size_t scope_count;
} wk_debug_frame;

typedef struct {
    int64_t id;
    const char *name;
    const wk_debug_frame *frames; /* innermost first */
    size_t frame_count;
} wk_debug_thread;

typedef enum {
    WK_STOP_PAUSE,
    WK_STOP_START,
    WK_STOP_BREAKPOINT,
    WK_STOP_STEP, /* also after a restart, a pop, or a run to a line */
    WK_STOP_EXCEPTION,
} wk_stop_reason;

typedef struct {
    pid_t pid;
    wk_stop_reason reason;
    wk_debug_thread thread;
    const char *main_source;     /* for WK_STOP_START: the program's main source file */
    const uint32_t *breakpoints; /* that were hit, of any client */
    size_t breakpoint_count;
    const wk_debug_value *exception; /* or NULL */
    int64_t limit_ms;                /* it ends after so long without a request; 0 for never */
} wk_debug_stop;

/* Each request fills in its own part. It lasts as long as the callback. */
typedef struct {
    pid_t pid;
    const wk_debug_value *values; /* members, or the one result */
    size_t value_count;
    size_t total; /* of members */
    bool threw;   /* the result is an exception */
    const wk_debug_thread *threads;
    size_t thread_count;
    uint32_t line; /* where a breakpoint is bound; 0 if it is not yet */
} wk_debug_answer;

/* Exactly one of `answer` and `error` is NULL. It always comes, even after its client has left. A
 * request may be given NULL for it. */
typedef void wk_debug_callback(const wk_debug_answer *answer, const GError *error, void *data);

/* Any of these may be NULL. */
typedef struct {
    void (*stopped)(const wk_debug_stop *stop, void *data); /* it lasts until `resumed` */
    void (*resumed)(void *data);
    void (*bound)(uint32_t breakpoint, pid_t pid, uint32_t line, void *data);
    void (*output)(const char *text, void *data); /* of a log breakpoint */
    /* What went wrong with no request to fail, or that a pause has run out. */
    void (*notice)(const char *text, void *data);
    /* A job that was to be held before its first line runs on instead. */
    void (*not_held)(const GError *error, void *data);
    void *data;
} wk_debug_listener;

typedef struct wk_debugger wk_debugger; /* from wk_engine_debugger */
typedef struct wk_debug_client wk_debug_client;

/* The job that the engine launches next stops before its first line, with WK_STOP_START. See
 * wk_debug_terms for `for_trace`. Under --no-inject it has no effect. */
void wk_debug_hold_next_launch(wk_debugger *debugger, bool for_trace);

/* The stop that clients see now, or NULL. */
const wk_debug_stop *wk_debug_current_stop(const wk_debugger *debugger);

/* How to read the files that a process names, or NULL. The debugger owns the result. */
wk_file_access *wk_debug_file_access(const wk_debugger *debugger, pid_t pid);

wk_debug_client *wk_debug_join(wk_debugger *debugger, const wk_debug_listener *listener);

/* Its breakpoints go, and what it stopped resumes. With the last client, Wick lets go of every
 * process. All must have left before the engine is closed. */
void wk_debug_leave(wk_debug_client *client);

typedef struct {
    const char *file;
    uint32_t line;
    const char *condition; /* or NULL */
    char *const *log;      /* expressions to print in place of stopping, or NULL */
} wk_breakpoint;

/* For every process whose language the file is in, now or later. Returns its number, never 0. It
 * fails, and is void, if every such process refuses. */
uint32_t wk_debug_add_breakpoint(wk_debug_client *client, const wk_breakpoint *wanted,
                                 wk_debug_callback *done, void *data);
void wk_debug_remove_breakpoint(wk_debug_client *client, uint32_t number);
void wk_debug_activate_breakpoints(wk_debug_client *client, bool active);

typedef enum {
    WK_EXCEPTIONS_NONE = 0,
    WK_EXCEPTIONS_UNCAUGHT = 1,
    WK_EXCEPTIONS_CAUGHT = 2,
    WK_EXCEPTIONS_ALL = 3,
} wk_exception_mode;

void wk_debug_stop_on_exceptions(wk_debug_client *client, wk_exception_mode mode,
                                 wk_debug_callback *done, void *data);

/* Here and below, a pid of 0 means the process of the current stop, or else the first one that runs
 * more than native code, or else the first. `done` comes once it has stopped. */
void wk_debug_pause(wk_debug_client *client, pid_t pid, wk_debug_callback *done, void *data);

typedef enum {
    WK_RESUME_CONTINUE,
    WK_RESUME_STEP_INTO,
    WK_RESUME_STEP_OVER,
    WK_RESUME_STEP_OUT,
} wk_resume_kind;

/* These four end the current stop, unless they fail. */
void wk_debug_resume(wk_debug_client *client, wk_resume_kind kind, wk_debug_callback *done,
                     void *data);
void wk_debug_run_to(wk_debug_client *client, const char *file, uint32_t line,
                     wk_debug_callback *done, void *data);
/* Stops again at the start of the frame's function. */
void wk_debug_restart_frame(wk_debug_client *client, wk_debug_id frame, wk_debug_callback *done,
                            void *data);
/* Stops again in the frame's caller, which will make the call anew. */
void wk_debug_pop_frame(wk_debug_client *client, wk_debug_id frame, wk_debug_callback *done,
                        void *data);

/* Every thread of the stopped process. */
void wk_debug_threads(wk_debug_client *client, wk_debug_callback *done, void *data);

/* Up to WK_DEBUG_PAGE members of a scope or value, from `start` on. */
void wk_debug_members(wk_debug_client *client, wk_debug_id members, size_t start,
                      wk_debug_callback *done, void *data);

/* In a frame, or if that is 0, globally in a process, which need not be stopped. */
void wk_debug_evaluate(wk_debug_client *client, wk_debug_id frame, pid_t pid,
                       const char *expression, wk_debug_callback *done, void *data);

/* Sets a member to an expression's value, or if that is NULL, to the value that `source` is of. */
void wk_debug_set(wk_debug_client *client, wk_debug_id members, const char *name,
                  const char *expression, wk_debug_id source, wk_debug_callback *done, void *data);
