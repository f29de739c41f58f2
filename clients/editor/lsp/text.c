#include "text.h"

#include <string.h>

#include "wick/digest.h"
#include "wick/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void split_lines(lsp_text *text) {
    GPtrArray *lines = g_ptr_array_new();
    GArray *starts = g_array_new(false, false, sizeof(uint32_t));
    uint32_t offset = 0;
    for (const char *at = text->content;;) {
        size_t length = strcspn(at, "\r\n");
        char *line = g_strndup(at, length);
        g_ptr_array_add(lines, line);
        g_array_append_val(starts, offset);
        at += length;
        if (!*at)
            break;
        uint32_t break_length = at[0] == '\r' && at[1] == '\n' ? 2 : 1;
        if (lines->len == 1 && *at == '\r')
            text->line_break = break_length == 2 ? "\r\n" : "\r";
        at += break_length;
        offset += wk_utf16_units(line, line + length) + break_length;
    }
    text->line_count = lines->len;
    g_ptr_array_add(lines, NULL);
    text->lines = (char **)g_ptr_array_free(lines, false);
    text->starts = (uint32_t *)g_array_free(starts, false);
}

lsp_text *lsp_text_new(const char *bytes, size_t length) {
    if (length > WK_MAX_SOURCE_BYTES)
        return NULL;
    lsp_text *text = g_rc_box_new0(lsp_text);
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)length);
    text->had_mark = g_str_has_prefix(valid, BYTE_ORDER_MARK);
    text->content = g_strdup(valid + (text->had_mark ? strlen(BYTE_ORDER_MARK) : 0));
    text->line_break = "\n";
    text->digest = wk_source_digest(text->content);
    split_lines(text);
    return text;
}

lsp_text *lsp_text_ref(lsp_text *text) {
    return g_rc_box_acquire(text);
}

static void clear_text(void *data) {
    lsp_text *text = data;
    if (text->language)
        text->language->free_source(text->source);
    g_strfreev(text->lines);
    g_free(text->starts);
    g_free(text->digest);
    g_free(text->content);
}

void lsp_text_unref(lsp_text *text) {
    g_rc_box_release_full(text, clear_text);
}

const void *lsp_text_source(lsp_text *text, const wk_language *language) {
    if (text->language != language) {
        if (text->language)
            text->language->free_source(text->source);
        text->language = language;
        text->source = language->scan_source(text->content);
    }
    return text->source;
}

wk_place_verdict lsp_text_find_name(lsp_text *text, const wk_frame *frame, uint32_t *line) {
    const wk_language *language = wk_language_named(frame->language);
    *line = frame->line;
    if (!frame->line)
        return WK_PLACE_UNSURE;
    return language && language->find_name
               ? language->find_name(lsp_text_source(text, language), frame, line)
               : wk_find_name_in_lines(text->lines, text->line_count, frame, line);
}

uint32_t lsp_text_line_of(const lsp_text *text, uint32_t offset) {
    uint32_t low = 1, high = text->line_count;
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (text->starts[middle - 1] <= offset)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

uint32_t lsp_text_end_of_line(const lsp_text *text, uint32_t line) {
    const char *start = text->lines[line - 1];
    return text->starts[line - 1] + wk_utf16_units(start, start + strlen(start));
}

json_t *lsp_text_position(const lsp_text *text, uint32_t offset) {
    uint32_t line = lsp_text_line_of(text, offset);
    uint32_t character = offset - text->starts[line - 1] + (line == 1 && text->had_mark);
    return json_pack("{sI sI}", "line", (json_int_t)line - 1, "character", (json_int_t)character);
}

json_t *lsp_text_range(const lsp_text *text, uint32_t start, uint32_t end) {
    return json_pack("{so so}", "start", lsp_text_position(text, start), "end",
                     lsp_text_position(text, end));
}
