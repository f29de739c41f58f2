/* Opens files that a target or a profile names, without lending it Wick's own rights. */
#pragma once

#include <sys/types.h>

#include "wick/error.h"

/* Reference-counted. Any thread may use one. */
typedef struct wk_file_access wk_file_access;

/* Paths resolve inside the process's root, from its working directory, with its user and groups.
 * It keeps working after the process has ended. */
wk_file_access *wk_file_access_for_process(pid_t pid, GError **error);

/* Takes note of the process's rights as they are now, in case it has dropped some. Opening a file
 * does this too, but cannot once the process has ended. */
void wk_file_access_refresh(wk_file_access *access);

/* Whether the path is sure to lead to the same file for both, their rights aside. */
bool wk_file_access_resolves_alike(const wk_file_access *left, const wk_file_access *right,
                                   const char *path);

/* For saved profiles: only files under `directory` can be read. */
wk_file_access *wk_file_access_for_directory(const char *directory, GError **error);

wk_file_access *wk_file_access_ref(wk_file_access *access);
void wk_file_access_unref(wk_file_access *access);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_file_access, wk_file_access_unref)

/* Opens a regular file for reading, or returns -1. Never blocks on a pipe or opens a device. */
int wk_file_access_open(wk_file_access *access, const char *path, GError **error);

/* The content of a regular file of at most `limit` bytes. */
GBytes *wk_file_access_read(wk_file_access *access, const char *path, size_t limit, GError **error);

/* For the access of a process, which alone can have files made for it: a new file that it owns,
 * open for writing, or -1. */
int wk_file_access_create(wk_file_access *access, const char *path, GError **error);
void wk_file_access_remove(wk_file_access *access, const char *path);
