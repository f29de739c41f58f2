/* Decodes a code object's line table, whose format changed in 3.10 and again in 3.11. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Fills in a line for each two-byte unit of bytecode. A unit that has none gets the line before. */
void py_decode_lines(int32_t minor, GBytes *table, uint32_t first_line, uint32_t *lines,
                     uint32_t unit_count);

/* Columns count bytes from 1, and the end is just past the last. 0 is unknown. */
typedef struct {
    uint32_t line, column;
    uint32_t end_line, end_column;
} py_span;

/* The same with all that the table has, and zeros for a unit that belongs to no line. */
void py_decode_spans(int32_t minor, GBytes *table, uint32_t first_line, py_span *spans,
                     uint32_t unit_count);
