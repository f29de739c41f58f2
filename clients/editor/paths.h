/* Maps paths between the editor's workspace and the place where a job ran, such as a container. */
#pragma once

#include <jansson.h>

#include "wick/error.h"

typedef struct editor_paths editor_paths;

/* Reads this member of the editor's settings, which may be absent, as may `settings`:
 *
 *     "pathMappings": [{"localRoot": "/home/me/shop", "remoteRoot": "/app"}]
 *
 * A relative localRoot starts at `workspace`, or at the current directory if that is NULL. */
editor_paths *editor_paths_new(const json_t *settings, const char *workspace, GError **error);
void editor_paths_free(editor_paths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(editor_paths, editor_paths_free)

/* The longest root that holds the path applies, and a path under none stays as it is. An absolute
 * path loses its `.` and `..` first. The caller frees the result. */
char *editor_local_path(const editor_paths *paths, const char *remote);
char *editor_remote_path(const editor_paths *paths, const char *local);
