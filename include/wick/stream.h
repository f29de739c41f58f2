/* A recording as a versioned stream of JSON batches; docs/file-format.md defines it. */
#pragma once

#include <stdio.h>

#include "wick/error.h"
#include "wick/recording.h"

enum {
    WK_STREAM_VERSION = 1
};

/* Writes the header object, with no newline. Write errors stay in `out` for the caller. */
void wk_stream_write_header(int64_t origin_unix_us, FILE *out);

/* Remembers which frames and stacks one reader has. Any thread may use it, one at a time. */
typedef struct wk_stream_encoder wk_stream_encoder;

wk_stream_encoder *wk_stream_encoder_new(void);
void wk_stream_encoder_free(wk_stream_encoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_stream_encoder, wk_stream_encoder_free)

/* Receives one JSON batch object, which holds no newline. */
typedef void wk_json_consumer(const char *json, size_t length, void *data);

/* Encodes a batch as one or more JSON batches of bounded size. An encoder takes batches of one
 * recording only: first a snapshot or the recording's first batch, then each one that follows. */
void wk_stream_encode(wk_stream_encoder *encoder, const wk_batch *batch, wk_json_consumer *consume,
                      void *data);
