#include "wick/json_writer.h"

#include <stdlib.h>
#include <string.h>

static void write_quoted(FILE *out, const char *text) {
    putc_unlocked('"', out);
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        if (*next < ' ') {
            fprintf(out, "\\u%04x", *next);
            continue;
        }
        if (*next == '"' || *next == '\\')
            putc_unlocked('\\', out);
        putc_unlocked(*next, out);
    }
    putc_unlocked('"', out);
}

static void begin_value(wk_json *json, const char *key) {
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    json->needs_comma = true;
    if (key) {
        write_quoted(json->out, key);
        putc_unlocked(':', json->out);
    }
}

static void begin_container(wk_json *json, const char *key, char bracket) {
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->needs_comma = false;
}

static void end_container(wk_json *json, char bracket) {
    putc_unlocked(bracket, json->out);
    json->needs_comma = true;
}

void wk_json_begin_object(wk_json *json, const char *key) {
    begin_container(json, key, '{');
}

void wk_json_end_object(wk_json *json) {
    end_container(json, '}');
}

void wk_json_begin_array(wk_json *json, const char *key) {
    begin_container(json, key, '[');
}

void wk_json_end_array(wk_json *json) {
    end_container(json, ']');
}

void wk_json_string(wk_json *json, const char *key, const char *text) {
    begin_value(json, key);
    write_quoted(json->out, text);
}

/* Integers are nearly all of a profile, and printf would take most of the time to write one. */
void wk_json_int(wk_json *json, const char *key, int64_t value) {
    begin_value(json, key);
    if (value < 0)
        putc_unlocked('-', json->out);
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    while (count)
        putc_unlocked(digits[--count], json->out);
}

void wk_json_bool(wk_json *json, const char *key, bool value) {
    begin_value(json, key);
    fputs_unlocked(value ? "true" : "false", json->out);
}

void wk_json_raw(wk_json *json, const char *key, const char *text, size_t length) {
    begin_value(json, key);
    fwrite_unlocked(text, 1, length, json->out);
}

wk_json_buffer *wk_json_buffer_new(void) {
    wk_json_buffer *buffer = g_new0(wk_json_buffer, 1);
    buffer->json.out = open_memstream(&buffer->text, &buffer->length);
    if (!buffer->json.out)
        g_error("out of memory");
    return buffer;
}

void wk_json_buffer_free(wk_json_buffer *buffer) {
    fclose(buffer->json.out);
    free(buffer->text);
    g_free(buffer);
}

size_t wk_json_buffer_size(wk_json_buffer *buffer) {
    if (fflush(buffer->json.out) || ferror(buffer->json.out))
        g_error("out of memory");
    return buffer->length;
}

void wk_json_buffer_hand_over(wk_json_buffer *buffer, wk_json_consumer *consume, void *data) {
    /* A reused buffer would have the tail of a longer document where a C string has its end. */
    putc_unlocked('\0', buffer->json.out);
    size_t length = wk_json_buffer_size(buffer) - 1;
    consume(buffer->text, length, data);
    fseek(buffer->json.out, 0, SEEK_SET);
    buffer->json.needs_comma = false;
}
