#include "fields.h"

#include <protobuf-c/protobuf-c.h>

enum {
    MAX_MESSAGE_BYTES = 4 << 20
};

static bool take_varint(wk_bytes *rest, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < MIN(rest->length, 10); i++) {
        *value |= (uint64_t)(rest->data[i] & 0x7f) << (7 * i);
        if (!(rest->data[i] & 0x80)) {
            *rest = (wk_bytes){rest->data + i + 1, rest->length - i - 1};
            return true;
        }
    }
    return false;
}

wk_field_result wk_take_field(wk_bytes *rest, wk_field *taken) {
    uint64_t tag = 0;
    bool has_tag = take_varint(rest, &tag);
    *taken = (wk_field){.number = tag >> 3,
                        .is_message = (tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED};
    if (has_tag && (!taken->number || ((tag & 7) && !taken->is_message)))
        return WK_FIELD_DAMAGED;
    if (!has_tag || !take_varint(rest, &taken->value))
        return rest->length < 10 ? WK_FIELD_CUT_OFF : WK_FIELD_DAMAGED;
    if (!taken->is_message)
        return WK_FIELD_TAKEN;
    if (taken->value > MAX_MESSAGE_BYTES)
        return WK_FIELD_DAMAGED;
    if (taken->value > rest->length)
        return WK_FIELD_CUT_OFF;
    taken->content = (wk_bytes){rest->data, taken->value};
    *rest = (wk_bytes){rest->data + taken->value, rest->length - taken->value};
    return WK_FIELD_TAKEN;
}
