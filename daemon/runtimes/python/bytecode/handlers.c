#include "handlers.h"

/* Six bits a byte, highest first. */
static uint64_t read_number(const uint8_t **next, const uint8_t *end) {
    uint32_t value = 0;
    while (*next < end) {
        uint8_t byte = *(*next)++;
        value = value << 6 | (byte & 0x3f);
        if (!(byte & 0x40))
            break;
    }
    return value;
}

/* From 3.11. A row has a start, a length and a target in units, and then a depth of the stack. */
static void list_table(wk_listing *to, GBytes *table, guint most_rows) {
    size_t size = 0;
    const uint8_t *next = g_bytes_get_data(table, &size), *end = size ? next + size : next;
    while (next < end && most_rows-- > 0) {
        uint64_t start = read_number(&next, end), length = read_number(&next, end);
        wk_listing_add_handler(to, 2 * start, 2 * (start + length), 2 * read_number(&next, end));
        read_number(&next, end);
    }
}

enum {
    UNREACHED = -2,
    UNPROTECTED = -1
};

typedef struct {
    int32_t *openers; /* for each instruction, the one that opened the innermost block around it */
    guint count;
    GArray *pending;
} block_search;

static void reach(block_search *search, int64_t index, int32_t opener) {
    if (index < 0 || index >= search->count || search->openers[index] != UNREACHED)
        return;
    search->openers[index] = opener;
    g_array_append_val(search->pending, index);
}

/* Before 3.11 instructions open and close blocks as they run, so control has to be followed. Every
 * instruction is one unit. */
static void list_blocks(wk_listing *to, const py_instruction *all, guint count) {
    g_autofree int32_t *openers = g_new(int32_t, count);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(int64_t));
    block_search search = {openers, count, pending};
    for (guint i = 0; i < count; i++)
        openers[i] = UNREACHED;
    reach(&search, 0, UNPROTECTED);
    for (guint next = 0; next < pending->len; next++) {
        int64_t at = g_array_index(pending, int64_t, next);
        int32_t opener = openers[at];
        py_flow flow = all[at].base->flow;
        if (all[at].target >= 0)
            reach(&search, all[at].target / 2, opener);
        if (flow == PY_FLOW_TRY)
            opener = (int32_t)at;
        else if (flow == PY_FLOW_END_TRY && opener >= 0)
            opener = openers[opener];
        if (flow != PY_FLOW_JUMP && flow != PY_FLOW_EXIT)
            reach(&search, at + 1, opener);
    }
    for (guint start = 0, end = 1; start < count; end++) {
        if (end < count && openers[end] == openers[start])
            continue;
        if (openers[start] >= 0)
            wk_listing_add_handler(to, 2 * start, 2 * end, all[openers[start]].target);
        start = end;
    }
}

void py_list_handlers(wk_listing *to, const py_interpreter *python, uint64_t code,
                      const GArray *instructions) {
    if (python->layout.code_handlers == PY_ABSENT) {
        list_blocks(to, (const py_instruction *)instructions->data, instructions->len);
        return;
    }
    g_autoptr(GBytes) table =
        py_read_bytes(python, py_read_word(python, code + python->layout.code_handlers), NULL);
    if (table)
        list_table(to, table, instructions->len);
}
