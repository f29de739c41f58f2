#include "held_thread.h"

#include "wick/clock.h"

/* One stack cannot stand for a longer time than this, unless the one before it was the same. */
#define LONGEST_INTERVAL_NS (250 * WK_MILLISECOND)

enum {
    MOST_OWED_PERIODS = 10, /* of CPU time, which wait for a busy sample */
    BLUR_PERIODS = 2,       /* by which a tick may misplace a change of state */
};

/* Consecutive samples of one stack, and the pieces of spans that they cover. */
typedef struct {
    wk_delivered_sample last;
    uint32_t count;
    guint first_piece, end_piece;
    int64_t weight_ns; /* its claim on CPU time */
} run;

typedef struct {
    GArray *runs, *pieces;
    int64_t weight_ns;
    int64_t room_ns; /* the most CPU time that its runs can have used */
    bool waits;
} window;

static int64_t end_of(const wk_sample *span) {
    return span->start_ns + span->wall_ns;
}

/* Samples hold whole microseconds. */
static int64_t portion(int64_t amount_ns, int64_t part, int64_t whole) {
    double share = whole > 0 ? (double)part / (double)whole : 0;
    return (int64_t)((double)amount_ns * share) / WK_MICROSECOND * WK_MICROSECOND;
}

wk_held_thread *wk_held_thread_new(wk_recording *recording, int64_t period_ns) {
    wk_held_thread *thread = g_new(wk_held_thread, 1);
    *thread = (wk_held_thread){.recording = recording,
                               .period_ns = period_ns,
                               .spans = g_array_new(false, false, sizeof(wk_sample)),
                               .samples = g_array_new(false, false, sizeof(wk_delivered_sample))};
    return thread;
}

void wk_held_thread_free(wk_held_thread *thread) {
    g_array_unref(thread->spans);
    g_array_unref(thread->samples);
    g_free(thread->name);
    g_free(thread);
}

void wk_held_thread_add_span(wk_held_thread *thread, const wk_sample *span) {
    if (thread->name)
        g_array_append_val(thread->spans, *span);
    else
        wk_recording_add_sample(thread->recording, span);
}

int64_t wk_held_thread_oldest_ns(const wk_held_thread *thread) {
    return thread->spans->len ? g_array_index(thread->spans, wk_sample, 0).start_ns : INT64_MAX;
}

/* Moves the time up to `until_ns` from the spans at `*next` and after to `pieces`. */
static void cut(GArray *spans, guint *next, int64_t until_ns, GArray *pieces) {
    for (; *next < spans->len; ++*next) {
        wk_sample *span = &g_array_index(spans, wk_sample, *next), piece = *span;
        if (end_of(span) <= until_ns) {
            g_array_append_val(pieces, piece);
            continue;
        }
        if (span->start_ns >= until_ns)
            return;
        piece.wall_ns = until_ns - span->start_ns;
        piece.cpu_ns = portion(span->cpu_ns, piece.wall_ns, span->wall_ns);
        piece.count = (uint32_t)(span->count * piece.wall_ns / span->wall_ns);
        g_array_append_val(pieces, piece);
        span->start_ns = until_ns;
        span->wall_ns -= piece.wall_ns;
        span->cpu_ns -= piece.cpu_ns;
        span->count -= piece.count;
        return;
    }
}

static void pay(wk_held_thread *thread, const wk_sample *after, uint32_t stack, int64_t cpu_ns) {
    wk_sample paid = {
        .start_ns = end_of(after), .cpu_ns = cpu_ns, .thread = after->thread, .stack = stack};
    if (cpu_ns > 0)
        wk_recording_add_sample(thread->recording, &paid);
}

static void pay_overhead(wk_held_thread *thread, const wk_sample *after, int64_t kept_ns) {
    if (thread->owed_cpu_ns <= kept_ns)
        return;
    wk_stack_table *table = wk_recording_table(thread->recording);
    int64_t cpu_ns = portion(thread->owed_cpu_ns - kept_ns, 1, 1);
    pay(thread, after, wk_intern_marker(table, WK_ROOT_STACK, "(sampling overhead)"), cpu_ns);
    thread->owed_cpu_ns -= cpu_ns;
}

static void release_unsampled(wk_held_thread *thread, int64_t until_ns) {
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(wk_sample));
    guint next = 0;
    cut(thread->spans, &next, until_ns / WK_MICROSECOND * WK_MICROSECOND, pieces);
    g_array_remove_range(thread->spans, 0, next);
    for (guint i = 0; i < pieces->len; i++)
        wk_recording_add_sample(thread->recording, &g_array_index(pieces, wk_sample, i));
    if (pieces->len)
        pay_overhead(thread, &g_array_index(pieces, wk_sample, pieces->len - 1), 0);
}

/* Settles the states of a run's pieces, and its claim on CPU time. */
static void weigh(const wk_held_thread *thread, window *batch, run *each) {
    wk_sample *pieces = (wk_sample *)batch->pieces->data;
    int64_t wall_ns = 0, running_ns = 0, waiting_ns = 0, blur_ns = BLUR_PERIODS * thread->period_ns;
    for (guint i = each->first_piece; i < each->end_piece; i++) {
        wall_ns += pieces[i].wall_ns;
        running_ns += pieces[i].state == WK_STATE_RUNNING ? pieces[i].wall_ns : 0;
        waiting_ns += pieces[i].state > WK_STATE_RUNNABLE ? pieces[i].wall_ns : 0;
    }
    bool is_idle = each->last.kind == WK_DELIVERED_IDLE;
    bool is_blocked = waiting_ns > blur_ns;
    for (guint i = each->first_piece; i < each->end_piece; i++) {
        if (is_idle && pieces[i].state <= WK_STATE_RUNNABLE)
            pieces[i].state = WK_STATE_IO;
        else if (!is_idle && !is_blocked && pieces[i].state > WK_STATE_STOPPED)
            pieces[i].state = WK_STATE_RUNNING; /* a burst that fell between ticks */
    }
    if (is_idle || is_blocked)
        each->weight_ns = is_idle ? 0 : running_ns;
    batch->weight_ns += each->weight_ns;
    batch->room_ns += is_idle || is_blocked ? each->weight_ns : wall_ns;
    batch->waits |= is_idle || is_blocked;
}

static void emit(wk_held_thread *thread, const window *batch, const run *each, int64_t cpu_ns) {
    const wk_sample *pieces = (const wk_sample *)batch->pieces->data;
    int64_t wall_ns = 0, running_ns = 0;
    for (guint i = each->first_piece; i < each->end_piece; i++) {
        wall_ns += pieces[i].wall_ns;
        running_ns += pieces[i].state == WK_STATE_RUNNING ? pieces[i].wall_ns : 0;
    }
    int64_t count = each->count;
    for (guint i = each->first_piece; i < each->end_piece; i++) {
        wk_sample piece = pieces[i];
        bool runs = piece.state == WK_STATE_RUNNING;
        piece.stack = each->last.stack;
        piece.cpu_ns = runs ? portion(cpu_ns, piece.wall_ns, running_ns) : 0;
        piece.count = (uint32_t)(wall_ns ? count * piece.wall_ns / wall_ns : count);
        cpu_ns -= piece.cpu_ns;
        count -= piece.count;
        running_ns -= runs ? piece.wall_ns : 0;
        wall_ns -= piece.wall_ns;
        if (piece.wall_ns || piece.count)
            wk_recording_add_sample(thread->recording, &piece);
    }
    const wk_sample *last = &pieces[each->end_piece - 1];
    pay(thread, last, each->last.stack, cpu_ns);
    wk_gap gap = {last->thread, WK_GAP_TRUNCATED, last->start_ns, each->count};
    if (each->last.kind == WK_DELIVERED_TRUNCATED)
        wk_recording_add_gap(thread->recording, &gap);
}

static void emit_window(wk_held_thread *thread, window *batch) {
    if (!batch->pieces->len)
        return;
    for (guint i = 0; i < batch->pieces->len; i++)
        thread->owed_cpu_ns += g_array_index(batch->pieces, wk_sample, i).cpu_ns;
    for (guint i = 0; i < batch->runs->len; i++)
        weigh(thread, batch, &g_array_index(batch->runs, run, i));
    int64_t cpu_ns = batch->waits ? MIN(thread->owed_cpu_ns, batch->room_ns) : thread->owed_cpu_ns;
    for (guint i = 0; i < batch->runs->len; i++) {
        const run *each = &g_array_index(batch->runs, run, i);
        int64_t share_ns = portion(cpu_ns, each->weight_ns, batch->weight_ns);
        emit(thread, batch, each, share_ns);
        cpu_ns -= share_ns;
        batch->weight_ns -= each->weight_ns;
        thread->owed_cpu_ns -= share_ns;
    }
    bool is_last = !thread->spans->len && thread->has_all_spans;
    pay_overhead(thread, &g_array_index(batch->pieces, wk_sample, batch->pieces->len - 1),
                 is_last ? 0 : MOST_OWED_PERIODS * thread->period_ns);
}

static bool follows_gap(const wk_held_thread *thread, const wk_delivered_sample *sample) {
    int64_t longest_ns = MAX(LONGEST_INTERVAL_NS, 4 * thread->period_ns);
    return !thread->last.time_ns || (sample->time_ns - thread->last.time_ns > longest_ns &&
                                     sample->stack != thread->last.stack);
}

static void add_to_window(const wk_held_thread *thread, window *batch, guint first_piece,
                          const wk_delivered_sample *sample) {
    if (first_piece == batch->pieces->len)
        return;
    run *each = batch->runs->len ? &g_array_index(batch->runs, run, batch->runs->len - 1) : NULL;
    if (!each || each->last.stack != sample->stack) {
        g_array_append_val(batch->runs, ((run){.last = *sample, .first_piece = first_piece}));
        each = &g_array_index(batch->runs, run, batch->runs->len - 1);
    }
    each->count++;
    each->end_piece = batch->pieces->len;
    each->weight_ns += MIN(sample->time_ns - thread->last.time_ns, thread->period_ns);
}

/* Releases the samples that ticks have covered, up to the next gap. Returns false if none was. */
static bool release_window(wk_held_thread *thread) {
    if (!thread->spans->len)
        return false;
    const wk_delivered_sample *samples = (const wk_delivered_sample *)thread->samples->data;
    int64_t seen_ns = end_of(&g_array_index(thread->spans, wk_sample, thread->spans->len - 1));
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(run));
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(wk_sample));
    window batch = {.runs = runs, .pieces = pieces};
    guint taken = 0, next_span = 0;
    for (; taken < thread->samples->len; taken++) {
        const wk_delivered_sample *sample = &samples[taken];
        bool is_gap = follows_gap(thread, sample);
        if ((sample->time_ns > seen_ns && !thread->has_all_spans) || (is_gap && taken))
            break;
        if (is_gap)
            release_unsampled(thread, sample->time_ns - thread->period_ns);
        guint first_piece = pieces->len;
        cut(thread->spans, &next_span, sample->time_ns, pieces);
        add_to_window(thread, &batch, first_piece, sample);
        thread->last = *sample;
    }
    g_array_remove_range(thread->spans, 0, next_span);
    g_array_remove_range(thread->samples, 0, taken);
    emit_window(thread, &batch);
    return taken > 0;
}

void wk_held_thread_release(wk_held_thread *thread, int64_t give_up_ns) {
    while (release_window(thread))
        continue;
    if (!thread->spans->len && thread->has_all_spans)
        g_array_set_size(thread->samples, 0);
    if (!thread->samples->len)
        release_unsampled(thread, thread->has_all_samples ? INT64_MAX : give_up_ns);
}
