#include "check.h"
#include "wick/json_writer.h"

static void keep(const char *json, size_t length, void *text) {
    g_string_append_len(text, json, (gssize)length);
    g_string_append_c(text, '|');
}

static void nests_values_with_commas(void) {
    g_autoptr(wk_json_buffer) buffer = wk_json_buffer_new();
    g_autoptr(GString) text = g_string_new("");
    wk_json *json = &buffer->json;
    wk_json_begin_object(json, NULL);
    wk_json_begin_array(json, "numbers");
    wk_json_int(json, NULL, 0);
    wk_json_int(json, NULL, INT64_MIN);
    wk_json_int(json, NULL, INT64_MAX);
    wk_json_end_array(json);
    wk_json_begin_object(json, "empty");
    wk_json_end_object(json);
    wk_json_bool(json, "yes", true);
    wk_json_raw(json, "raw", "null...", 4);
    wk_json_end_object(json);
    wk_json_buffer_hand_over(buffer, keep, text);
    CHECK_STRING(text->str, "{\"numbers\":[0,-9223372036854775808,9223372036854775807],"
                            "\"empty\":{},\"yes\":true,\"raw\":null}|");
}

static void escapes_text_and_starts_each_document_afresh(void) {
    g_autoptr(wk_json_buffer) buffer = wk_json_buffer_new();
    g_autoptr(GString) text = g_string_new("");
    wk_json_string(&buffer->json, NULL,
                   "\"\\\n\x1b"
                   "é");
    wk_json_buffer_hand_over(buffer, keep, text);
    CHECK_INT(wk_json_buffer_size(buffer), 0);
    wk_json_int(&buffer->json, NULL, 7);
    wk_json_buffer_hand_over(buffer, keep, text);
    CHECK_STRING(text->str, "\"\\\"\\\\\\u000a\\u001bé\"|7|");
}

CHECK_MAIN(TEST(nests_values_with_commas), TEST(escapes_text_and_starts_each_document_afresh))
