#include "track.h"

#include "wick/clock.h"

/* How long CPU time may wait for a tick that finds the thread running. */
#define LONGEST_DEBT_NS WK_SECOND

/* Samples hold whole microseconds, which halves the size of files. Remainders carry over. */
static int64_t whole_microseconds(int64_t time_ns) {
    return time_ns / WK_MICROSECOND * WK_MICROSECOND;
}

static int64_t end_of(const wk_sample *sample) {
    return sample->start_ns + sample->wall_ns;
}

wk_track wk_track_begin(wk_recording *recording, uint32_t thread, int64_t start_ns) {
    return (wk_track){.recording = recording,
                      .open = {.thread = thread, .start_ns = whole_microseconds(start_ns)}};
}

static void close_open_sample(wk_track *track) {
    wk_sample *open = &track->open;
    bool has_weight = open->wall_ns || open->cpu_ns || open->count;
    if (has_weight && track->held)
        wk_held_thread_add_span(track->held, open);
    else if (has_weight && track->naming)
        wk_naming_add_sample(track->naming, open);
    else if (has_weight)
        wk_recording_add_sample(track->recording, open);
    open->start_ns = end_of(open);
    open->wall_ns = open->cpu_ns = open->count = 0;
}

static void switch_to(wk_track *track, uint32_t stack, wk_state state) {
    if (track->open.stack == stack && track->open.state == state)
        return;
    close_open_sample(track);
    track->open.stack = stack;
    track->open.state = state;
}

/* Only running samples carry CPU time, so this may make one that takes no wall time. */
static void pay_cpu(wk_track *track, uint32_t stack) {
    int64_t paid_ns = whole_microseconds(track->owed_cpu_ns);
    track->owed_since_ns = end_of(&track->open);
    if (paid_ns <= 0)
        return;
    switch_to(track, stack, WK_STATE_RUNNING);
    track->open.cpu_ns += paid_ns;
    track->owed_cpu_ns -= paid_ns;
}

void wk_track_add_cpu(wk_track *track, int64_t cpu_ns) {
    track->owed_cpu_ns += cpu_ns;
}

static bool was_seen_awake(const wk_track *track, int64_t now_ns) {
    return track->awake_stack && now_ns - track->awake_ns < 2 * LONGEST_DEBT_NS;
}

void wk_track_tick(wk_track *track, int64_t now_ns, uint32_t stack, wk_state state) {
    /* Threads tend to lose their core at system calls, so where one waits for it says little about
     * where it ran. That serves only for a thread that is never seen running. */
    if (state == WK_STATE_RUNNING && !track->is_charged)
        pay_cpu(track, stack);
    if (state == WK_STATE_RUNNING ||
        (state == WK_STATE_RUNNABLE && !was_seen_awake(track, now_ns))) {
        track->awake_stack = stack;
        track->awake_ns = now_ns;
    }
    switch_to(track, stack, state);
    wk_track_repeat(track, MAX(now_ns, end_of(&track->open)), 1);
}

void wk_track_skip(wk_track *track, int64_t now_ns, uint32_t stack, wk_state state) {
    if (!track->is_charged)
        pay_cpu(track, stack);
    switch_to(track, stack, state);
    wk_track_repeat(track, MAX(now_ns, end_of(&track->open)), 0);
}

void wk_track_charge(wk_track *track, uint32_t stack, int64_t cpu_ns, int64_t until_ns,
                     uint32_t ticks) {
    int64_t paid_ns = whole_microseconds(CLAMP(track->owed_cpu_ns, 0, cpu_ns));
    switch_to(track, stack, WK_STATE_RUNNING);
    track->open.cpu_ns += paid_ns;
    track->owed_cpu_ns -= paid_ns;
    wk_track_repeat(track, MAX(until_ns, end_of(&track->open)), ticks);
}

void wk_track_resume(wk_track *track, int64_t now_ns) {
    if (now_ns <= end_of(&track->open))
        return;
    close_open_sample(track);
    track->open.start_ns = whole_microseconds(now_ns);
}

void wk_track_was_runnable(wk_track *track, int64_t duration_ns) {
    wk_sample *open = &track->open;
    if (open->state <= WK_STATE_RUNNABLE || !open->wall_ns)
        return;
    int64_t wall_ns = MIN(whole_microseconds(duration_ns), open->wall_ns);
    uint32_t count =
        (uint32_t)((double)open->count * (double)wall_ns / (double)open->wall_ns + 0.5);
    open->wall_ns -= wall_ns;
    open->count -= count;
    switch_to(track, open->stack, WK_STATE_RUNNABLE);
    open->wall_ns = wall_ns;
    open->count = count;
}

void wk_track_flush(wk_track *track, bool last) {
    wk_sample current = track->open;
    int64_t now_ns = end_of(&current);
    if (last || (!track->is_charged && now_ns - track->owed_since_ns >= LONGEST_DEBT_NS)) {
        /* A thread that is never caught awake spends its CPU time on waking up where it waits. */
        pay_cpu(track, was_seen_awake(track, now_ns) ? track->awake_stack : current.stack);
    }
    close_open_sample(track);
    track->open.stack = current.stack;
    track->open.state = current.state;
}
