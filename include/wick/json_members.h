/* Members of a parsed JSON object. One that is missing, or of another type, reads as "" or 0. */
#pragma once

#include <jansson.h>

static inline const char *wk_member_text(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name)) ?: "";
}

static inline json_int_t wk_member_integer(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}
