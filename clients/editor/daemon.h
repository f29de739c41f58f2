/* A daemon of the bridge's own: this program again, as a child, on a free port of loopback. It gets
 * SIGTERM when the bridge ends, however that happens. The main thread must own it.
 */
#pragma once

#include <uv.h>

#include "wick/error.h"

typedef struct {
    const char *const *arguments; /* such as {"attach", "1234", NULL}; the port is added */
    const char *directory;        /* NULL for the bridge's */
    char **environment;           /* likewise */

    /* `url` has the control token. */
    void (*on_ready)(const char *url, const char *client_url, void *data);
    /* What the daemon or a job of its writes to descriptor 1 or 2, but for those URLs. It comes in
     * any pieces, and need not be UTF-8. If NULL, it goes to the bridge's standard error. */
    void (*on_output)(int descriptor, const char *bytes, size_t length, void *data);
    /* `status` is as a shell gives it. If it was never ready, `failure` is one line that says why;
     * otherwise NULL. Nothing follows. */
    void (*on_exit)(int status, const char *failure, void *data);
    void *data;
} editor_daemon_options;

typedef struct editor_daemon editor_daemon;

editor_daemon *editor_daemon_start(uv_loop_t *loop, const editor_daemon_options *options,
                                   GError **error);

/* Does nothing once it has ended. `wick run` passes a signal on to its job. */
void editor_daemon_signal(editor_daemon *daemon, int number);

/* Sends SIGTERM, from anywhere; no handler runs after it. The loop stays alive until the daemon has
 * ended, and kills one that takes over 10 s. */
void editor_daemon_free(editor_daemon *daemon);
