/* A profile that a client sends to be read, so that the canvas client needs no readers of its own.
 * It never touches the disk or the daemon's recording. */
#pragma once

#include "call.h"

/* Starts as zeros, in a domain's state. */
typedef struct {
    GByteArray *bytes; /* NULL unless one is under way */
    size_t size;       /* that was announced */
} wk_upload;

/* These answer Wick.uploadFile and Wick.readUpload. A failure discards the upload. */
void wk_upload_add(wk_upload *upload, wk_call *call);
void wk_upload_read(wk_upload *upload, wk_call *call);

void wk_upload_clear(wk_upload *upload);
