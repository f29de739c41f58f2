/* For a runtime whose stacks cannot be read at a tick: an agent takes them, and delivers them in
 * batches. The engine still measures each thread's states and CPU time, holds those back, and joins
 * the two by time.
 *
 * A link is the way to one agent. It outlives the session that opened it. The sampling thread makes
 * every call on it, and none may block. */
#pragma once

#include "wick/runtime.h"

typedef enum {
    WK_DELIVERED_BUSY,
    WK_DELIVERED_IDLE,      /* the thread was waiting for events */
    WK_DELIVERED_TRUNCATED, /* busy, and the stack's outer end is a "(truncated)" marker */
} wk_delivered_kind;

typedef struct {
    int64_t time_ns;
    uint32_t stack;
    wk_delivered_kind kind;
} wk_delivered_sample;

/* Threads go by their inner ids. Each is named before its samples come, in time order. */
typedef struct {
    wk_stack_table *table;
    void (*on_thread)(pid_t inner_tid, const char *name, void *data);
    void (*on_samples)(pid_t inner_tid, const wk_delivered_sample *samples, size_t count,
                       void *data);
    void (*on_thread_end)(pid_t inner_tid, void *data);
    void *data;
} wk_delivery_sink;

typedef enum {
    WK_LINK_STARTING,
    WK_LINK_HELD_UP, /* it cannot start for now, and goes on trying */
    WK_LINK_LIVE,
    WK_LINK_REFUSED,
    WK_LINK_ENDED, /* all that the agent sent has been received */
} wk_link_state;

typedef struct wk_delivery_operations {
    /* Begins to reach an agent, or refuses the terms. */
    void *(*open)(void *session, const wk_terms *terms, GError **error);

    /* Passes on what has come. While the link is held up or refused, `reason` says why. */
    wk_link_state (*receive)(void *link, const wk_delivery_sink *sink, GError **reason);

    /* Whether a thread is there only for the agent's sake. `name` is the kernel's, and its id. */
    bool (*is_helper)(void *link, pid_t inner_tid, const char *name);

    /* These ask for the samples so far. After the second, the agent leaves. */
    void (*flush)(void *link);
    void (*end)(void *link);

    void (*free)(void *link);
} wk_delivery_operations;
