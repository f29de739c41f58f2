#include "line_table.h"

#include <stdbool.h>

typedef struct {
    const uint8_t *next, *end;
    uint32_t line;
    uint32_t *lines;
    uint32_t filled, unit_count;
} decoder;

static void fill_to(decoder *state, uint64_t unit) {
    while (state->filled < MIN(unit, state->unit_count))
        state->lines[state->filled++] = (int32_t)state->line > 0 ? state->line : 0;
}

/* Pairs of a length in bytes and a line step. In 3.9 the step comes after that length; in 3.10
 * before it, and -128 means no line. */
static void decode_pairs(decoder *state, bool step_first) {
    for (uint64_t offset = 0; state->end - state->next >= 2; state->next += 2) {
        int8_t step = (int8_t)state->next[1];
        offset += state->next[0];
        if (step_first && step != INT8_MIN)
            state->line += (uint32_t)step;
        fill_to(state, offset / 2);
        if (!step_first)
            state->line += (uint32_t)step;
    }
}

/* Six bits a byte, lowest first, with the sign in the lowest bit of the result. */
static uint32_t read_signed(decoder *state) {
    uint32_t value = 0;
    for (unsigned shift = 0; state->next < state->end && shift < 32; shift += 6) {
        uint8_t byte = *state->next++;
        value |= (uint32_t)(byte & 0x3f) << shift;
        if (!(byte & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set, so columns can be skipped unread. */
static void decode_locations(decoder *state) {
    enum {
        ONE_LINE_FORM = 10,
        NO_COLUMNS_FORM = 13,
        LONG_FORM = 14
    };
    while (state->next < state->end) {
        uint8_t first = *state->next++;
        if (!(first & 0x80))
            continue;
        unsigned form = first >> 3 & 0xf;
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            state->line += read_signed(state);
        else if (form >= ONE_LINE_FORM && form < NO_COLUMNS_FORM)
            state->line += form - ONE_LINE_FORM;
        fill_to(state, (uint64_t)state->filled + (first & 7) + 1);
    }
}

void py_decode_lines(int32_t minor, GBytes *table, uint32_t first_line, uint32_t *lines,
                     uint32_t unit_count) {
    size_t size = 0;
    const uint8_t *data = g_bytes_get_data(table, &size);
    decoder state = {data, size ? data + size : data, first_line, lines, 0, unit_count};
    if (minor >= 11)
        decode_locations(&state);
    else
        decode_pairs(&state, minor == 10);
    fill_to(&state, unit_count);
}
