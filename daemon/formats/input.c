#include "input.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum {
    BLOCK_BYTES = 64 * 1024,
    MAX_LINE_BYTES = 8 << 20,
    GZIP_ONLY = MAX_WBITS + 16,
};

struct wk_input {
    wk_source *source;
    void *data;
    const wk_input *outer, *outermost;
    const char *path;
    bool started, compressed, ended, in_gzip_member, line_is_open;
    uint64_t source_bytes, content_bytes;
    z_stream zlib; /* its input is `block`, also when that is not compressed */
    char block[BLOCK_BYTES];
    GString *content;
    size_t position; /* in `content` */
    size_t line_number;
};

wk_input *wk_input_new(wk_source *source, void *data, wk_input *outer) {
    wk_input *input = g_new0(wk_input, 1);
    input->source = source;
    input->data = data;
    input->outer = outer;
    input->outermost = outer ? outer->outermost : input;
    input->content = g_string_new("");
    if (inflateInit2(&input->zlib, GZIP_ONLY) != Z_OK)
        g_error("out of memory");
    return input;
}

void wk_input_free(wk_input *input) {
    inflateEnd(&input->zlib);
    g_string_free(input->content, true);
    g_free(input);
}

/* A block is short only at the end, so the first has the whole of any signature. */
static bool read_block(wk_input *input, GError **error) {
    size_t length = 0;
    gssize count = 1;
    while (count && length < BLOCK_BYTES / 2) {
        count = input->source(input->data, input->block + length, BLOCK_BYTES - length, error);
        if (count < 0)
            return false;
        length += (size_t)count;
    }
    if (!input->started)
        input->compressed = length >= 2 && !memcmp(input->block, "\x1f\x8b", 2);
    input->started = true;
    input->source_bytes += length;
    input->zlib.next_in = (Bytef *)input->block;
    input->zlib.avail_in = (uInt)length;
    return true;
}

static bool inflate_some(wk_input *input, GError **error) {
    z_stream *zlib = &input->zlib;
    size_t before = input->content->len;
    g_string_set_size(input->content, before + BLOCK_BYTES);
    zlib->next_out = (Bytef *)input->content->str + before;
    zlib->avail_out = BLOCK_BYTES;
    int status = inflate(zlib, Z_NO_FLUSH);
    g_string_truncate(input->content, input->content->len - zlib->avail_out);
    input->content_bytes += input->content->len - before;
    if (status == Z_STREAM_END)
        status = inflateReset(zlib);
    input->in_gzip_member = zlib->total_in > 0;
    if (status != Z_OK && status != Z_BUF_ERROR)
        return wk_fail(error, WK_ERROR_INVALID,
                       "its gzip data is damaged by byte %" PRIu64 " (%s); copy or record it again",
                       input->source_bytes - zlib->avail_in, zlib->msg ? zlib->msg : "bad data");
    if (input->content_bytes >
        WK_EXPANSION_ALLOWANCE + WK_MAX_EXPANSION * input->outermost->source_bytes)
        return wk_fail(error, WK_ERROR_INVALID,
                       "it expands to over %d times its size; if you trust it, gunzip it first",
                       WK_MAX_EXPANSION);
    return true;
}

static bool fill(wk_input *input, GError **error) {
    if (input->position)
        g_string_erase(input->content, 0, (gssize)input->position);
    input->position = 0;
    if (!input->zlib.avail_in && !read_block(input, error))
        return false;
    bool source_ended = !input->zlib.avail_in;
    size_t before = input->content->len;
    if (!input->compressed) {
        g_string_append_len(input->content, input->block, input->zlib.avail_in);
        input->zlib.avail_in = 0;
    } else if (!inflate_some(input, error)) {
        return false;
    }
    input->ended = source_ended && input->content->len == before;
    return true;
}

bool wk_input_peek(wk_input *input, size_t wanted, wk_bytes *bytes, GError **error) {
    while (input->content->len - input->position < wanted && !input->ended)
        if (!fill(input, error))
            return false;
    *bytes =
        (wk_bytes){input->content->str + input->position, input->content->len - input->position};
    return true;
}

bool wk_input_peek_all(wk_input *input, size_t limit, const char *what, wk_bytes *bytes,
                       GError **error) {
    if (!wk_input_peek(input, limit + 1, bytes, error))
        return false;
    return bytes->length <= limit ||
           wk_fail(error, WK_ERROR_INVALID,
                   "it is larger than %zu MiB, which is Wick's limit for %s", limit >> 20, what);
}

bool wk_input_cut_off(const wk_input *input) {
    for (; input; input = input->outer)
        if (input->ended && input->in_gzip_member)
            return true;
    return false;
}

void wk_input_set_path(wk_input *input, const char *path) {
    input->path = path;
}

const char *wk_input_path(const wk_input *input) {
    return input->compressed ? NULL : input->path;
}

void wk_input_skip(wk_input *input, size_t length) {
    input->position += length;
}

static bool take_any_line(wk_input *input, wk_bytes *line, GError **error) {
    input->line_number++;
    for (size_t searched = 0;; searched = line->length) {
        if (!wk_input_peek(input, searched + 1, line, error))
            return false;
        const char *newline = memchr(line->data + searched, '\n', line->length - searched);
        if (newline)
            line->length = (size_t)(newline - line->data) + 1;
        if (line->length > MAX_LINE_BYTES)
            return wk_fail(error, WK_ERROR_INVALID,
                           "line %zu is longer than %d MiB; copy or record it again",
                           input->line_number, MAX_LINE_BYTES >> 20);
        if (newline || line->length == searched) {
            input->line_is_open = !newline;
            wk_input_skip(input, line->length);
            return true;
        }
    }
}

bool wk_input_line(wk_input *input, wk_bytes *line, GError **error) {
    do {
        if (!take_any_line(input, line, error))
            return false;
        if (!line->length)
            return true;
        while (line->length && g_ascii_isspace(line->data[line->length - 1]))
            line->length--;
    } while (!line->length);
    return true;
}

bool wk_input_line_is_open(const wk_input *input) {
    return input->line_is_open;
}

size_t wk_input_line_number(const wk_input *input) {
    return input->line_number;
}

bool wk_bytes_match(wk_bytes bytes, const char *pattern, size_t *end) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int match_end = 0;
    if (!g_regex_match_full(regex, bytes.data, (gssize)bytes.length, 0, 0, &match, NULL) ||
        !g_match_info_fetch_pos(match, 0, NULL, &match_end))
        return false;
    if (end)
        *end = (size_t)match_end;
    return true;
}
