/* Attaches to processes and samples them into a recording.
 *
 * Sampling runs on a thread of the engine's own. Every function here is for the loop's thread,
 * and every callback comes on it, from the loop and never from inside the call that asked for it.
 * The engine appends to the recording and flushes it about four times a second.
 */
#pragma once

#include <sys/types.h>
#include <uv.h>

#include "wick/code.h"
#include "wick/error.h"
#include "wick/file_access.h"
#include "wick/launch.h"
#include "wick/recording.h"

enum {
    WK_DEFAULT_RATE_HZ = 1000,
    WK_MAX_RATE_HZ = 1000000
};

typedef struct {
    uint32_t rate_hz;        /* 0: the default rate, lowered if it would cost too much */
    const char *thread_glob; /* record only threads whose names match; NULL for all */
    bool no_children;
    bool no_perf_events; /* poll for thread states, as where the kernel refuses perf events */
    bool native;         /* put native frames among those of a runtime such as Python */
    bool ptrace;         /* get native stacks by stopping threads, instead of from perf events */
    bool no_inject;      /* refuse whatever would load an agent */

    bool may_debug; /* jobs are launched so that they can be debugged */
    /* How long a stop lasts without a request. 0: WK_DEFAULT_PAUSE_LIMIT_MS in a process that Wick
     * attached to, and no limit in one that it started. */
    int64_t pause_limit_ms;

    /* A glob of function names, or NULL. Their code is copied as soon as they are sampled, for
     * wk_engine_kept_code. */
    const char *code_glob;

    /* The last target has ended or been detached, and all its samples are in the recording. */
    void (*on_idle)(void *data);
    void *data;
} wk_engine_options;

typedef struct wk_engine wk_engine;

/* `error` is NULL on success, and belongs to the engine. */
typedef void wk_engine_callback(const GError *error, void *data);

/* The recording must have been made with wk_origin_unix_us, and must outlive the engine. */
wk_engine *wk_engine_new(uv_loop_t *loop, wk_recording *recording,
                         const wk_engine_options *options);

/* Detaches from everything and completes pending requests. Once the last samples are in the
 * recording it calls `done`, which may be NULL, and frees the engine. No call may follow. */
void wk_engine_close(wk_engine *engine, wk_engine_callback *done, void *data);

/* Succeeds once the process, or a descendant, is being sampled and has its row in the recording.
 * Attaching twice is harmless. */
void wk_engine_attach(wk_engine *engine, pid_t pid, wk_engine_callback *done, void *data);

/* For a job that was just started: follows it through exec and fork for as long as it lives, and
 * samples whatever it turns into. Succeeds as soon as it is being watched. */
void wk_engine_follow(wk_engine *engine, pid_t pid, wk_engine_callback *done, void *data);

/* Detaches from the process and from the descendants that were followed through it. */
void wk_engine_detach(wk_engine *engine, pid_t pid, wk_engine_callback *done, void *data);

/* Collects types from every process that is sampled, now or later, which loads an agent into each;
 * a notice tells of that. Native functions that are sampled get their declared types instead.
 * Returns a claim, never 0. Collection lasts while any claim does, and
 * covers what any of them asks for.
 *
 * `done` comes once the processes sampled now have their hooks, and at once if there are none. It
 * fails, and the claim is void, if all of them refuse. Other refusals become notices. */
uint32_t wk_engine_start_types(wk_engine *engine, const wk_types_options *options,
                               wk_engine_callback *done, void *data);

/* `done` comes once the types seen so far are in the recording. A void claim is harmless, and
 * closing the engine gives up all. */
void wk_engine_stop_types(wk_engine *engine, uint32_t claim, wk_engine_callback *done, void *data);

/* wk_launch, except that while there is a claim on types the job waits for its hooks before its
 * first line. Call wk_engine_follow next, as after wk_launch. */
pid_t wk_engine_launch(wk_engine *engine, const wk_launch_options *options, GError **error);

/* Calls `done` once all that was sampled before this call, and all types seen before it, are in the
 * recording, and flushed. */
void wk_engine_sync(wk_engine *engine, wk_engine_callback *done, void *data);

/* Until its next sample, a running thread may be given the stack of its last one, however long it
 * has waited in between. No sample from before this call is used so after a later wk_engine_sync.
 */
void wk_engine_begin_phase(wk_engine *engine);

typedef struct {
    wk_code *code;    /* has no source text yet; it may be stolen */
    uint32_t process; /* for wk_engine_file_access */
} wk_engine_view;

/* `views` is a GArray of wk_engine_view, hottest first, that is freed after the call. It is NULL if
 * there is an error. Their heat is that of all samples since the engine began. */
typedef void wk_engine_code_callback(GArray *views, const GError *error, void *data);

/* The views of a function that has been sampled. Name, file and line say which. It loads no agent
 * and stops nothing. An error says why the code is not available. */
void wk_engine_view_code(wk_engine *engine, const wk_frame *frame, wk_engine_code_callback *done,
                         void *data);

/* The views of all sampled functions that match `code_glob`, even if their processes have ended.
 * It first detaches from everything, so that they have all the time that the recording has.
 * It never fails: what is not available becomes a notice in the recording. */
void wk_engine_kept_code(wk_engine *engine, wk_engine_code_callback *done, void *data);

/* See debug.h. The engine owns it. */
struct wk_debugger *wk_engine_debugger(wk_engine *engine);

/* How to open the files that a process of the recording names, even after it has ended; NULL if
 * unknown. The engine owns the result. */
wk_file_access *wk_engine_file_access(wk_engine *engine, uint32_t process);

typedef struct {
    pid_t pid;
    char *name;    /* as in wk_process */
    char *runtime; /* likewise */
} wk_candidate;

/* The processes that could be attached to, as a GArray of wk_candidate that frees their strings.
 * It blocks for as long as it takes to look at every process, and suits any thread. */
GArray *wk_list_candidates(void);
