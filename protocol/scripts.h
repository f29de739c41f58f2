/* The files that a recording's weight and types refer to, each with the ways to read it. One path
 * may be different files in different containers. */
#pragma once

#include <sys/types.h>

#include "wick/engine.h"

typedef struct {
    uint32_t id;      /* the frames' file_id */
    const char *file; /* lives as long as the recording */
    /* wk_file_access: that of the first process to name it, in each place where it resolves. */
    GPtrArray *accesses;
    bool in_too_many_places;
    /* Types do not say whose they are. Until a sample has named the file, it may be from any of
     * the recording's first processes, so it must be readable to all of those. */
    uint32_t possible_processes;
} wk_script;

typedef struct wk_scripts wk_scripts;

/* Listens to the recording, ahead of any listener that is added later. `engine` may be NULL. */
wk_scripts *wk_scripts_new(wk_recording *recording, wk_engine *engine);
void wk_scripts_free(wk_scripts *scripts);

/* In the order of their discovery. */
uint32_t wk_scripts_count(const wk_scripts *scripts);
const wk_script *wk_scripts_at(const wk_scripts *scripts, uint32_t index);

/* NULL if there is none with this id. */
const wk_script *wk_scripts_find(const wk_scripts *scripts, uint32_t id);

/* Adds a file that a debugger has found in a process, which `access`, or NULL, is of. */
const wk_script *wk_scripts_name(wk_scripts *scripts, const char *file, wk_file_access *access);
