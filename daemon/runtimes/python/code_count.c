#include "code_count.h"

#include "wick/clock.h"
#include "wick/memory.h"

enum {
    TABLE_ENTRIES = 4096,
    ENTRY_SIZE = 16,
};

/* An interpreter that is finalised and started again counts anew, and may get back to the same
 * number between two looks that are far apart. */
#define LONGEST_TRUST_NS (100 * WK_MILLISECOND)

void py_code_count_prove(py_code_count *count, const py_interpreter *python, uint64_t code,
                         uint32_t number) {
    int32_t table = python->layout.interpreter_numbered_codes;
    if (count->standing != PY_COUNT_UNPROVEN || table == PY_ABSENT)
        return;
    uint64_t entry = python->main + table + (uint64_t)(number % TABLE_ENTRIES) * ENTRY_SIZE;
    if (py_read_word(python, entry) == code)
        count->standing = PY_COUNT_PROVEN;
}

void py_code_count_plan(py_code_count *count, const py_interpreter *python, GArray *ranges) {
    count->range = 0;
    if (count->standing != PY_COUNT_PROVEN)
        return;
    wk_memory_range range = {python->main + python->layout.interpreter_code_count, &count->value,
                             sizeof count->value, false};
    g_array_append_val(ranges, range);
    count->range = ranges->len;
}

bool py_code_count_held(py_code_count *count, const GArray *ranges, int64_t now_ns) {
    if (!count->range || !g_array_index(ranges, wk_memory_range, count->range - 1).copied)
        count->value = 0; /* as it also is, for good, once the numbers have run out */
    if (count->value && count->value == count->last_value && now_ns < count->expiry_ns)
        return true;
    count->last_value = count->value;
    count->expiry_ns = now_ns + LONGEST_TRUST_NS;
    return false;
}
