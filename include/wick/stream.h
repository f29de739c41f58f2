/* A recording as a versioned stream of JSON batches; docs/file-format.md defines it. */
#pragma once

#include <stdio.h>

#include "wick/error.h"
#include "wick/json_writer.h"
#include "wick/recording.h"

enum {
    WK_STREAM_VERSION = 1
};

/* Writes the header object, with no newline. Write errors stay in `out` for the caller. */
void wk_stream_write_header(int64_t origin_unix_us, FILE *out);

/* Each writes one row as an element of an array, in the form that batches have. */
void wk_stream_write_process(wk_json *json, const wk_process *process);
void wk_stream_write_thread(wk_json *json, const wk_thread *thread);

/* Remembers which frames, stacks and functions a reader has. One thread uses it at a time. */
typedef struct wk_stream_encoder wk_stream_encoder;

/* A stream that has no end tells of a recording that was cut off in a notice. A file does so by
 * having no last batch. */
wk_stream_encoder *wk_stream_encoder_new(void);
wk_stream_encoder *wk_stream_file_encoder_new(void);
void wk_stream_encoder_free(wk_stream_encoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_stream_encoder, wk_stream_encoder_free)

/* Encodes a batch as one or more JSON batches of bounded size. An encoder takes batches of one
 * recording only: first a snapshot or the recording's first batch, then each one that follows. */
void wk_stream_encode(wk_stream_encoder *encoder, const wk_batch *batch, wk_json_consumer *consume,
                      void *data);

/* Encodes the batch that marks a file complete, unless its recording was cut off. */
void wk_stream_encode_end(wk_stream_encoder *encoder, wk_json_consumer *consume, void *data);

/* Builds a profile from untrusted JSON documents: the header, and then each batch. */
typedef struct wk_stream_decoder wk_stream_decoder;

wk_stream_decoder *wk_stream_decoder_new(void);
void wk_stream_decoder_free(wk_stream_decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_stream_decoder, wk_stream_decoder_free)

/* The latest time, and the largest sum of one kind of weight, that a decoded profile has. It is 126
 * years in nanoseconds, and two such numbers add up with room to spare. */
#define WK_STREAM_MAX_VALUE INT64_C(4000000000000000000)

typedef enum {
    WK_DECODED,
    WK_DECODE_UNFINISHED, /* the text stops in the middle of a document; nothing was taken */
    WK_DECODE_FAILED,     /* the decoder is good only for freeing */
} wk_decode_result;

/* Sets `error` unless the result is WK_DECODED. The message names the member and the cause, and
 * the caller adds the file and the position. A newer version is WK_ERROR_UNSUPPORTED. */
wk_decode_result wk_stream_decode(wk_stream_decoder *decoder, const char *json, size_t length,
                                  GError **error);

/* What was decoded, marked cut off if the last batch has not come. NULL if there was no header. */
wk_profile *wk_stream_decoder_profile(wk_stream_decoder *decoder);
