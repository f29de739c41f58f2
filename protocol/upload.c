#include "upload.h"

#include "results.h"

enum {
    MAX_FILE_MIB = 256,
    MAX_FILE_BYTES = MAX_FILE_MIB << 20,
    MAX_HELD_BYTES = 2 * MAX_FILE_BYTES,
};

/* Announced by the uploads of all connections. Only the loop touches it. */
static size_t held_bytes;

void wk_upload_clear(wk_upload *upload) {
    held_bytes -= upload->size;
    g_clear_pointer(&upload->bytes, g_byte_array_unref);
    upload->size = 0;
}

static void begin(wk_upload *upload, wk_call *call, int64_t size) {
    wk_upload_clear(upload);
    if (size < 0 || size > MAX_FILE_BYTES) {
        wk_call_fail(call, WK_RPC_INVALID_PARAMS,
                     "a file that is sent to Wick may have up to %d MiB; open a larger one with "
                     "`wick view FILE`",
                     MAX_FILE_MIB);
    } else if (held_bytes + (size_t)size > MAX_HELD_BYTES) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "other clients are sending large files; try again when they have finished");
    } else {
        *upload = (wk_upload){g_byte_array_new(), (size_t)size};
        held_bytes += upload->size;
    }
}

void wk_upload_add(wk_upload *upload, wk_call *call) {
    /* Beyond loopback the view token is a scraper's, which has no business with Wick's readers. */
    if (call->service->options.host &&
        !wk_call_require_control(call, "Wick.uploadFile under --host"))
        return;
    int64_t offset = wk_call_integer(call, "offset");
    if (offset == 0)
        begin(upload, call, wk_call_integer(call, "size"));
    if (call->failed)
        return;
    gsize length;
    g_autofree guchar *piece = g_base64_decode(wk_call_string(call, "data"), &length);
    if (upload->bytes && offset == upload->bytes->len && length <= upload->size - (size_t)offset) {
        g_byte_array_append(upload->bytes, piece, (guint)length);
        return;
    }
    wk_upload_clear(upload);
    wk_call_fail(call, WK_RPC_INVALID_PARAMS,
                 "this piece does not continue the file within its size; begin again at offset 0");
}

static void convert(wk_call *call) {
    const wk_upload *upload = call->data;
    g_autoptr(GError) error = NULL;
    const void *bytes = upload->size ? (const void *)upload->bytes->data : "";
    g_autoptr(wk_profile) profile =
        wk_profile_read_bytes(wk_call_string(call, "name"), bytes, upload->size, &error);
    if (profile)
        wk_result_file(wk_call_reply(call), profile, wk_format_named("wick", NULL),
                       &(wk_write_options){0});
    else
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "%s", error->message);
}

static void free_upload(void *upload) {
    wk_upload_clear(upload);
    g_free(upload);
}

void wk_upload_read(wk_upload *upload, wk_call *call) {
    bool is_whole = upload->bytes && upload->bytes->len == upload->size;
    wk_call_set_data(call, g_memdup2(upload, sizeof *upload), free_upload);
    *upload = (wk_upload){0};
    if (is_whole)
        wk_call_offload(call, convert, NULL);
    else
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "no whole file has been sent; send all of it with Wick.uploadFile first");
}
