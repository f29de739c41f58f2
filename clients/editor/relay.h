/* Carries Wick's protocol between standard input and output and a daemon of its own, so that an
 * editor needs no forwarded port to reach another machine or a container. */
#pragma once

#include <uv.h>

#include "wick/error.h"

typedef struct editor_relay editor_relay;

/* `arguments` are the daemon's, as in daemon.h. */
editor_relay *editor_relay_new(uv_loop_t *loop, const char *const *arguments, GError **error);
void editor_relay_free(editor_relay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(editor_relay, editor_relay_free)

/* Whether the editor or the daemon has gone. `error` is set if it was the daemon. */
bool editor_relay_has_ended(const editor_relay *relay, GError **error);
