/* Which time a diff counts. CPU time all counts. Of the rest:
 *
 *   - Waiting for a core or the GIL, and being stopped, never do. They measure the machine, or time
 *     that another thread has as CPU.
 *   - Sleep and I/O count in a thread that does work. Whether it does is a ramp and not a step, so
 *     that a thread near the limit cannot count in one run and vanish in the next. Work in
 *     either run will do, since a bad enough sleep leaves its thread little time to work.
 *   - A lock, or a child process, is how an idle pool waits for tasks and a coordinator for
 *     results. That counts only as far as the activity of the other threads is too short to explain
 *     it, and only once however many threads stand still together.
 */
#include <math.h>

#include "diff_steps.h"
#include "wick/clock.h"
#include "wick/summary.h"

/* A thread's CPU time over that of the busiest one. */
static const double IDLE_BELOW = 0.05, WORKING_ABOVE = 0.15;

static const double USUAL_PERIOD_NS = WK_MILLISECOND;

typedef struct {
    double cpu_ns;
    double active_ns;                 /* running, or ready to */
    double runnable_ns;               /* the part of that without a core */
    double outside_ns;                /* in sleep and I/O */
    double inside_ns;                 /* in other waits */
    double working;                   /* from 0 to 1 */
    double outside_part, inside_part; /* how much of each counts */
    double stretch;                   /* the part of its I/O that is wk_amount.stretch_ns */
} thread_time;

static bool waits_outside(wk_state state) {
    return state == WK_STATE_SLEEP || state == WK_STATE_IO;
}

static bool waits_inside(wk_state state) {
    return state == WK_STATE_LOCK || state == WK_STATE_OTHER;
}

bool wk_is_v8_idle(const wk_profile *profile, const wk_total *weight) {
    const wk_frame *frame =
        wk_frame_at(profile->table, wk_stack_at(profile->table, weight->stack)->frame);
    return weight->state == WK_STATE_RUNNING && !frame->file_id &&
           g_str_equal(frame->name, "(idle)");
}

/* V8's idle time becomes I/O, as it is when Wick records Node itself. */
static bool next_weight(wk_weights *each) {
    if (!wk_weights_next(each))
        return false;
    if (wk_is_v8_idle(each->batch, &each->weight)) {
        each->weight.state = WK_STATE_IO;
        each->weight.cpu_ns = 0;
    }
    return true;
}

typedef struct {
    const wk_profile *profile;
    const bool *totalled;
    bool has_cpu; /* if not, as in a file with only a wall clock, running time stands in for it */
    bool sampled; /* if not, calls were timed one by one, or the file does not say */
    double longest_sample_ns;
} source;

static source describe_source(const wk_profile *profile, const bool *totalled) {
    source described = {profile, totalled, false, false, INFINITY};
    bool has_calls = false;
    for (wk_weights each = {.batch = profile}; next_weight(&each);) {
        described.has_cpu |= each.weight.cpu_ns > 0;
        described.sampled |= each.weight.count > 0;
        has_calls |= each.weight.calls > 0;
    }
    /* Wick's own traces and speedscope files have spans, but not how many ticks each had. */
    if (!described.sampled && profile->chunks->len && !has_calls) {
        described.sampled = true;
        described.longest_sample_ns = USUAL_PERIOD_NS;
    }
    return described;
}

static double cpu_of(const source *from, const wk_total *weight) {
    if (from->has_cpu)
        return (double)weight->cpu_ns;
    return weight->state == WK_STATE_RUNNING ? (double)weight->wall_ns : 0;
}

static thread_time *time_threads(const source *from) {
    thread_time *threads = g_new0(thread_time, from->profile->threads->len);
    for (wk_weights each = {.batch = from->profile}; next_weight(&each);) {
        if (!from->totalled[each.weight.thread])
            continue;
        thread_time *thread = &threads[each.weight.thread];
        thread->cpu_ns += cpu_of(from, &each.weight);
        if (each.weight.state == WK_STATE_RUNNABLE)
            thread->runnable_ns += (double)each.weight.wall_ns;
        if (waits_outside(each.weight.state))
            thread->outside_ns += (double)each.weight.wall_ns;
        else if (waits_inside(each.weight.state))
            thread->inside_ns += (double)each.weight.wall_ns;
        else
            thread->active_ns += (double)each.weight.wall_ns;
    }
    return threads;
}

static double *rate_work(const wk_profile *profile) {
    g_autofree bool *totalled = wk_totalled_threads(profile);
    source from = describe_source(profile, totalled);
    g_autofree thread_time *threads = time_threads(&from);
    double *working = g_new0(double, profile->threads->len), most_cpu_ns = 0;
    for (guint id = 0; id < profile->threads->len; id++)
        most_cpu_ns = MAX(most_cpu_ns, threads[id].cpu_ns);
    for (guint id = 0; most_cpu_ns > 0 && id < profile->threads->len; id++) {
        double ratio = threads[id].cpu_ns / most_cpu_ns;
        working[id] = CLAMP((ratio - IDLE_BELOW) / (WORKING_ABOVE - IDLE_BELOW), 0, 1);
    }
    return working;
}

/* Threads pair up by name, and those of one name by their order. */
void wk_rate_threads(const wk_profile *const profiles[WK_SIDES], double *working[WK_SIDES]) {
    working[WK_OLD] = rate_work(profiles[WK_OLD]);
    working[WK_NEW] = rate_work(profiles[WK_NEW]);
    g_autoptr(GHashTable) old_by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_queue_free);
    for (guint id = 0; id < profiles[WK_OLD]->threads->len; id++) {
        const char *name = wk_profile_thread(profiles[WK_OLD], id)->name;
        if (!g_hash_table_contains(old_by_name, name))
            g_hash_table_insert(old_by_name, (void *)name, g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(old_by_name, name), &working[WK_OLD][id]);
    }
    for (guint id = 0; id < profiles[WK_NEW]->threads->len; id++) {
        const char *name = wk_profile_thread(profiles[WK_NEW], id)->name;
        GQueue *namesakes = g_hash_table_lookup(old_by_name, name);
        double *partner = namesakes ? g_queue_pop_head(namesakes) : NULL;
        if (partner)
            *partner = working[WK_NEW][id] = fmax(*partner, working[WK_NEW][id]);
    }
}

/* Added up over all threads. */
static double busy_time(const thread_time *threads, guint count) {
    double busy_ns = 0;
    for (guint id = 0; id < count; id++)
        busy_ns += threads[id].active_ns + threads[id].working * threads[id].outside_ns;
    return busy_ns;
}

/* The job lasts as long as this thread, however little it computes. An exec keeps the pid. */
static bool is_main_thread(const wk_profile *profile, guint id) {
    const wk_thread *thread = wk_profile_thread(profile, id);
    int32_t pid = wk_profile_process(profile, 0)->pid;
    return thread->tid == pid && wk_profile_process(profile, thread->process)->pid == pid;
}

/* The part of a thread's waits that the others do not explain. It shares that between the thread's
 * `inside_part` and `outside_part`, and returns its length. */
static double find_stall(thread_time *thread, bool is_main, double busy_ns) {
    double inside = is_main ? 1 : thread->working, outside = is_main ? 1 - thread->working : 0;
    double suspect_ns = inside * thread->inside_ns + outside * thread->outside_ns;
    double others_ns = busy_ns - thread->active_ns - thread->working * thread->outside_ns;
    if (suspect_ns <= MAX(others_ns, 0))
        return 0;
    double stall_ns = suspect_ns - others_ns;
    thread->inside_part = inside * stall_ns / suspect_ns;
    thread->outside_part = outside * stall_ns / suspect_ns;
    return stall_ns;
}

/* Reading a pipe from another process of the job takes longer when that one waits for a core. */
static void estimate_stretch(const wk_profile *profile, thread_time *threads) {
    g_autofree thread_time *processes = g_new0(thread_time, profile->processes->len);
    double active_ns = 0, runnable_ns = 0;
    for (guint id = 0; id < profile->threads->len; id++) {
        thread_time *process = &processes[wk_profile_thread(profile, id)->process];
        process->active_ns += threads[id].active_ns;
        process->runnable_ns += threads[id].runnable_ns;
        active_ns += threads[id].active_ns;
        runnable_ns += threads[id].runnable_ns;
    }
    for (guint id = 0; id < profile->threads->len; id++) {
        const thread_time *own = &processes[wk_profile_thread(profile, id)->process];
        if (runnable_ns > own->runnable_ns)
            threads[id].stretch = (runnable_ns - own->runnable_ns) /
                                  fmax(active_ns - own->active_ns, threads[id].outside_ns);
    }
}

static thread_time *apportion_waits(const source *from, const double *working) {
    guint count = from->profile->threads->len;
    thread_time *threads = time_threads(from);
    for (guint id = 0; id < count; id++)
        threads[id].working = working[id];
    double busy_ns = busy_time(threads, count), longest_stall_ns = 0, stalls_ns = 0;
    for (guint id = 0; id < count; id++) {
        double stall_ns = find_stall(&threads[id], is_main_thread(from->profile, id), busy_ns);
        longest_stall_ns = MAX(longest_stall_ns, stall_ns);
        stalls_ns += stall_ns;
    }
    estimate_stretch(from->profile, threads);
    double once = stalls_ns > 0 ? longest_stall_ns / stalls_ns : 0;
    for (guint id = 0; id < count; id++) {
        threads[id].inside_part *= once;
        threads[id].outside_part = threads[id].outside_part * once + threads[id].working;
    }
    return threads;
}

static double waiting_of(const thread_time *thread, const wk_total *weight) {
    if (waits_outside(weight->state))
        return thread->outside_part * (double)weight->wall_ns;
    return waits_inside(weight->state) ? thread->inside_part * (double)weight->wall_ns : 0;
}

/* A late tick stands for more time than the others, and so brings more doubt. A burst of CPU time
 * between two ticks stands for less, but where it was spent is known no better. */
static wk_amount amount_of(const source *from, const wk_total *weight, double ns) {
    const wk_sampler_stats *stats = &from->profile->stats;
    double period_ns = stats->ticks ? (double)stats->sampled_ns / (double)stats->ticks : 0;
    double sample_ns = fmin(MAX((double)weight->wall_ns, ns) / (double)MAX(weight->count, 1),
                            from->longest_sample_ns);
    return (wk_amount){.ns = ns,
                       .variance = from->sampled ? ns * fmax(period_ns, fmin(ns, sample_ns)) : 0};
}

wk_amount *wk_weigh_stacks(const wk_profile *profile, const double *working, wk_measure measure) {
    g_autofree bool *totalled = wk_totalled_threads(profile);
    source from = describe_source(profile, totalled);
    g_autofree thread_time *threads =
        measure == WK_MEASURE_CPU ? NULL : apportion_waits(&from, working);
    wk_amount *stacks = g_new0(wk_amount, profile->stack_count);
    for (wk_weights each = {.batch = profile}; next_weight(&each);) {
        const wk_total *weight = &each.weight;
        if (!totalled[weight->thread])
            continue;
        double ns = threads ? waiting_of(&threads[weight->thread], weight) : cpu_of(&from, weight);
        wk_amount amount = amount_of(&from, weight, ns);
        if (threads && weight->state == WK_STATE_IO)
            amount.stretch_ns = ns * threads[weight->thread].stretch;
        wk_amount_add(&stacks[weight->stack], amount);
    }
    return stacks;
}
