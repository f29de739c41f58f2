/* The fields of a protocol buffer, one at a time, which protobuf-c has no call for. */
#pragma once

#include <stdint.h>

#include "../input.h"

typedef struct {
    uint64_t number, value;
    bool is_message;
    wk_bytes content;
} wk_field;

typedef enum {
    WK_FIELD_TAKEN,
    WK_FIELD_CUT_OFF,
    WK_FIELD_DAMAGED,
} wk_field_result;

/* Takes a variable-length number, or a string or message of up to 4 MiB, off `rest`. */
wk_field_result wk_take_field(wk_bytes *rest, wk_field *taken);
