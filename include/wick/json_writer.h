/* A streaming JSON writer, for documents too large to build in memory first.
 *
 *     wk_json json = {.out = stdout};
 *     wk_json_begin_object(&json, NULL);
 *     wk_json_int(&json, "ticks", 3);
 *     wk_json_end_object(&json);
 *
 * Every value takes its key, which is NULL in an array and at the top. The output has no newline.
 * The stream is not locked, so one thread uses it at a time. Write errors stay in `out`.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *out;
    bool needs_comma;
} wk_json;

void wk_json_begin_object(wk_json *json, const char *key);
void wk_json_end_object(wk_json *json);
void wk_json_begin_array(wk_json *json, const char *key);
void wk_json_end_array(wk_json *json);

/* Texts and keys must be valid UTF-8, as all strings of a recording are. */
void wk_json_string(wk_json *json, const char *key, const char *text);
void wk_json_int(wk_json *json, const char *key, int64_t value);
void wk_json_bool(wk_json *json, const char *key, bool value);

/* A value that is JSON already. */
void wk_json_raw(wk_json *json, const char *key, const char *text, size_t length);

/* Receives one JSON document, which holds no newline and is good only during the call. */
typedef void wk_json_consumer(const char *json, size_t length, void *data);

/* A writer into memory, for a series of documents. */
typedef struct {
    wk_json json;
    char *text;
    size_t length;
} wk_json_buffer;

wk_json_buffer *wk_json_buffer_new(void);
void wk_json_buffer_free(wk_json_buffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_json_buffer, wk_json_buffer_free)

/* The bytes written since the last hand-over. */
size_t wk_json_buffer_size(wk_json_buffer *buffer);

/* Gives the document to `consume`, and starts the next one. */
void wk_json_buffer_hand_over(wk_json_buffer *buffer, wk_json_consumer *consume, void *data);
