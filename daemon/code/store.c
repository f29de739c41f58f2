/* A view is compressed on its own, so that a recording with many opens as fast as one with none. */
#define ZLIB_CONST
#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <yajl/yajl_parse.h>
#include <zlib.h>

#include "internal.h"
#include "wick/code_store.h"

enum {
    GZIP_WRAPPER = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    MAX_BYTES = WK_MAX_CODE_MIB << 20,
    PART_BYTES = WK_MAX_ATTACHMENT_BYTES / 2,
    ID_LENGTH = 16,
};

static void pack(const char *json, size_t length, void *packed) {
    z_stream zlib = {.next_in = (const Bytef *)json, .avail_in = (uInt)length};
    if (deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WRAPPER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    zlib.avail_out = (uInt)deflateBound(&zlib, length);
    g_autofree Bytef *bytes = g_malloc(zlib.avail_out);
    zlib.next_out = bytes;
    deflate(&zlib, Z_FINISH);
    *(char **)packed = g_base64_encode(bytes, zlib.total_out);
    deflateEnd(&zlib);
}

static void copy_text(const char *json, size_t length, void *copy) {
    *(char **)copy = g_strndup(json, length);
}

static char *part_name(const char *id, int64_t part) {
    return g_strdup_printf("%s/%" PRId64, id, part);
}

bool wk_code_store(const wk_code *code, wk_recording *recording, GError **error) {
    g_autoptr(wk_json_buffer) buffer = wk_json_buffer_new();
    wk_code_write(code, &buffer->json, NULL);
    if (wk_json_buffer_size(buffer) > MAX_BYTES)
        return wk_fail(error, WK_ERROR_INVALID,
                       "the code view of %s is larger than %d MiB, which is Wick's limit",
                       code->frame.name, WK_MAX_CODE_MIB);
    g_autofree char *packed = NULL, *entry = NULL;
    wk_json_buffer_hand_over(buffer, pack, &packed);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, packed, -1);
    id[ID_LENGTH] = '\0';
    int64_t parts = 0;
    for (size_t at = 0, length = strlen(packed); at < length; at += PART_BYTES) {
        g_autofree char *name = part_name(id, parts++), *text = g_strndup(packed + at, PART_BYTES);
        wk_recording_add_attachment(recording,
                                    &(wk_attachment_row){WK_ATTACHMENT_CODE_PART, name, text});
    }
    wk_json_begin_object(&buffer->json, NULL);
    code_write_identity(code, &buffer->json);
    wk_json_int(&buffer->json, "parts", parts);
    wk_json_end_object(&buffer->json);
    wk_json_buffer_hand_over(buffer, copy_text, &entry);
    if (strlen(entry) > WK_MAX_ATTACHMENT_BYTES)
        return wk_fail(error, WK_ERROR_INVALID,
                       "a function's name is longer than 1 MiB, which is Wick's limit");
    wk_recording_add_attachment(recording, &(wk_attachment_row){WK_ATTACHMENT_CODE, id, entry});
    return true;
}

static void clear_entry(void *data) {
    wk_stored_code *view = data;
    g_free(view->id);
    g_free(view->function);
    g_free(view->file);
}

GArray *wk_list_stored_code(const wk_profile *profile) {
    GArray *views = g_array_new(false, false, sizeof(wk_stored_code));
    g_array_set_clear_func(views, clear_entry);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < profile->attachments->len; i++) {
        const wk_attachment_row *row = &g_array_index(profile->attachments, wk_attachment_row, i);
        if (!g_str_equal(row->kind, WK_ATTACHMENT_CODE) ||
            !g_hash_table_add(seen, (void *)row->name))
            continue;
        /* A damaged entry is left with no parts, which loading it reports. */
        json_auto_t *entry = json_loads(row->text, 0, NULL);
        const char *function = "", *file = "";
        json_int_t line = 0, parts = 0;
        json_unpack(entry, "{ss ss sI sI}", "function", &function, "file", &file, "line", &line,
                    "parts", &parts);
        wk_stored_code view = {g_strdup(row->name), g_strdup(function), g_strdup(file), line,
                               parts};
        g_array_append_val(views, view);
    }
    return views;
}

/* Ends at the first part that is missing, or once it is longer than any whole view. */
static GString *join_parts(const wk_profile *profile, const wk_stored_code *view) {
    GString *packed = g_string_new(NULL);
    int64_t part = 0;
    g_autofree char *wanted = part_name(view->id, part);
    for (guint i = 0; i < profile->attachments->len && packed->len <= MAX_BYTES; i++) {
        const wk_attachment_row *row = &g_array_index(profile->attachments, wk_attachment_row, i);
        if (part < view->parts && g_str_equal(row->kind, WK_ATTACHMENT_CODE_PART) &&
            g_str_equal(row->name, wanted)) {
            g_string_append(packed, row->text);
            g_free(wanted);
            wanted = part_name(view->id, ++part);
        }
    }
    return packed;
}

static bool unpack(const char *packed, GString *json) {
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(packed, &length);
    z_stream zlib = {.next_in = bytes, .avail_in = (uInt)length};
    int status = inflateInit2(&zlib, GZIP_WRAPPER);
    while (status == Z_OK && json->len <= MAX_BYTES) {
        char block[16 * 1024];
        zlib.next_out = (Bytef *)block;
        zlib.avail_out = sizeof block;
        status = inflate(&zlib, Z_NO_FLUSH);
        g_string_append_len(json, block, (gssize)(sizeof block - zlib.avail_out));
    }
    inflateEnd(&zlib);
    return status == Z_STREAM_END;
}

/* The text goes into other documents as it is, so it must be one object and nothing more. */
static bool is_view(const GString *json) {
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    bool is_json = yajl_parse(parser, (const unsigned char *)json->str, json->len) == 0 &&
                   yajl_complete_parse(parser) == 0;
    yajl_free(parser);
    return is_json && g_utf8_validate_len(json->str, json->len, NULL) &&
           !strpbrk(json->str, "\v\f") && g_str_has_prefix(json->str, "{\"") &&
           g_str_has_suffix(json->str, "}");
}

char *wk_load_stored_code(const wk_profile *profile, const wk_stored_code *view, GError **error) {
    g_autoptr(GString) packed = join_parts(profile, view), json = g_string_new(NULL);
    if (unpack(packed->str, json) && is_view(json))
        return g_string_free(g_steal_pointer(&json), false);
    wk_fail(error, WK_ERROR_INVALID, "a code view is damaged; copy or record the file again");
    return NULL;
}
