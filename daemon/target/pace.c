#include "pace.h"

#include "wick/clock.h"
#include "wick/procfs.h"

#define BUDGET_SHARE 0.25
#define BUDGET_HEADROOM 0.9
#define LOWEST_RATE_HZ 5.0
#define WINDOW_NS (200 * WK_MILLISECOND)
#define LONGEST_QUIET_LAG_NS WK_SECOND
#define SHORTEST_INTERRUPT_PERIOD_NS (10 * WK_MICROSECOND) /* the kernel's, for a perf clock */

/* A short delay is made up for, which keeps the rate. A long one would end in a burst of ticks. */
enum {
    MOST_PERIODS_MADE_UP = 8
};

int64_t wk_interrupt_period_ns(const wk_engine_options *options) {
    int64_t period_ns = WK_SECOND / (options->rate_hz ? options->rate_hz : WK_DEFAULT_RATE_HZ);
    return MAX(period_ns, SHORTEST_INTERRUPT_PERIOD_NS);
}

void wk_pace_init(wk_pace *pace, wk_recording *recording, uint32_t rate_hz) {
    double asked_hz = rate_hz ? rate_hz : WK_DEFAULT_RATE_HZ, quota = wk_cgroup_cpu_quota();
    *pace = (wk_pace){
        .recording = recording,
        .random = g_rand_new(),
        .asked_hz = asked_hz,
        .rate_hz = asked_hz,
        .budget = rate_hz ? 0 : BUDGET_SHARE * (quota > 0 && quota < 1 ? quota : 1),
    };
}

void wk_pace_clear(wk_pace *pace) {
    g_rand_free(pace->random);
}

int64_t wk_pace_period_ns(const wk_pace *pace) {
    return (int64_t)((double)WK_SECOND / pace->rate_hz);
}

void wk_pace_resume(wk_pace *pace, int64_t now_ns) {
    pace->deadline_ns = pace->counted_ns = now_ns;
    pace->counted_cpu_ns = wk_thread_cpu_ns();
}

void wk_pace_tick(wk_pace *pace, int64_t now_ns) {
    int64_t period_ns = wk_pace_period_ns(pace), late_ns = now_ns - pace->deadline_ns;
    pace->stats.ticks++;
    pace->stats.late_ticks += late_ns > period_ns;
    pace->stats.sampled_ns += now_ns - pace->counted_ns;
    pace->counted_ns = now_ns;
    if (late_ns > MOST_PERIODS_MADE_UP * period_ns)
        pace->deadline_ns = now_ns;
    /* The phase takes a random walk, so ticks cannot lock on to periodic work. */
    pace->deadline_ns += (int64_t)((double)period_ns * g_rand_double_range(pace->random, 0.5, 1.5));
}

static void announce(wk_pace *pace) {
    if (pace->announced_hz > 0 && pace->rate_hz > pace->announced_hz / 2)
        return;
    pace->announced_hz = pace->rate_hz;
    g_autofree char *notice = g_strdup_printf(
        "sampling slowed from %.0f Hz to %.0f Hz to stay under %.2g%% of a core; --rate overrides "
        "that",
        pace->asked_hz, pace->rate_hz, pace->budget * 100);
    wk_recording_add_notice(pace->recording, notice);
}

static void adapt_rate(wk_pace *pace, const wk_sampler_stats *window) {
    double cores = (double)window->sampler_cpu_ns / (double)window->sampled_ns;
    double affordable_hz = BUDGET_HEADROOM * pace->budget * (double)WK_SECOND *
                           (double)window->ticks / (double)MAX(window->sampler_cpu_ns, 1);
    /* One costly window is usually the first sight of many threads or functions. */
    pace->windows_over_budget = cores > pace->budget ? pace->windows_over_budget + 1 : 0;
    if (pace->windows_over_budget >= 2) {
        pace->rate_hz = CLAMP(affordable_hz, LOWEST_RATE_HZ, pace->rate_hz);
        announce(pace);
    } else if (affordable_hz > pace->rate_hz) {
        pace->rate_hz = MIN(affordable_hz, pace->asked_hz);
    }
}

/* The weights stay true, but the user should know that there are few of them. */
static void watch_for_lag(wk_pace *pace, const wk_sampler_stats *window) {
    double achieved_hz = (double)window->ticks * (double)WK_SECOND / (double)window->sampled_ns;
    pace->lagging_ns = achieved_hz < pace->rate_hz / 2 ? pace->lagging_ns + window->sampled_ns : 0;
    if (pace->lagging_ns < LONGEST_QUIET_LAG_NS || pace->announced_lag)
        return;
    pace->announced_lag = true;
    g_autofree char *notice = g_strdup_printf(
        "sampling fell to %.0f Hz of %.0f Hz, because the machine is busy or the rate too high",
        achieved_hz, pace->rate_hz);
    wk_recording_add_notice(pace->recording, notice);
}

void wk_pace_report(wk_pace *pace) {
    if (!pace->stats.ticks)
        return;
    int64_t cpu_ns = wk_thread_cpu_ns();
    pace->stats.sampler_cpu_ns = cpu_ns - pace->counted_cpu_ns;
    pace->counted_cpu_ns = cpu_ns;
    wk_recording_add_stats(pace->recording, &pace->stats);

    pace->window.ticks += pace->stats.ticks;
    pace->window.sampled_ns += pace->stats.sampled_ns;
    pace->window.sampler_cpu_ns += pace->stats.sampler_cpu_ns;
    pace->stats = (wk_sampler_stats){0};
    if (pace->window.sampled_ns < WINDOW_NS)
        return;
    watch_for_lag(pace, &pace->window);
    if (pace->budget > 0)
        adapt_rate(pace, &pace->window);
    pace->window = (wk_sampler_stats){0};
}
