/* .wick: the recording's stream, a line for each document, in gzip. */
#include "formats.h"
#include "gzip.h"
#include "wick/stream.h"

enum {
    COMPRESSION_LEVEL = 4, /* favours speed, as this runs while the target is recorded */
};

struct wk_wick_writer {
    FILE *out;
    z_stream zlib;
    int strategy;
    wk_stream_encoder *encoder;
};

static void compress_bytes(wk_wick_writer *writer, const char *bytes, size_t length, int flush) {
    wk_gzip_write(&writer->zlib, bytes, length, flush, writer->out);
    if (flush != Z_NO_FLUSH)
        fflush(writer->out);
}

/* Hours of idle threads compress so well that a reader would refuse the file. Near that limit,
 * lines get Huffman coding alone, which shrinks them 8 times at most. */
static void stay_readable(wk_wick_writer *writer) {
    z_stream *zlib = &writer->zlib;
    uLong readable_bytes = WK_EXPANSION_ALLOWANCE + WK_MAX_EXPANSION * zlib->total_out;
    int strategy = zlib->total_in > readable_bytes / 2 ? Z_HUFFMAN_ONLY : Z_DEFAULT_STRATEGY;
    if (strategy == writer->strategy)
        return;
    /* With nothing pending, the change writes nothing, but zlib still wants room to write. */
    compress_bytes(writer, NULL, 0, Z_SYNC_FLUSH);
    Bytef block[64];
    zlib->next_out = block;
    zlib->avail_out = sizeof block;
    if (deflateParams(zlib, COMPRESSION_LEVEL, strategy) == Z_OK)
        writer->strategy = strategy;
    fwrite(block, 1, sizeof block - zlib->avail_out, writer->out);
    zlib->next_out = NULL;
}

static void write_line(const char *json, size_t length, void *writer) {
    stay_readable(writer);
    compress_bytes(writer, json, length, Z_NO_FLUSH);
    compress_bytes(writer, "\n", 1, Z_NO_FLUSH);
}

wk_wick_writer *wk_wick_writer_new(int64_t origin_unix_us, FILE *out) {
    wk_wick_writer *writer = g_new0(wk_wick_writer, 1);
    writer->out = out;
    writer->strategy = Z_DEFAULT_STRATEGY;
    writer->encoder = wk_stream_file_encoder_new();
    wk_gzip_begin(&writer->zlib, COMPRESSION_LEVEL);
    g_autoptr(wk_json_buffer) header = wk_json_buffer_new();
    wk_stream_write_header(origin_unix_us, header->json.out);
    wk_json_buffer_hand_over(header, write_line, writer);
    compress_bytes(writer, NULL, 0, Z_SYNC_FLUSH);
    return writer;
}

void wk_wick_writer_append(wk_wick_writer *writer, const wk_batch *batch) {
    wk_stream_encode(writer->encoder, batch, write_line, writer);
    compress_bytes(writer, NULL, 0, Z_SYNC_FLUSH);
}

void wk_wick_writer_finish(wk_wick_writer *writer) {
    wk_stream_encode_end(writer->encoder, write_line, writer);
    wk_gzip_end(&writer->zlib, writer->out);
    fflush(writer->out);
    wk_stream_encoder_free(writer->encoder);
    g_free(writer);
}

static void write_wick(const wk_profile *profile, const wk_write_options *options G_GNUC_UNUSED,
                       FILE *out) {
    wk_wick_writer *writer = wk_wick_writer_new(profile->origin_unix_us, out);
    wk_wick_writer_append(writer, profile);
    wk_wick_writer_finish(writer);
}

const wk_format wk_wick_format = {
    .name = "wick",
    .extension = ".wick",
    .description = "the whole recording, compressed; Wick reads it back",
    .write = write_wick,
};

static bool is_wick(wk_bytes head) {
    return wk_bytes_match(head, "\\A\\{[^\\n]*\"format\"\\s*:\\s*\"wick\"", NULL);
}

/* A line that stops short is where the file was cut off, unless another line follows it. */
static bool decode_lines(wk_input *input, wk_stream_decoder *decoder, GError **error) {
    g_autoptr(GError) fault = NULL;
    size_t line_number = 0;
    for (wk_decode_result result = WK_DECODED; result != WK_DECODE_FAILED;) {
        wk_bytes line;
        if (!wk_input_line(input, &line, error))
            return false;
        if (!line.length)
            return true;
        if (result == WK_DECODE_UNFINISHED)
            break;
        line_number = wk_input_line_number(input);
        result = wk_stream_decode(decoder, line.data, line.length, &fault);
    }
    if (fault->code == WK_ERROR_UNSUPPORTED)
        return wk_fail(error, WK_ERROR_UNSUPPORTED, "%s", fault->message);
    return wk_fail(error, WK_ERROR_INVALID,
                   "line %zu of the recording is damaged: %s; copy or record it again", line_number,
                   fault->message);
}

static wk_profile *read_wick(wk_input *input, GError **error) {
    g_autoptr(wk_stream_decoder) decoder = wk_stream_decoder_new();
    if (!decode_lines(input, decoder, error))
        return NULL;
    wk_profile *profile = wk_stream_decoder_profile(decoder);
    if (!profile)
        wk_fail(error, WK_ERROR_INVALID,
                "it is cut off before any of the recording; copy or record it again");
    return profile;
}

const wk_reader wk_wick_reader = {".wick files", is_wick, read_wick};
