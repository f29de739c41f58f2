/* What an editor shows of a recording, summed from the batches of Wick.subscribe. It keeps no
 * samples, so a session of any length takes the memory of its distinct stacks.
 */
#pragma once

#include "../paths.h"
#include "wick/signature.h"

/* A recursive call counts once towards `total_ns`. */
typedef struct {
    int64_t self_ns, total_ns;
    uint32_t open_calls; /* while summing */
} lsp_time;

typedef struct {
    const wk_frame *frame; /* its file is the workspace's */
    lsp_time time;
    GHashTable *callers; /* lsp_function -> the lsp_time of its calls of this one; or NULL */
    GArray *types;       /* wk_type_row; NULL if it has none */
    uint32_t typed;      /* the function of those rows */
} lsp_function;

typedef struct {
    lsp_time time;
    const lsp_function *owner; /* the outermost that ran it */
} lsp_line;

typedef struct {
    char *recorded_name;
    GPtrArray *functions; /* lsp_function */
    GHashTable *lines;    /* number -> lsp_line */
    char *digest;         /* as in wick/digest.h; NULL if there is none */
    char *source;         /* the daemon's copy, which may be of any age; or NULL */
    bool has_asked_for_source, awaits_source;
} lsp_file;

typedef struct lsp_profile lsp_profile;

/* `paths` must outlive it. */
lsp_profile *lsp_profile_new(const editor_paths *paths, wk_clock clock, int64_t origin_unix_us);
void lsp_profile_free(lsp_profile *profile);

/* After a failure, the profile has a part of the batch and must be given no more. */
bool lsp_profile_add(lsp_profile *profile, const json_t *batch, GError **error);

/* The file at an absolute path of the workspace, with its times up to date; NULL if nothing in it
 * ran. A recorded name that is relative matches the end of the path. */
lsp_file *lsp_profile_file(lsp_profile *profile, const char *path);

/* 0 if the recording has no date. */
int64_t lsp_profile_origin_unix_us(const lsp_profile *profile);

/* A GArray of one wk_signature; NULL if the function has no types. */
GArray *lsp_profile_signature(const lsp_profile *profile, const lsp_function *function);

/* Of all threads' time, in percent. */
double lsp_profile_share(const lsp_profile *profile, int64_t ns);

/* "CPU time", "wall time" or "samples". */
const char *lsp_profile_measure(const lsp_profile *profile);

/* Such as "4.56 s" or "12 samples", for the caller to free. */
char *lsp_profile_amount(const lsp_profile *profile, int64_t ns);
