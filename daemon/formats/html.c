/* .html: the canvas client, with a .wick file in base64 inside it. */
#include <string.h>

#include "formats.h"
#include "wick/attachments.h"
#include "wick/html.h"
#include "wick/json_writer.h"

enum {
    MAX_CLIENT_BYTES = 8 << 20, /* the page before the recording */
    STEP_BYTES = 12 * 1024,
};

/* A browser that saves the page may change the quoting and the order of attributes. "H4sI" is
 * gzip's signature in base64, which tells the element from a mention of it in the client's code. */
static const char RECORDING_START[] =
    "<script\\s[^<>]{0,200}?\\bid\\s*=\\s*[\"']?wick-recording\\b[^<>]{0,200}>\\s*+(?=H4sI)";

static void write_base64(const char *bytes, size_t length, void *out) {
    for (size_t done = 0; done < length; done += STEP_BYTES) {
        g_autofree char *text =
            g_base64_encode((const guchar *)bytes + done, MIN(length - done, (size_t)STEP_BYTES));
        fputs(text, out);
    }
}

static void write_element(const char *id, const wk_profile *profile,
                          const wk_write_options *options, FILE *out) {
    fprintf(out, "<script id=\"%s\" type=\"application/octet-stream\" data-clock=\"%s\">", id,
            wk_clock_name(options->clock));
    g_autoptr(wk_json_buffer) recording = wk_json_buffer_new();
    wk_wick_format.write(profile, options, recording->json.out);
    wk_json_buffer_hand_over(recording, write_base64, out);
    fputs("</script>", out);
}

/* `baseline` may be NULL. It comes second, as a reader looks only so far for the recording. */
static void write_page(const wk_profile *profile, const wk_profile *baseline,
                       const wk_write_options *options, FILE *out) {
    const char *placeholder = strstr(options->html_template, WK_HTML_PLACEHOLDER);
    g_assert(placeholder);
    fwrite(options->html_template, 1, (size_t)(placeholder - options->html_template), out);
    write_element("wick-recording", profile, options, out);
    if (baseline)
        write_element("wick-baseline", baseline, options, out);
    fputs(placeholder + strlen(WK_HTML_PLACEHOLDER), out);
}

static void write_html(const wk_profile *profile, const wk_write_options *options, FILE *out) {
    write_page(profile, NULL, options, out);
}

void wk_write_html_comparison(const wk_profile *before, const wk_profile *after,
                              const wk_write_options *options, FILE *out) {
    g_autoptr(wk_profile) bare_before = wk_profile_without_text(before);
    g_autoptr(wk_profile) bare_after = wk_profile_without_text(after);
    write_page(bare_after, bare_before, options, out);
}

const wk_format wk_html_format = {
    .name = "html",
    .extension = ".html",
    .description = "a report that opens in any browser, offline; Wick reads it back",
    .write = write_html,
};

typedef struct {
    wk_input *page;
    int state;
    guint saved_bits;
} base64_source;

/* Decodes the page as far as the next tag. GLib passes over line breaks and indentation. */
static gssize decode_base64(void *data, char *buffer, size_t size, GError **error) {
    base64_source *source = data;
    size_t decoded = 0;
    while (!decoded) {
        wk_bytes text;
        if (!wk_input_peek(source->page, 1, &text, error))
            return -1;
        size_t length = MIN(text.length, size - 3);
        const char *tag = memchr(text.data, '<', length);
        if (tag)
            length = (size_t)(tag - text.data);
        if (!length)
            break;
        decoded = g_base64_decode_step(text.data, length, (guchar *)buffer, &source->state,
                                       &source->saved_bits);
        wk_input_skip(source->page, length);
    }
    return (gssize)decoded;
}

static bool is_html(wk_bytes head) {
    return wk_bytes_match(head, "\\A<(!--|!doctype\\s+html|html|head|meta|script)", NULL);
}

static wk_profile *read_html(wk_input *page, GError **error) {
    wk_bytes client;
    size_t start = 0;
    if (!wk_input_peek(page, MAX_CLIENT_BYTES, &client, error))
        return NULL;
    if (!wk_bytes_match(client, RECORDING_START, &start)) {
        wk_fail(error, WK_ERROR_INVALID,
                "this HTML page holds no recording; Wick reads the reports that it wrote, and "
                ".wick files");
        return NULL;
    }
    wk_input_skip(page, start);
    base64_source source = {.page = page};
    g_autoptr(wk_input) recording = wk_input_new(decode_base64, &source, page);
    return wk_wick_reader.read(recording, error);
}

const wk_reader wk_html_reader = {"its own HTML reports", is_html, read_html};
