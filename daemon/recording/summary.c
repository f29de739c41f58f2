/* A function's total counts each sample once, at the function's outermost call on that stack. So
 * every stack gets a link to the nearest such call above it. A thread's weight then flows up these
 * links, and touches only the stacks that the thread has been in.
 */
#include "wick/summary.h"

#include "wick/clock.h"

typedef struct {
    uint32_t frame;
    uint32_t above; /* the nearest ancestor that is outermost, or the root */
    bool outermost; /* no ancestor has the same frame */
    bool reached;   /* by the current thread, as are the times */
    int64_t self_ns, samples, calls;
    int64_t below_us;
} stack_node;

typedef struct {
    uint32_t stack;
    int64_t ns, samples, calls;
} stack_weight;

typedef struct {
    GArray *weights; /* stack_weight */
    int64_t cpu_ns, state_ns[WK_STATE_COUNT];
} thread_weight;

/* Sums times by function, at a cost that does not depend on how many functions the profile has. */
typedef struct {
    uint32_t *row_of_frame; /* counted from 1; 0 for none */
    GArray *rows;           /* wk_function_time */
} function_table;

static function_table new_function_table(const wk_profile *profile) {
    return (function_table){g_new0(uint32_t, profile->frame_count),
                            g_array_new(false, false, sizeof(wk_function_time))};
}

static void clear_function_table(function_table *table) {
    g_free(table->row_of_frame);
    g_array_unref(table->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(function_table, clear_function_table)

/* Rounds a series of times so that their sum is never off by a whole microsecond. */
static int64_t round_us(int64_t ns, int64_t *carry_ns) {
    *carry_ns += ns % WK_MICROSECOND;
    int64_t us = ns / WK_MICROSECOND + *carry_ns / WK_MICROSECOND;
    *carry_ns %= WK_MICROSECOND;
    return us;
}

static stack_node *link_stacks(const wk_profile *profile) {
    uint32_t count = profile->stack_count;
    stack_node *nodes = g_new0(stack_node, count);
    g_autofree uint32_t *next_child = g_new0(uint32_t, count);
    g_autofree uint32_t *sibling = g_new0(uint32_t, count);
    g_autofree uint32_t *open_calls = g_new0(uint32_t, profile->frame_count);
    for (uint32_t id = 1; id < count; id++) {
        const wk_stack *stack = wk_stack_at(profile->table, id);
        nodes[id].frame = stack->frame;
        sibling[id] = next_child[stack->parent];
        next_child[stack->parent] = id;
    }
    for (uint32_t at = WK_ROOT_STACK; at != WK_ROOT_STACK || next_child[at];) {
        uint32_t child = next_child[at];
        if (child) {
            next_child[at] = sibling[child];
            nodes[child].outermost = open_calls[nodes[child].frame]++ == 0;
            nodes[child].above = nodes[at].outermost ? at : nodes[at].above;
            at = child;
        } else {
            open_calls[nodes[at].frame]--;
            at = wk_stack_at(profile->table, at)->parent;
        }
    }
    return nodes;
}

static void add_function_time(function_table *table, wk_function_time time) {
    if (!time.self_us && !time.total_us && !time.samples && !time.calls)
        return;
    uint32_t *position = &table->row_of_frame[time.frame];
    if (!*position) {
        g_array_append_val(table->rows, time);
        *position = table->rows->len;
        return;
    }
    wk_function_time *row = &g_array_index(table->rows, wk_function_time, *position - 1);
    row->self_us += time.self_us;
    row->total_us += time.total_us;
    row->samples += time.samples;
    row->calls += time.calls;
}

static int compare_heat(const void *left_row, const void *right_row) {
    const wk_function_time *left = left_row, *right = right_row;
    if (left->self_us != right->self_us)
        return left->self_us > right->self_us ? -1 : 1;
    if (left->total_us != right->total_us)
        return left->total_us > right->total_us ? -1 : 1;
    return (left->frame > right->frame) - (left->frame < right->frame);
}

/* Hands over the rows, and leaves the table empty. */
static GArray *take_functions(function_table *table) {
    GArray *rows = g_array_new(false, false, sizeof(wk_function_time));
    for (guint i = 0; i < table->rows->len; i++) {
        const wk_function_time *row = &g_array_index(table->rows, wk_function_time, i);
        table->row_of_frame[row->frame] = 0;
        if (row->self_us || row->total_us || row->calls)
            g_array_append_vals(rows, row, 1);
    }
    g_array_set_size(table->rows, 0);
    g_array_sort(rows, compare_heat);
    return rows;
}

/* Puts the weights on their nodes, and lists each node that they reach after the one above it. */
static GArray *reach_stacks(stack_node *nodes, const GArray *weights) {
    GArray *reached = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < weights->len; i++) {
        stack_weight weight = g_array_index(weights, stack_weight, i);
        nodes[weight.stack].self_ns += weight.ns;
        nodes[weight.stack].samples += weight.samples;
        nodes[weight.stack].calls += weight.calls;
        guint start = reached->len;
        for (uint32_t at = weight.stack; !nodes[at].reached; at = nodes[at].above) {
            nodes[at].reached = true;
            g_array_append_val(reached, at);
        }
        uint32_t *ids = (uint32_t *)reached->data;
        for (guint low = start, high = reached->len; low + 1 < high; low++, high--) {
            uint32_t inner = ids[low];
            ids[low] = ids[high - 1];
            ids[high - 1] = inner;
        }
    }
    return reached;
}

static void sum_functions(stack_node *nodes, const GArray *weights, function_table *table) {
    g_autoptr(GArray) reached = reach_stacks(nodes, weights);
    int64_t carry_ns = 0;
    for (guint i = reached->len; i-- > 0;) {
        uint32_t id = g_array_index(reached, uint32_t, i);
        stack_node *node = &nodes[id];
        wk_function_time time = {node->frame, round_us(node->self_ns, &carry_ns), 0, node->samples,
                                 node->calls};
        int64_t total_us = time.self_us + node->below_us;
        if (id == WK_ROOT_STACK)
            time.total_us = time.self_us;
        else if (node->outermost)
            time.total_us = total_us;
        add_function_time(table, time);
        nodes[node->above].below_us += total_us;
        node->reached = false;
        node->self_ns = node->samples = node->calls = node->below_us = 0;
    }
}

/* `latest` is each stack's position in the weights of the thread that had it last. Summing there
 * keeps the lists about as long as the stacks are many, and not the samples. */
static void add_weight(GArray *weights, uint32_t *latest, stack_weight weight) {
    g_assert(weights);
    uint32_t position = latest[weight.stack];
    stack_weight *sum =
        position < weights->len ? &g_array_index(weights, stack_weight, position) : NULL;
    if (sum && sum->stack == weight.stack) {
        sum->ns += weight.ns;
        sum->samples += weight.samples;
        sum->calls += weight.calls;
        return;
    }
    latest[weight.stack] = weights->len;
    g_array_append_val(weights, weight);
}

/* Under the CPU clock, a sample of a waiting thread is none of its function's. The state decides,
 * and not whether the row has CPU time: that changes when neighbouring rows merge. */
static stack_weight weigh(const wk_total *total, wk_clock clock) {
    bool counts = clock == WK_CLOCK_WALL || total->state == WK_STATE_RUNNING;
    return (stack_weight){total->stack, wk_total_ns(total, clock), counts ? total->count : 0,
                          total->calls};
}

static thread_weight *sort_by_thread(const wk_profile *profile, wk_summary *summary) {
    thread_weight *threads = g_new0(thread_weight, summary->thread_count);
    g_autofree uint32_t *latest = g_new0(uint32_t, profile->stack_count);
    for (uint32_t id = 0; id < summary->thread_count; id++)
        threads[id].weights = g_array_new(false, false, sizeof(stack_weight));
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);) {
        thread_weight *thread = &threads[each.weight.thread];
        stack_weight weight = weigh(&each.weight, summary->clock);
        if (weight.ns || weight.samples || weight.calls)
            add_weight(thread->weights, latest, weight);
        summary->threads[each.weight.thread].calls += each.weight.calls;
        thread->cpu_ns += each.weight.cpu_ns;
        thread->state_ns[each.weight.state] += each.weight.wall_ns;
        summary->threads[each.weight.thread].samples += each.weight.count;
    }
    return threads;
}

static void set_times(wk_breakdown *times, const thread_weight *thread, wk_clock clock) {
    int64_t carry_ns = 0;
    for (int state = 0; state < WK_STATE_COUNT; state++) {
        times->state_us[state] = round_us(thread->state_ns[state], &carry_ns);
        times->wall_us += times->state_us[state];
    }
    times->cpu_us = thread->cpu_ns / WK_MICROSECOND;
    times->total_us = clock == WK_CLOCK_CPU ? times->cpu_us : times->wall_us;
}

static void add_breakdown(wk_breakdown *sum, const wk_breakdown *thread) {
    sum->total_us += thread->total_us;
    sum->cpu_us += thread->cpu_us;
    sum->wall_us += thread->wall_us;
    sum->samples += thread->samples;
    sum->calls += thread->calls;
    for (int state = 0; state < WK_STATE_COUNT; state++)
        sum->state_us[state] += thread->state_us[state];
}

/* It takes the table, since a thread's list leaves out functions that have samples and no time. */
static void add_functions(function_table *sum, const function_table *thread) {
    for (guint i = 0; i < thread->rows->len; i++)
        add_function_time(sum, g_array_index(thread->rows, wk_function_time, i));
}

bool *wk_totalled_threads(const wk_profile *profile) {
    g_autofree bool *has_os_thread = g_new0(bool, profile->processes->len);
    for (guint id = 0; id < profile->threads->len; id++) {
        const wk_thread *thread = wk_profile_thread(profile, id);
        has_os_thread[thread->process] |= thread->kind == WK_THREAD_OS;
    }
    bool *totalled = g_new0(bool, profile->threads->len);
    for (guint id = 0; id < profile->threads->len; id++) {
        const wk_thread *thread = wk_profile_thread(profile, id);
        totalled[id] = thread->kind == WK_THREAD_OS || !has_os_thread[thread->process];
    }
    return totalled;
}

wk_summary *wk_summarize(const wk_profile *profile, wk_clock clock) {
    uint32_t count = profile->threads->len;
    wk_summary *summary = g_malloc0(sizeof *summary + count * sizeof *summary->threads);
    summary->clock = clock;
    summary->thread_count = count;
    g_autofree stack_node *nodes = link_stacks(profile);
    g_autofree thread_weight *threads = sort_by_thread(profile, summary);
    g_autofree bool *totalled = wk_totalled_threads(profile);
    g_auto(function_table) table = new_function_table(profile);
    g_auto(function_table) overall = new_function_table(profile);

    for (uint32_t id = 0; id < count; id++) {
        set_times(&summary->threads[id], &threads[id], clock);
        sum_functions(nodes, threads[id].weights, &table);
        if (totalled[id]) {
            add_breakdown(&summary->overall, &summary->threads[id]);
            add_functions(&overall, &table);
        }
        summary->threads[id].functions = take_functions(&table);
        g_array_unref(threads[id].weights);
    }
    summary->overall.functions = take_functions(&overall);
    return summary;
}

void wk_summary_free(wk_summary *summary) {
    for (uint32_t id = 0; id < summary->thread_count; id++)
        g_array_unref(summary->threads[id].functions);
    g_array_unref(summary->overall.functions);
    g_free(summary);
}
