#include "line_table.h"

#include <stdbool.h>

typedef struct {
    const uint8_t *next, *end;
    uint32_t line;
    uint32_t *lines; /* one of these two is filled in */
    py_span *spans;
    uint32_t filled, unit_count;
} decoder;

static void fill_to(decoder *state, uint64_t unit, py_span span) {
    for (; state->filled < MIN(unit, state->unit_count); state->filled++)
        if (state->lines)
            state->lines[state->filled] = (int32_t)state->line > 0 ? state->line : 0;
        else
            state->spans[state->filled] = (int32_t)span.line > 0 ? span : (py_span){0};
}

/* Pairs of a length in bytes and a line step. In 3.9 the step comes after that length; in 3.10
 * before it, and -128 means no line. */
static void decode_pairs(decoder *state, bool step_first) {
    for (uint64_t offset = 0; state->end - state->next >= 2; state->next += 2) {
        int8_t step = (int8_t)state->next[1];
        offset += state->next[0];
        bool has_line = !step_first || step != INT8_MIN;
        if (step_first && has_line)
            state->line += (uint32_t)step;
        fill_to(state, offset / 2, (py_span){.line = has_line ? state->line : 0});
        if (!step_first)
            state->line += (uint32_t)step;
    }
}

static uint8_t read_byte(decoder *state) {
    return state->next < state->end ? *state->next++ : 0;
}

/* Six bits a byte, lowest first. */
static uint32_t read_unsigned(decoder *state) {
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        uint8_t byte = read_byte(state);
        value |= (uint32_t)(byte & 0x3f) << shift;
        if (!(byte & 0x40))
            break;
    }
    return value;
}

static uint32_t read_signed(decoder *state) {
    uint32_t value = read_unsigned(state);
    return value & 1 ? -(value >> 1) : value >> 1;
}

static py_span read_location(decoder *state, unsigned form) {
    enum {
        ONE_LINE_FORM = 10,
        NO_COLUMNS_FORM = 13,
        LONG_FORM = 14
    };
    if (form > LONG_FORM)
        return (py_span){0};
    if (form >= ONE_LINE_FORM)
        state->line += form >= NO_COLUMNS_FORM ? read_signed(state) : form - ONE_LINE_FORM;
    py_span span = {.line = state->line, .end_line = state->line};
    if (form == LONG_FORM) {
        span.end_line += read_unsigned(state);
        span.column = read_unsigned(state);
        span.end_column = read_unsigned(state);
    } else if (form < ONE_LINE_FORM) {
        uint8_t columns = read_byte(state);
        span.column = 1 + 8 * form + (columns >> 4);
        span.end_column = span.column + (columns & 0xf);
    } else if (form != NO_COLUMNS_FORM) {
        span.column = 1 + read_byte(state);
        span.end_column = 1 + read_byte(state);
    }
    return span;
}

static void decode(decoder *state, int32_t minor, GBytes *table) {
    size_t size = 0;
    state->next = g_bytes_get_data(table, &size);
    state->end = size ? state->next + size : state->next;
    if (minor < 11)
        decode_pairs(state, minor == 10);
    while (minor >= 11 && state->next < state->end) {
        uint8_t first = read_byte(state);
        if (first & 0x80) /* as only an entry's first byte has */
            fill_to(state, (uint64_t)state->filled + (first & 7) + 1,
                    read_location(state, first >> 3 & 0xf));
    }
    fill_to(state, state->unit_count, (py_span){.line = minor == 9 ? state->line : 0});
}

void py_decode_lines(int32_t minor, GBytes *table, uint32_t first_line, uint32_t *lines,
                     uint32_t unit_count) {
    decode(&(decoder){.line = first_line, .lines = lines, .unit_count = unit_count}, minor, table);
}

void py_decode_spans(int32_t minor, GBytes *table, uint32_t first_line, py_span *spans,
                     uint32_t unit_count) {
    decode(&(decoder){.line = first_line, .spans = spans, .unit_count = unit_count}, minor, table);
}
