/* What a runtime gives the debugging model (debug.h): a link to one process that takes requests and
 * delivers replies and events. All are JSON objects, so an agent can serve them as they are. The
 * model distrusts what is delivered, and keeps the time limits.
 *
 * A request is {"id": N, "do": NAME, ...}, and its reply {"id": N, ...} or {"id": N, "error":
 * LINE}. A request may come before the last one has its reply. Lines count from 1. `?` marks what
 * may be left out.
 *
 *     do          with                                     reply
 *     break       breakpoint, file, line, condition?, log? line?, if it has found its code already
 *     unbreak     breakpoint
 *     exceptions  mode: none, uncaught, caught or all
 *     pause                                                at once; "stopped" follows
 *     resume      step?: into, over or out                 at once; also calls off a pause or step
 *     restart     frame                                    at once; "stopped" follows
 *     pop         frame                                    likewise, in the caller, before the call
 *     threads                                              threads: [THREAD]
 *     members     handle, start, count                     members: [VALUE with a name], total
 *     evaluate    expression, frame?, timeout_ms           value: VALUE, threw?: true
 *     set         handle, name, expression or source       value: VALUE
 *     coverage    action: start, stop, take or peek;       for take and peek: scripts: [SCRIPT],
 *                 for start, counts and blocks             incomplete?: true
 *
 * `breakpoint` is a number of the model's. Its file may have yet to be loaded. `condition` is an
 * expression, and one that fails counts as true. `log` is a list of expressions: such a breakpoint
 * never stops, and sends their texts, with spaces between and strings bare, as "output". Without a
 * frame, `evaluate` is global and may come while the process runs. `set` changes a member of a
 * scope or value to the value with the handle `source`, or to an expression's, which may be a JSON
 * literal whatever the language. A step that meets a breakpoint ends there.
 *
 *     event    with
 *     stopped  reason: start, breakpoint, step, pause or exception; thread: THREAD;
 *              breakpoints?: [number]; exception?: VALUE; others_run?: true if only it has stopped
 *              main_source?: with start, if that is not the top frame's file
 *     bound    breakpoint, line
 *     output   text, breakpoint?
 *     closed   error?: the link is of no further use, as when the process has ended
 *
 *     THREAD  {id, name, frames: [FRAME]}          the inner thread id; innermost frame first
 *     FRAME   {handle, function, file, line, scopes: [SCOPE]}     innermost scope first
 *     SCOPE   {handle, kind, name?}                kind: block, local, closure, namespace or global
 *     VALUE   {kind, type, text, exact?, handle?}  see wk_debug_value; a handle if it has members
 *     SCRIPT  {file, functions: [FUNCTION]}        see coverage.h
 *     FUNCTION  {name, ranges, blocks} with ranges as V8 gives them, or {name, count, line?, last?}
 *               with its first and last lines, which the whole file has none of
 *
 * An event is {"event": NAME, ...}. A handle is a positive integer of the back end's choice, and
 * lasts until the next resume, restart or pop.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "wick/error.h"

enum {
    WK_DEBUG_MOST_FRAMES = 500, /* of a thread; the outer ones are left out */
    WK_DEBUG_LONGEST_MESSAGE = 16 << 20,
};

typedef struct {
    pid_t pid;
    bool launched; /* Wick started it or an ancestor */
    /* It is held before its first line, and must stop there with the reason "start". */
    bool at_start;
    bool for_trace;         /* exactness counts for more than the job's speed */
    int64_t pause_limit_ms; /* the model's, or 0; an agent may use it to outlast a frozen Wick */

    /* Takes over a reply or event. For any thread, from `connect` until `disconnect` returns. */
    void (*deliver)(json_t *message, void *data);
    void *data;
} wk_debug_terms;

/* The model gives each process a thread, which makes these calls one at a time. They may block, for
 * seconds at worst. */
typedef struct wk_debugger_operations {
    /* Whether a breakpoint in this file is a reason to connect. It goes by the name alone. */
    bool (*wants_file)(const char *path);

    /* How a job is held before its first line (wk_launch_terms.holds_start).
     *
     * With this, the start gate asks it on the gate's thread, of a starting process that is stopped
     * just after an exec or a look at a file. True puts the process to sleep until `connect` has
     * returned, or for 30 seconds. If it is NULL, the runtime's `prepare_launch` must make the
     * process wait for `connect`, for a bounded time. Only a job's first such process is connected
     * to with `at_start`. */
    bool (*can_start)(void *session);

    /* Returns a link. `terms` outlives it, and the session does not. */
    void *(*connect)(void *session, const wk_debug_terms *terms, GError **error);

    /* The reply may be delivered before this returns, or later. */
    void (*send)(void *link, const json_t *request);

    /* Removes every breakpoint, lets the process run, and frees the link. The same must happen to
     * the process if Wick is killed. */
    void (*disconnect)(void *link);

    /* Why a process may not answer or stop, such as "the GIL has not been released". May be NULL.
     */
    const char *silence;

    bool has_coverage; /* it serves that request, and `disconnect` ends the counting */
} wk_debugger_operations;
