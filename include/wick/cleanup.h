/* Scope-exit cleanup for what GLib's g_autoptr and g_autofree do not cover. */
#pragma once

#include <dirent.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

/* Closes the descriptor unless it is negative, and sets it to -1. */
static inline void wk_close(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* `wk_autoclose int file = open(...)`; hand it on with g_steal_fd. */
#define wk_autoclose __attribute__((cleanup(wk_close)))

/* For streams that are only read: a written one needs its fclose checked. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)
