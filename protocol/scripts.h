/* The files that a recording's weight refers to, each with the process that named it first, whose
 * root and rights apply when it is read. */
#pragma once

#include <sys/types.h>

#include "wick/engine.h"

typedef struct {
    uint32_t id;      /* the frames' file_id */
    const char *file; /* lives as long as the recording */
    pid_t pid;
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
