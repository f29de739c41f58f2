#include "marks.h"

enum {
    SEARCH_LIMIT = 64 /* so that a trace of mismatched names takes no longer than any other */
};

static int compare_marks(const void *left_mark, const void *right_mark) {
    const wk_mark *left = left_mark, *right = right_mark;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

/* Events with the same time may be in any order, so a name counts for more than a place. Returns
 * the position in `open`, from 1, or 0. */
static guint find_open(const GArray *open, uint32_t frame) {
    for (guint i = open->len; i > 0 && open->len - i < SEARCH_LIMIT; i--)
        if (g_array_index(open, wk_call, i - 1).frame == frame)
            return i;
    return 0;
}

/* Changes places with the beginning of a call of no length, if that comes after its end. */
static bool put_beginning_first(GArray *marks, guint index) {
    wk_mark *end = &g_array_index(marks, wk_mark, index);
    for (guint i = 1; i < SEARCH_LIMIT && index + i < marks->len; i++) {
        if (end[i].time_ns == end->time_ns && end[i].begins && end[i].frame == end->frame) {
            end[i].begins = false;
            return end->begins = true;
        }
    }
    return false;
}

static int64_t last_time_ns(const GArray *marks, const GArray *calls) {
    int64_t last_ns = g_array_index(marks, wk_mark, marks->len - 1).time_ns;
    for (guint i = 0; i < calls->len; i++)
        last_ns = MAX(last_ns, g_array_index(calls, wk_call, i).end_ns);
    return last_ns;
}

void wk_pair_marks(GArray *marks, GArray *calls, wk_unpaired *unpaired) {
    if (!marks->len)
        return;
    g_array_sort(marks, compare_marks);
    int64_t last_ns = last_time_ns(marks, calls);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(wk_call));
    for (guint i = 0; i < marks->len; i++) {
        const wk_mark *mark = &g_array_index(marks, wk_mark, i);
        guint position = mark->begins ? 0 : find_open(open, mark->frame);
        if (mark->begins || (!position && put_beginning_first(marks, i))) {
            wk_call call = {mark->time_ns, last_ns, mark->frame, i};
            g_array_append_val(open, call);
        } else if (open->len) {
            guint index = (position ? position : open->len) - 1;
            g_array_index(open, wk_call, index).end_ns = mark->time_ns;
            g_array_append_vals(calls, &g_array_index(open, wk_call, index), 1);
            g_array_remove_index(open, index);
        } else {
            unpaired->unbegun++;
        }
    }
    unpaired->unended += open->len;
    g_array_append_vals(calls, open->data, open->len);
}
