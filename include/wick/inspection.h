/* What a dump asks of a runtime besides stacks. It is read from outside, as they are. Values are a
 * program's private data, so no recording has a place for them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    char *name;
    char *value; /* in the language's notation: one line of printable UTF-8, of bounded length */
    bool is_argument;
} wk_variable;

typedef struct {
    uint32_t frame;    /* in the session's stack table */
    GArray *variables; /* wk_variable, arguments first; it frees their strings. NULL if not read */
} wk_call_locals;

/* `calls` is as read_locals returns it, and is good only during the call. */
typedef void wk_task_locals_listener(const char *name, uint32_t stack, const GArray *calls,
                                     void *data);

/* Threads go by their inner ids. */
typedef struct wk_inspection_operations {
    /* Appends the pid_t of each thread that holds a GIL now. */
    void (*find_gil_holders)(void *session, GArray *inner_tids);

    /* Reads a thread's stack anew, and returns a GArray of wk_call_locals, outermost first, that
     * frees their variables. NULL if it has no stack. */
    GArray *(*read_locals)(void *session, pid_t inner_tid, bool at_rest);

    /* The same for every task that waits. */
    void (*read_task_locals)(void *session, wk_task_locals_listener *listener, void *data);
} wk_inspection_operations;
