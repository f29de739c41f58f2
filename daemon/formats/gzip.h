/* Writes gzip to a stdio stream, which zlib's own gzwrite cannot. */
#pragma once

#include <stdio.h>
#define ZLIB_CONST
#include <zlib.h>

void wk_gzip_begin(z_stream *zlib, int level);

/* `flush` is as for deflate. A failure to write is left in `out`. */
void wk_gzip_write(z_stream *zlib, const void *bytes, size_t length, int flush, FILE *out);

void wk_gzip_end(z_stream *zlib, FILE *out);
