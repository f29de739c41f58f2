/* When ticks come: at random around the rate, and slower if they would cost too much. */
#pragma once

#include "wick/engine.h"

typedef struct {
    wk_recording *recording;
    GRand *random;
    double asked_hz, rate_hz;
    double budget; /* in cores; 0 when the user chose the rate */
    int64_t deadline_ns;
    wk_sampler_stats stats; /* since the last report */
    int64_t counted_ns, counted_cpu_ns;
    wk_sampler_stats window; /* since the rate was last judged */
    int windows_over_budget;
    double announced_hz;
    int64_t lagging_ns;
    bool announced_lag;
} wk_pace;

/* The period for perf events and agents, which interrupt the job to sample it. */
int64_t wk_interrupt_period_ns(const wk_engine_options *options);

/* A `rate_hz` of 0 means the default rate, within a budget. Call all on the sampling thread. */
void wk_pace_init(wk_pace *pace, wk_recording *recording, uint32_t rate_hz);
void wk_pace_clear(wk_pace *pace);

int64_t wk_pace_period_ns(const wk_pace *pace);

/* There is something to sample again, after a time with nothing. */
void wk_pace_resume(wk_pace *pace, int64_t now_ns);

/* Counts a tick and sets the next deadline. */
void wk_pace_tick(wk_pace *pace, int64_t now_ns);

/* Adds its counts to the recording, and adapts the rate to what sampling has cost. */
void wk_pace_report(wk_pace *pace);
