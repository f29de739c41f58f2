#include "gzip.h"

#include <glib.h>

enum {
    GZIP_WRAPPER = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
};

void wk_gzip_begin(z_stream *zlib, int level) {
    *zlib = (z_stream){0};
    if (deflateInit2(zlib, level, Z_DEFLATED, GZIP_WRAPPER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        g_error("out of memory");
}

void wk_gzip_write(z_stream *zlib, const void *bytes, size_t length, int flush, FILE *out) {
    zlib->next_in = bytes;
    zlib->avail_in = (uInt)length;
    do {
        Bytef block[16 * 1024];
        zlib->next_out = block;
        zlib->avail_out = sizeof block;
        deflate(zlib, flush);
        fwrite(block, 1, sizeof block - zlib->avail_out, out);
    } while (!zlib->avail_out);
    zlib->next_out = NULL;
}

void wk_gzip_end(z_stream *zlib, FILE *out) {
    wk_gzip_write(zlib, NULL, 0, Z_FINISH, out);
    deflateEnd(zlib);
}
