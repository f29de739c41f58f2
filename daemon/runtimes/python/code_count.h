/* Tells whether a process has made any code object since the last look.
 *
 * From 3.13 an interpreter with a GIL numbers them from a counter. While that stands still, no
 * address can have passed from one code object to another, so one read does for checking them all.
 */
#pragma once

#include "interpreter.h"

/* Starts zeroed. */
typedef struct {
    enum {
        PY_COUNT_UNPROVEN,
        PY_COUNT_PROVEN,
        PY_COUNT_USELESS, /* other interpreters make code too, and count it themselves */
    } standing;
    uint32_t value, last_value;
    uint32_t range; /* its place in the round's read, from 1; 0 if it has none */
    int64_t expiry_ns;
} py_code_count;

/* Nothing publishes where the counter is, so it is not used until some code object, of which this
 * takes the address and the number, is found in the table beside it. */
void py_code_count_prove(py_code_count *count, const py_interpreter *python, uint64_t code,
                         uint32_t number);

/* Its range must come after those of the frames whose code it is to vouch for. */
void py_code_count_plan(py_code_count *count, const py_interpreter *python, GArray *ranges);

/* True only if it is certain that no code object was made since the last call. */
bool py_code_count_held(py_code_count *count, const GArray *ranges, int64_t now_ns);
