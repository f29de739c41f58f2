/* The table of input formats, and reading files through it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats.h"
#include "wick/cleanup.h"

/* In the order in which they are tried: the loosest format comes last. */
static const struct {
    const wk_reader *reader;
    bool is_text;
} READERS[] = {
    {&wk_wick_reader, true},    {&wk_html_reader, true}, {&wk_pprof_reader, false},
    {&wk_ascend_reader, false}, {&wk_json_reader, true}, {&wk_perf_reader, true},
    {&wk_folded_reader, true},
};

/* What people may well bring, and what to do about it. */
static const struct {
    const char *pattern, *advice;
} NEAR_MISSES[] = {
    {"\\APERFILE2", "it is perf's binary data; read the output of `perf script -i FILE`"},
    {"\\AFLR\\x00", "it is a Java Flight Recorder file; convert it to folded stacks or pprof"},
    {"\\A(PK\\x03\\x04|\\x28\\xb5\\x2f\\xfd|\\xfd7zXZ|BZh\\d1AY)|(?s)\\A.{257}ustar( {2})?\\x00",
     "it is a zip, tar, zstd, xz or bzip2 file; unpack it first, as Wick undoes only gzip"},
    {"\\A(\\xff\\xfe\\x00\\x00|\\x00\\x00\\xfe\\xff)", "it is UTF-32; save it as UTF-8"},
    {"\\A\\x00?([\\t-~]\\x00){4}", "it is UTF-16 without a byte order mark; save it as UTF-8"},
};

static bool starts_with(wk_bytes bytes, const char *start) {
    return bytes.length >= strlen(start) && !memcmp(bytes.data, start, strlen(start));
}

void wk_refuse_content(bool is_empty, GError **error) {
    g_autoptr(GString) readable = g_string_new(READERS[0].reader->description);
    for (size_t i = 1; i < G_N_ELEMENTS(READERS); i++)
        g_string_append_printf(readable, "%s%s",
                               i == 1   ? " and "
                               : i == 2 ? ", and also "
                                        : ", ",
                               READERS[i].reader->description);
    wk_fail(error, WK_ERROR_INVALID, "%s; Wick reads %s",
            is_empty ? "it is empty" : "its content is not a profile that Wick knows",
            readable->str);
}

static wk_profile *read_format(wk_input *input, GError **error) {
    static const char byte_order_mark[] = "\ufeff";
    wk_bytes head;
    if (!wk_input_peek(input, WK_HEAD_BYTES, &head, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(NEAR_MISSES); i++) {
        if (wk_bytes_match(head, NEAR_MISSES[i].pattern, NULL)) {
            wk_fail(error, WK_ERROR_UNSUPPORTED, "%s", NEAR_MISSES[i].advice);
            return NULL;
        }
    }
    size_t start = starts_with(head, byte_order_mark) ? strlen(byte_order_mark) : 0;
    wk_input_skip(input, start);
    while (start < head.length && g_ascii_isspace(head.data[start]))
        start++;
    wk_bytes text = {head.data + start, head.length - start};
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++)
        if (READERS[i].reader->recognise(READERS[i].is_text ? text : head))
            return READERS[i].reader->read(input, error);
    wk_refuse_content(!text.length, error);
    return NULL;
}

typedef struct {
    wk_input *input;
    bool is_big_endian;
    uint64_t position;
} utf16_source;

/* Not by iconv, whose modules the portable program cannot load. */
static gssize read_utf16(void *data, char *buffer, size_t size, GError **error) {
    utf16_source *source = data;
    wk_bytes rest;
    if (!wk_input_peek(source->input, 8, &rest, error))
        return -1;
    size_t count = MIN(rest.length / 2, size / 3); /* a unit gives three bytes at most */
    if (!count)
        return 0;
    g_autofree gunichar2 *units = g_memdup2(rest.data, count * 2);
    for (size_t i = 0; i < count; i++)
        units[i] = source->is_big_endian ? GUINT16_FROM_BE(units[i]) : GUINT16_FROM_LE(units[i]);
    glong used = 0, length = 0;
    g_autofree char *text = g_utf16_to_utf8(units, (glong)count, &used, &length, NULL);
    source->position += used * 2;
    wk_input_skip(source->input, used * 2);
    if (!text || !units[0]) {
        wk_fail(error, WK_ERROR_INVALID,
                "its UTF-16 is damaged at byte %" G_GUINT64_FORMAT "; save it as UTF-8",
                source->position);
        return -1;
    }
    memcpy(buffer, text, length);
    return length;
}

static wk_profile *read_unpacked(wk_input *input, GError **error) {
    wk_bytes head;
    if (!wk_input_peek(input, 4, &head, error))
        return NULL;
    if (!wk_bytes_match(head, "\\A(\\xfe\\xff|\\xff\\xfe(?!\\x00\\x00))", NULL))
        return read_format(input, error);
    utf16_source source = {input, head.data[0] == '\xfe', .position = 2};
    wk_input_skip(input, source.position);
    g_autoptr(wk_input) text = wk_input_new(read_utf16, &source, input);
    return read_format(text, error);
}

static gssize read_input(void *input, char *buffer, size_t size, GError **error) {
    wk_bytes rest;
    if (!wk_input_peek(input, 1, &rest, error))
        return -1;
    size_t count = MIN(size, rest.length);
    memcpy(buffer, rest.data, count);
    wk_input_skip(input, count);
    return (gssize)count;
}

/* A .wick or pprof file is gzip already, and people gzip it all the same. */
static wk_profile *read_content(wk_source *source, void *data, const char *path, GError **error) {
    g_autoptr(wk_input) input = wk_input_new(source, data, NULL);
    wk_input_set_path(input, path);
    wk_bytes head;
    if (!wk_input_peek(input, 2, &head, error))
        return NULL;
    g_autoptr(wk_input) inner =
        starts_with(head, "\x1f\x8b") ? wk_input_new(read_input, input, input) : NULL;
    return read_unpacked(inner ? inner : input, error);
}

gssize wk_read_descriptor(void *descriptor, char *buffer, size_t size, GError **error) {
    gssize count = TEMP_FAILURE_RETRY(read(*(int *)descriptor, buffer, size));
    if (count < 0)
        wk_fail(error, WK_ERROR_FAILED, "%s", g_strerror(errno));
    return count;
}

wk_profile *wk_profile_read(const char *path, GError **error) {
    bool is_stdin = g_str_equal(path, "-");
    g_autofree char *name = wk_on_one_line(is_stdin ? "standard input" : path);
    wk_autoclose int file = is_stdin ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (!is_stdin && file < 0) {
        wk_fail_errno(error, errno, "cannot read %s", name);
        return NULL;
    }
    struct stat status;
    bool is_regular = !is_stdin && !fstat(file, &status) && S_ISREG(status.st_mode);
    g_autofree char *real_path = is_regular ? realpath(path, NULL) : NULL;
    int descriptor = is_stdin ? STDIN_FILENO : file;
    wk_profile *profile = read_content(wk_read_descriptor, &descriptor, real_path, error);
    if (!profile)
        g_prefix_error(error, "cannot read %s: ", name);
    return profile;
}

static gssize read_memory(void *data, char *buffer, size_t size, GError **error G_GNUC_UNUSED) {
    wk_bytes *rest = data;
    size_t count = MIN(size, rest->length);
    if (count) {
        memcpy(buffer, rest->data, count);
        *rest = (wk_bytes){rest->data + count, rest->length - count};
    }
    return (gssize)count;
}

wk_profile *wk_profile_read_bytes(const char *name, const void *bytes, size_t length,
                                  GError **error) {
    g_autofree char *shown = wk_on_one_line(name);
    wk_profile *profile = read_content(read_memory, &(wk_bytes){bytes, length}, NULL, error);
    if (!profile)
        g_prefix_error(error, "cannot read %s: ", shown);
    return profile;
}
