/* Debug files from the servers in DEBUGINFOD_URLS. Any thread may call these. */
#pragma once

#include "module.h"

typedef struct nt_downloads nt_downloads;

/* NULL if no server is named. */
nt_downloads *nt_downloads_new(void);

/* Cancels what is under way, without waiting for it. */
void nt_downloads_free(nt_downloads *downloads);

/* A descriptor, or -1 if there is no such file or it has not come in a few seconds. It then goes on
 * downloading into debuginfod's cache, for the next time. */
int nt_download(nt_downloads *downloads, const nt_build_id *id);

/* Nobody waits past this time of g_get_monotonic_time, until it is set to INT64_MAX again. */
void nt_downloads_set_deadline(nt_downloads *downloads, int64_t deadline_us);
