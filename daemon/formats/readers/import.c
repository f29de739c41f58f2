#include "import.h"

#include <inttypes.h>
#include <math.h>

#include "wick/stream.h"

/* No machine has been up for so long, and no profile is from before it: September 2001. */
#define EARLIEST_DATE_NS INT64_C(1000000000000000000)

typedef struct {
    uint32_t depth;
    wk_state state;
} stack_facts;

wk_import *wk_import_new(void) {
    wk_import *import = g_new0(wk_import, 1);
    import->recording = wk_recording_new(0, WK_WINDOW_ALL);
    import->table = wk_recording_table(import->recording);
    import->stacks = g_array_new(false, true, sizeof(stack_facts));
    g_array_set_size(import->stacks, WK_ROOT_STACK + 1);
    import->thread_ends = g_array_new(false, true, sizeof(int64_t));
    import->totals = g_hash_table_new(wk_total_hash, wk_totals_match);
    import->ordered_totals = g_ptr_array_new_with_free_func(g_free);
    return import;
}

void wk_import_free(wk_import *import) {
    g_hash_table_unref(import->totals);
    g_ptr_array_unref(import->ordered_totals);
    g_array_unref(import->thread_ends);
    g_array_unref(import->stacks);
    g_clear_error(&import->error);
    wk_recording_free(import->recording);
    g_free(import);
}

bool wk_import_fail(wk_import *import, const char *format, ...) {
    if (import->error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = wk_on_one_line(text);
    return wk_fail(&import->error, WK_ERROR_INVALID, "%s", line);
}

void wk_import_locate(wk_import *import, const char *format, ...) {
    if (!import->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *position = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_prefix_error(&import->error, "%s: ", position);
}

void wk_import_notice(wk_import *import, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    wk_recording_add_notice(import->recording, text);
}

void wk_import_notice_elapsed(wk_import *import) {
    wk_import_notice(import, "the file has only elapsed time, so the CPU clock shows that too");
}

static bool fail_limit(wk_import *import, int limit, const char *what) {
    return wk_import_fail(import, "it has more than %d %s, which is Wick's limit; record less",
                          limit, what);
}

bool wk_import_count_record(wk_import *import) {
    if (++import->records > WK_MAX_RECORDS)
        return fail_limit(import, WK_MAX_RECORDS, "samples or events");
    return !import->error;
}

static bool fail_range(wk_import *import) {
    return wk_import_fail(import, "a time or weight, or the sum of them, is too large: Wick's "
                                  "limit is 126 years, or 4e15 samples");
}

int64_t wk_import_round(wk_import *import, long double value) {
    if (fabsl(value) <= WK_STREAM_MAX_VALUE)
        return llrintl(value);
    fail_range(import);
    return 0;
}

static int32_t system_id(int64_t id) {
    return id > 0 && id <= INT32_MAX ? (int32_t)id : 0;
}

uint32_t wk_import_process(wk_import *import, int64_t pid, const char *name, const char *host) {
    if (wk_recording_process_count(import->recording) == WK_MAX_THREADS)
        return fail_limit(import, WK_MAX_THREADS, "processes");
    wk_process process = {.pid = system_id(pid),
                          .host = host,
                          .name = name && *name ? name : WK_UNNAMED_PROCESS,
                          .end_ns = WK_NOT_ENDED,
                          .exit_status = WK_STATUS_UNKNOWN};
    return wk_recording_add_process(import->recording, &process);
}

uint32_t wk_import_thread(wk_import *import, uint32_t process, int64_t tid, const char *name) {
    if (import->thread_ends->len == WK_MAX_THREADS)
        return fail_limit(import, WK_MAX_THREADS, "threads");
    g_autofree char *numbered = tid ? g_strdup_printf("thread-%" PRId64, tid) : g_strdup("thread");
    wk_thread thread = {.process = process,
                        .tid = system_id(tid),
                        .name = name && *name ? name : numbered,
                        .end_ns = WK_NOT_ENDED};
    g_array_set_size(import->thread_ends, import->thread_ends->len + 1);
    return wk_recording_add_thread(import->recording, &thread);
}

void wk_import_rename_thread(wk_import *import, uint32_t thread, const char *name) {
    wk_thread row = *wk_recording_thread(import->recording, thread);
    if (g_str_equal(row.name, name))
        return;
    row.name = name;
    wk_recording_update_thread(import->recording, &row);
}

static wk_state state_of_leaf(const wk_frame *frame) {
    if (frame->name[0] == '(' && !frame->file_id)
        for (wk_state state = WK_STATE_RUNNING + 1; state < WK_STATE_COUNT; state++)
            if (g_str_equal(frame->name, wk_state_leaf(state)))
                return state;
    return WK_STATE_RUNNING;
}

uint32_t wk_import_call(wk_import *import, uint32_t parent, uint32_t frame, uint32_t line) {
    if (import->error)
        return WK_ROOT_STACK;
    uint32_t stack = wk_intern_stack(import->table, parent, frame, line);
    if (stack < import->stacks->len)
        return stack;
    stack_facts facts = {g_array_index(import->stacks, stack_facts, parent).depth + 1,
                         state_of_leaf(wk_frame_at(import->table, frame))};
    g_array_append_val(import->stacks, facts);
    if (facts.depth > WK_MAX_DEPTH)
        fail_limit(import, WK_MAX_DEPTH, "frames in one stack");
    if (stack == WK_MAX_STACKS - 1)
        fail_limit(import, WK_MAX_STACKS, "different stacks");
    if (wk_frame_count(import->table) == WK_MAX_FRAMES)
        fail_limit(import, WK_MAX_FRAMES, "different functions");
    return stack;
}

/* Takes a waiting leaf off the stack. */
static wk_state take_state(const wk_import *import, uint32_t *stack) {
    wk_state state = g_array_index(import->stacks, stack_facts, *stack).state;
    if (state != WK_STATE_RUNNING)
        *stack = wk_stack_at(import->table, *stack)->parent;
    return state;
}

static bool add_to_sum(wk_import *import, int64_t *sum, int64_t more) {
    if (more < 0)
        return wk_import_fail(import, "a weight is negative, as in the difference of two "
                                      "profiles; give both to `wick diff`");
    if (more > WK_STREAM_MAX_VALUE - *sum)
        return fail_range(import);
    *sum += more;
    return true;
}

void wk_import_span(wk_import *import, uint32_t thread, uint32_t stack, int64_t start_ns,
                    int64_t length_ns, uint32_t count) {
    if (import->error || (!length_ns && !count) ||
        !add_to_sum(import, &import->time_sum_ns, length_ns))
        return;
    int64_t *end_ns = &g_array_index(import->thread_ends, int64_t, thread);
    wk_sample sample = {.start_ns = MAX(start_ns - import->origin_ns, *end_ns),
                        .wall_ns = length_ns,
                        .thread = thread,
                        .count = count};
    sample.state = take_state(import, &stack);
    sample.stack = stack;
    sample.cpu_ns = sample.state == WK_STATE_RUNNING ? length_ns : 0;
    *end_ns = sample.start_ns;
    if (add_to_sum(import, end_ns, length_ns) && *end_ns > WK_STREAM_MAX_VALUE)
        fail_range(import);
    if (!import->error)
        wk_recording_add_sample(import->recording, &sample);
}

void wk_import_total(wk_import *import, wk_total total) {
    if (import->error || !(total.wall_ns | total.cpu_ns | total.count | total.calls))
        return;
    int64_t time_ns = MIN(total.wall_ns, total.cpu_ns) < 0 ? -1 : MAX(total.wall_ns, total.cpu_ns);
    if (!add_to_sum(import, &import->time_sum_ns, time_ns) ||
        !add_to_sum(import, &import->count_sum, total.count))
        return;
    total.state = take_state(import, &total.stack);
    if (total.state != WK_STATE_RUNNING)
        total.cpu_ns = total.calls = 0;
    wk_total *sum = g_hash_table_lookup(import->totals, &total);
    if (!sum) {
        sum = g_memdup2(&total, sizeof total);
        g_hash_table_add(import->totals, sum);
        g_ptr_array_add(import->ordered_totals, sum);
        return;
    }
    sum->wall_ns += total.wall_ns;
    sum->cpu_ns += total.cpu_ns;
    sum->count += total.count;
    sum->calls += total.calls;
}

wk_profile *wk_import_finish(wk_import *import, GError **error) {
    for (guint i = 0; i < import->ordered_totals->len; i++)
        wk_recording_add_total(import->recording, import->ordered_totals->pdata[i]);
    if (import->cut_off)
        wk_recording_mark_cut_off(import->recording);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(import->recording);
    if (import->cut_off && !profile->chunks->len && !profile->totals->len)
        wk_import_fail(import, "it is cut off before its first sample; copy or record it again");
    if (import->error) {
        g_propagate_error(error, g_steal_pointer(&import->error));
        return NULL;
    }
    if (import->origin_ns >= EARLIEST_DATE_NS)
        profile->origin_unix_us = import->origin_ns / WK_MICROSECOND;
    return g_steal_pointer(&profile);
}
