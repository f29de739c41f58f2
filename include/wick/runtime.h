/* What Wick needs from a language runtime. Each is one folder under daemon/runtimes/ and one row
 * in the table there; nothing outside branches on a language.
 *
 * A session is a runtime's own state for one process. One thread owns it. Runtimes know threads by
 * their inner id, the one in the process's own pid namespace.
 */
#pragma once

#include <sys/types.h>

#include "wick/error.h"
#include "wick/naming.h"
#include "wick/sites.h"
#include "wick/start_gate.h"
#include "wick/unwinder.h"

/* The version of a process that holds no runtime but machine code. */
#define WK_NATIVE_VERSION "native"

typedef enum {
    WK_STACK_WHOLE,
    WK_STACK_TRUNCATED,  /* too deep: its outer end is a "(truncated)" marker */
    WK_STACK_ABSENT,     /* the thread is not in the runtime's code */
    WK_STACK_UNREADABLE, /* no frame checked out */
} wk_stack_outcome;

typedef struct {
    pid_t inner_tid;
    bool at_rest;   /* the thread is off every core, so its memory holds still */
    wk_state state; /* as the kernel has it */
    wk_stack_outcome outcome;
    uint32_t stack; /* if whole or truncated; it may be located */
    bool sleeps;    /* the runtime may say that a wait on a futex is only a sleep */
} wk_stack_request;

/* What a walk of a thread's machine stack found. If the copy does not hold still, the thread has
 * run on since. */
typedef struct {
    const wk_native_frame *frames; /* innermost first */
    size_t count;
    bool truncated;
    wk_naming *naming;
    wk_address_space *space;
    const wk_registers *registers;
    wk_stack_copy copy;
} wk_native_stack;

/* Extends a stack by the frames from `outer - 1` down to `inner`. */
uint32_t wk_native_stack_push(const wk_native_stack *stack, uint32_t parent, size_t outer,
                              size_t inner, wk_function_filter *hides);

/* All of them, as a stack that may be provisional. */
wk_stack_outcome wk_native_stack_intern(const wk_native_stack *stack, uint32_t *id);

/* Something that a runtime schedules on its threads, such as a coroutine. It keeps its address from
 * the first event to WK_TASK_ENDED, unless it has no name: then it stands for any of its
 * function's. */
typedef struct {
    const char *name;
    bool has_default_name;
    uint32_t function; /* its outermost frame; 0 if unknown */
    uint32_t stack;    /* from that frame on */
    wk_state state;    /* while it waits */
    pid_t inner_tid;   /* while it runs */
    /* These are the listener's, and start as zeros. */
    bool is_followed; /* its news should be fresh */
    void *row;
    int64_t first_seen_ns;
} wk_task;

typedef enum {
    WK_TASK_RUNS, /* in the stack that was just read for its thread */
    WK_TASK_WAITS,
    WK_TASK_ENDED,
} wk_task_event;

typedef struct {
    void (*hear)(void *data, wk_task *task, wk_task_event event);
    void *data;
    int64_t now_ns;
    bool wants_all; /* however long it takes */
} wk_task_listener;

/* A runtime whose only stacks are native has none of these. */
typedef struct {
    /* Fills in each request. Returns false if the process cannot be read at all. */
    bool (*read_stacks)(void *session, wk_stack_request *requests, size_t count);

    /* Fills in a request with the runtime's frames and the native ones, in call order. The stack
     * may be provisional, and is never absent. */
    void (*mix_stack)(void *session, const wk_native_stack *native, wk_stack_request *request);

    /* What a wait on this futex means, such as WK_STATE_GIL. */
    wk_state (*futex_state)(void *session, uint64_t address);

    /* The name that the program gave a thread, for the caller to free, or NULL if there is none. */
    char *(*thread_name)(void *session, pid_t inner_tid);

    /* The thread that most likely runs now, or 0. It guides polling. */
    pid_t (*likely_running)(void *session);

    void (*forget_thread)(void *session, pid_t inner_tid);

    /* For a runtime that answers with a thread's latest sample: drops those taken so far. */
    void (*forget_samples)(void *session);

    /* May be NULL. For every tick, after its stacks: tells what is new of tasks, at a bounded cost.
     */
    void (*read_tasks)(void *session, const wk_task_listener *listener);
} wk_sampler_operations;

/* A collection is the link to an agent in one process. It outlives the session that made it, and
 * the process too. `connect`, `configure` and `disconnect` block, for seconds at worst. */
typedef struct {
    /* For a starting process that is stopped: would an agent get its hooks in, were it kept so?
     * NULL for a runtime whose start is never held. */
    bool (*can_start)(void *session);

    /* Loads the agent, and returns a collection that has no hooks yet. */
    void *(*connect)(void *session, GError **error);

    /* Sets the hooks, or changes them without missing a call. */
    bool (*configure)(void *collection, const wk_types_options *options, bool *script_has_begun,
                      GError **error);

    /* Adds what was seen since the last read. It never waits for the process, works after
     * `disconnect` or the process's death, and may run while another thread is in those above. */
    void (*read)(void *collection, wk_recording *recording, bool sampled);

    void (*disconnect)(void *collection);
    void (*free)(void *collection);
} wk_types_operations;

/* How a process came to be sampled, and so what may be done to it. */
typedef struct {
    bool named;    /* a user gave its pid, so it may be signalled */
    bool launched; /* Wick started it or an ancestor */
    bool no_inject, no_perf_events;
    bool one_look; /* there will be a single tick, as for a dump */
    int64_t period_ns;
    wk_recording *recording; /* for notices; it outlives the session */
} wk_terms;

/* What is wanted of a job that Wick starts. */
typedef struct {
    char *const *arguments;
    bool no_children, wants_types;
    bool may_debug;   /* a client may ask to debug it later */
    bool holds_start; /* it must wait before its first line; see debug_backend.h */
} wk_launch_terms;

typedef struct {
    const char *name; /* with the supported versions, for messages */

    /* Returns a session that interns its stacks in `table`. Returns NULL without an error if the
     * process is not this runtime's. */
    void *(*attach)(pid_t pid, const GArray *mappings, wk_stack_table *table, GError **error);
    void (*detach)(void *session);

    /* For a runtime that needs an agent for its stacks; otherwise NULL. It comes once, before the
     * first tick, and must not block. If it refuses, the process is sampled as native code, and the
     * error becomes a notice. */
    bool (*begin)(void *session, const wk_terms *terms, GError **error);

    /* Changes the environment of a job that Wick starts, as g_environ_setenv does. May be NULL. */
    char **(*prepare_launch)(char **environment, const wk_launch_terms *terms);

    /* Returns other arguments for such a job, for the caller to free, or NULL to keep them. A job
     * so changed holds its own start. It inherits `*file`, which the caller then closes. May be
     * NULL. */
    char **(*prepare_command)(const wk_launch_terms *terms, int *file);

    /* For work that must outlive Wick, a runtime may start Wick's program under this name. */
    struct {
        const char *name;
        void (*main)(void);
    } helper;

    /* Such as "CPython 3.13.1". The session owns it. */
    const char *(*version)(const void *session);

    /* The script or module on a command line, for the caller to free, or NULL. */
    char *(*script_name)(char *const *arguments);

    const wk_sampler_operations *sampler;
    const wk_types_operations *types;                  /* may be NULL */
    const struct wk_inspection_operations *inspection; /* likewise */
    const struct wk_debugger_operations *debugger;     /* likewise */
    const struct wk_delivery_operations *delivery;     /* in place of `sampler`, or NULL */
    const wk_code_operations *code;                    /* may be NULL */
} wk_runtime;

typedef struct {
    const wk_runtime *runtime; /* NULL when not attached */
    void *session;
    const wk_runtime *refuser; /* the runtime whose error wk_attach gave, if any */
} wk_attachment;

/* Finds the runtime in a process, without touching the process. `table` must outlive the result.
 * WK_ERROR_NO_RUNTIME means that it runs no program, WK_ERROR_NOT_READY that its runtime has not
 * started, and WK_ERROR_UNSUPPORTED that this is a version or build that Wick does not know. */
bool wk_attach(pid_t pid, wk_stack_table *table, wk_attachment *attachment, GError **error);

/* Does the work of the runtime's helper that has this name, or returns false if none has. */
bool wk_act_as_helper(const char *program_name);

/* Why a frame that has no sites has no view: the `absence` of its language's runtime. */
const char *wk_code_absence(const wk_frame *frame);

/* Lets every runtime prepare the environment of a job. */
char **wk_prepare_launch(char **environment, const wk_launch_terms *terms);

/* The `prepare_command` of the first runtime that has a use for it. */
char **wk_prepare_command(const wk_launch_terms *terms, int *file);

/* A start gate's verdict on a process. `check_of` picks a runtime's `can_start`, or gives NULL. */
typedef bool wk_start_check(void *session);
wk_gate_verdict wk_judge_start(pid_t pid, wk_start_check *(*check_of)(const wk_runtime *runtime));

/* Takes a process as native code, whatever else it holds. */
void wk_attach_as_native(pid_t pid, wk_attachment *attachment);
bool wk_attachment_is_native(const wk_attachment *attachment);

/* Detaching twice is harmless. */
void wk_detach(wk_attachment *attachment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wk_attachment, wk_detach)

/* The program and its script, never further arguments. The caller frees it. */
char *wk_attachment_process_name(const wk_attachment *attachment, pid_t pid);
