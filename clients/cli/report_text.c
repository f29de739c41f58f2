#include <inttypes.h>
#include <stdio.h>

#include "report.h"
#include "tally.h"
#include "terminal.h"
#include "wick/clock.h"

enum {
    FUNCTIONS_OVERALL = 20,
    FUNCTIONS_PER_THREAD = 5,
};

static double percent(int64_t part, int64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void print_processes(const wk_profile *profile) {
    for (guint id = 0; id < profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(profile, id);
        g_autoptr(GString) line = g_string_new(process->name);
        if (*process->runtime)
            g_string_append_printf(line, " (%s)", process->runtime);
        if (process->exit_status != WK_STATUS_UNKNOWN)
            g_string_append_printf(line, ", exit status %d", process->exit_status);
        cli_print("Process %d: %s", process->pid, line->str);
    }
}

static void print_sampler(const wk_profile *profile, int64_t samples) {
    const wk_sampler_stats *stats = &profile->stats;
    if (stats->sampled_ns)
        cli_print("Sampled for %s at %.0f Hz, using %.1f%% of a core; %.1f%% of ticks were late",
                  cli_time(stats->sampled_ns / WK_MICROSECOND).text,
                  (double)stats->ticks * WK_SECOND / (double)stats->sampled_ns,
                  percent(stats->sampler_cpu_ns, stats->sampled_ns),
                  percent(stats->late_ticks, stats->ticks));
    int64_t dropped = wk_batch_gap_count(profile, WK_GAP_DROPPED);
    g_autoptr(cli_tally) tally = cli_tally_new();
    cli_tally_add(tally, profile);
    g_autofree char *held = cli_tally_text(tally);
    cli_print("%s, %" PRId64 " dropped (%.2f%%), %" PRId64 " truncated", held, dropped,
              percent(dropped, samples), wk_batch_gap_count(profile, WK_GAP_TRUNCATED));
    for (guint i = 0; i < profile->notices->len; i++)
        cli_print("Note: %s", (const char *)profile->notices->pdata[i]);
    if (profile->cut_off)
        cli_print("Note: the file was cut off, so the end of the recording is missing");
}

static void print_states(const wk_breakdown *times) {
    g_autoptr(GString) line = g_string_new(NULL);
    for (int state = 0; state < WK_STATE_COUNT; state++) {
        double share = percent(times->state_us[state], times->wall_us);
        if (share >= 0.05)
            g_string_append_printf(line, "%s %s %.1f%%", line->len ? "," : ":",
                                   wk_state_name(state), share);
    }
    cli_print("  CPU %s, wall %s%s", cli_time(times->cpu_us).text, cli_time(times->wall_us).text,
              line->str);
}

static void print_functions(const wk_profile *profile, const wk_breakdown *times, guint limit) {
    const GArray *rows = times->functions;
    if (rows->len)
        cli_print("  %17s  %17s  %s", "self", "total", "function");
    for (guint i = 0; i < MIN(rows->len, limit); i++) {
        const wk_function_time *time = &g_array_index(rows, wk_function_time, i);
        const wk_frame *frame = wk_frame_at(profile->table, time->frame);
        g_autofree char *place =
            *frame->file ? g_strdup_printf(" (%s:%u)", frame->file, frame->line) : g_strdup("");
        cli_print("  %10s %5.1f%%  %10s %5.1f%%  %s%s", cli_time(time->self_us).text,
                  percent(time->self_us, times->total_us), cli_time(time->total_us).text,
                  percent(time->total_us, times->total_us), cli_function_name(profile, time->frame),
                  place);
    }
    if (rows->len > limit)
        cli_print("  and %s", cli_count(rows->len - limit, "more function").text);
}

static int compare_threads(const void *left_id, const void *right_id, void *data) {
    const wk_summary *summary = data;
    int64_t left = summary->threads[*(const uint32_t *)left_id].total_us;
    int64_t right = summary->threads[*(const uint32_t *)right_id].total_us;
    return (left < right) - (left > right);
}

static void print_threads(const wk_profile *profile, const wk_summary *summary) {
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 0; id < summary->thread_count; id++)
        g_array_append_val(order, id);
    g_array_sort_with_data(order, compare_threads, (void *)summary);
    for (guint i = 0; i < order->len; i++) {
        uint32_t id = g_array_index(order, uint32_t, i);
        const wk_thread *thread = wk_profile_thread(profile, id);
        putchar('\n');
        int pid = wk_profile_process(profile, thread->process)->pid;
        if (thread->kind == WK_THREAD_TASK)
            cli_print("Task %s (pid %d)", thread->name, pid);
        else
            cli_print("Thread %s (pid %d, tid %d)", thread->name, pid, thread->tid);
        print_states(&summary->threads[id]);
        if (summary->thread_count > 1) /* or they are the ones above */
            print_functions(profile, &summary->threads[id], FUNCTIONS_PER_THREAD);
    }
}

void cli_report_text(const wk_profile *profile, const wk_summary *summary) {
    const wk_breakdown *overall = &summary->overall;
    print_processes(profile);
    print_sampler(profile, overall->samples);
    if (summary->clock == WK_CLOCK_CPU && overall->cpu_us < profile->stats.sampled_ns / 10000)
        cli_print("Note: it ran for under a tenth of the time; --clock wall shows where it waited");
    putchar('\n');
    cli_print("All threads, by %s time", summary->clock == WK_CLOCK_CPU ? "CPU" : "wall-clock");
    print_states(overall);
    print_functions(profile, overall, FUNCTIONS_OVERALL);
    print_threads(profile, summary);
}
