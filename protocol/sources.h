/* Reads scripts, so that all methods mean the same text. */
#pragma once

#include "service.h"

/* All that the work queue needs to read a script. */
typedef struct {
    wk_script script;
    GPtrArray *accesses; /* wk_file_access; each must give the same text */
    bool is_saved;
} wk_source;

/* An empty GArray of wk_source. */
GArray *wk_sources_new(void);

/* On the loop. */
void wk_sources_add(GArray *sources, const wk_service *service, const wk_script *script);

/* The same with no server. It reads only `recording`, `engine` and `source_root`. */
void wk_sources_add_from(GArray *sources, const wk_server_options *options,
                         const wk_script *script);

/* On the work queue. The caller frees the text. */
char *wk_source_read(const wk_source *source, GError **error);
