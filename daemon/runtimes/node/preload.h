/* The file that NODE_OPTIONS names in a launched job.
 *
 * `--require` is the only option that runs code and changes nothing else: `--import` would load the
 * job's script as a module, and older releases refuse it. But a Node that cannot read the file does
 * not start. So it is public, holds no secret and is never removed, and a Node that is barred from
 * it anyway has the option taken away while it starts. */
#pragma once

#include "process.h"

/* Returns the path, for the caller to free, or NULL. */
char *node_write_preload(const char *text);

/* Whether these would put Node under its permission model. `options` may be NULL. */
bool node_restricts_itself(const char *options, char *const *arguments);

/* For a Node whose NODE_OPTIONS, `options`, name the file. Fails with the reason if it cannot load
 * the agent from there, after seeing to it that it does not try. */
bool node_check_preload(const node_process *node, const char *path, const char *options,
                        GError **error);
