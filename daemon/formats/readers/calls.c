#include "calls.h"

typedef struct {
    uint32_t stack;
    int64_t end_ns;
    int64_t first_end_ns; /* of it and its callers */
} open_call;

typedef struct {
    wk_import *import;
    uint32_t thread;
    GArray *open; /* open_call, outermost first */
    int64_t now_ns;
} sweep;

static int compare_calls(const void *left_call, const void *right_call) {
    const wk_call *left = left_call, *right = right_call;
    if (left->start_ns != right->start_ns)
        return left->start_ns < right->start_ns ? -1 : 1;
    if (left->end_ns != right->end_ns)
        return left->end_ns > right->end_ns ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

static bool is_sorted(const GArray *calls) {
    const wk_call *rows = (const wk_call *)calls->data;
    for (guint i = 1; i < calls->len; i++)
        if (compare_calls(&rows[i - 1], &rows[i]) > 0)
            return false;
    return true;
}

static const open_call *innermost(const sweep *walk) {
    return walk->open->len ? &g_array_index(walk->open, open_call, walk->open->len - 1) : NULL;
}

static void run_until(sweep *walk, int64_t time_ns) {
    for (const open_call *top; (top = innermost(walk));) {
        int64_t until_ns = MIN(top->end_ns, time_ns);
        if (until_ns > walk->now_ns) {
            wk_import_span(walk->import, walk->thread, top->stack, walk->now_ns,
                           until_ns - walk->now_ns, 0);
            walk->now_ns = until_ns;
        }
        if (top->end_ns > time_ns)
            break;
        g_array_set_size(walk->open, walk->open->len - 1);
    }
    walk->now_ns = time_ns;
}

static bool lies_mostly_after(const wk_call *call, const open_call *caller) {
    return call->end_ns > caller->end_ns &&
           call->end_ns - caller->first_end_ns > caller->first_end_ns - call->start_ns;
}

static void begin_call(sweep *walk, const wk_call *call) {
    run_until(walk, call->start_ns);
    const open_call *caller;
    while ((caller = innermost(walk)) && lies_mostly_after(call, caller))
        g_array_set_size(walk->open, walk->open->len - 1);
    open_call begun = {
        .stack = wk_import_call(walk->import, caller ? caller->stack : 0, call->frame, 0),
        .end_ns = call->end_ns,
        .first_end_ns = caller ? MIN(caller->first_end_ns, call->end_ns) : call->end_ns};
    g_array_append_val(walk->open, begun);
    wk_import_total(walk->import,
                    (wk_total){.thread = walk->thread, .stack = begun.stack, .calls = 1});
}

void wk_import_calls(wk_import *import, uint32_t thread, GArray *calls) {
    if (!is_sorted(calls))
        g_array_sort(calls, compare_calls);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(open_call));
    sweep walk = {import, thread, open, 0};
    for (guint i = 0; i < calls->len && !import->error; i++)
        begin_call(&walk, &g_array_index(calls, wk_call, i));
    run_until(&walk, INT64_MAX);
}
