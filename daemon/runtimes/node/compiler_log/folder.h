/* The folder that a job's V8 writes to. The job can change what is in it, so nothing there is
 * followed or trusted. */
#pragma once

#include "wick/error.h"

typedef struct node_folder node_folder;

node_folder *node_folder_new(GError **error);

/* Removes it. */
void node_folder_free(node_folder *folder);

/* Where V8 is to write. */
const char *node_folder_path(const node_folder *folder);

/* From now on V8 finds nowhere to write, which it passes over. What it wrote stays. */
void node_folder_close(node_folder *folder);

/* The names of its files, for the caller to release. `bytes`, if not NULL, gets their size. */
GPtrArray *node_folder_list(const node_folder *folder, int64_t *bytes);

/* The bytes that are free on its disk. */
int64_t node_folder_room(const node_folder *folder);

/* Opens a regular file, or returns -1. */
int node_folder_open(const node_folder *folder, const char *name);
