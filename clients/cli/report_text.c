#include <inttypes.h>
#include <stdio.h>

#include "report.h"
#include "tally.h"
#include "terminal.h"
#include "wick/clock.h"
#include "wick/phrase.h"

enum {
    FUNCTIONS_OVERALL = 20,
    FUNCTIONS_PER_THREAD = 5,
    PROCESSES = 10,
    THREADS = 30,
};

static double percent(int64_t part, int64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static wk_phrase weight_text(const wk_profile *profile, int64_t weight_us) {
    if (!profile->untimed)
        return wk_time_phrase(weight_us);
    wk_phrase count;
    g_snprintf(count.text, sizeof count.text, "%" PRId64, weight_us);
    return count;
}

static char *describe_process(const wk_process *process) {
    GString *line = g_string_new(process->name);
    if (*process->runtime)
        g_string_append_printf(line, " (%s)", process->runtime);
    if (process->exit_status != WK_STATUS_UNKNOWN)
        g_string_append_printf(line, ", exit status %d", process->exit_status);
    return g_string_free(line, false);
}

static void print_process(const wk_process *process) {
    g_autofree char *text = describe_process(process);
    if (process->pid)
        cli_print("Process %d: %s", process->pid, text);
    else
        cli_print("Process: %s", text);
}

typedef struct {
    const char *name;
    int64_t processes, total_us;
} program;

static int compare_programs(const void *left_row, const void *right_row) {
    const program *left = left_row, *right = right_row;
    if (left->total_us != right->total_us)
        return left->total_us > right->total_us ? -1 : 1;
    return g_strcmp0(left->name, right->name);
}

static program *program_of(GHashTable *programs, const wk_process *process) {
    program *row = g_hash_table_lookup(programs, process->name);
    if (!row) {
        row = g_new0(program, 1);
        row->name = process->name;
        g_hash_table_insert(programs, (void *)row->name, row);
    }
    return row;
}

/* A build has thousands of processes, but few programs. */
static void print_programs(const wk_profile *profile, const wk_summary *summary) {
    g_autoptr(GHashTable) programs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint id = 0; id < profile->processes->len; id++)
        program_of(programs, wk_profile_process(profile, id))->processes++;
    g_autofree bool *totalled = wk_totalled_threads(profile);
    for (uint32_t id = 0; id < summary->thread_count; id++)
        if (totalled[id])
            program_of(programs,
                       wk_profile_process(profile, wk_profile_thread(profile, id)->process))
                ->total_us += summary->threads[id].total_us;
    g_autoptr(GList) rows = g_list_sort(g_hash_table_get_values(programs), compare_programs);
    cli_print("%u processes, by program:", profile->processes->len);
    guint shown = 0;
    for (const GList *link = rows; link && shown < PROCESSES; link = link->next, shown++) {
        const program *row = link->data;
        cli_print("  %10s %5.1f%%  %6" PRId64 " x %s", weight_text(profile, row->total_us).text,
                  percent(row->total_us, summary->overall.total_us), row->processes, row->name);
    }
    if (g_hash_table_size(programs) > shown)
        cli_print("  and %s",
                  wk_count_phrase(g_hash_table_size(programs) - shown, "more program").text);
}

static void print_processes(const wk_profile *profile, const wk_summary *summary) {
    bool few = profile->processes->len <= PROCESSES;
    guint shown = 0;
    for (guint id = 0; id < profile->processes->len && shown < PROCESSES; id++) {
        const wk_process *process = wk_profile_process(profile, id);
        if (few || process->exit_status != WK_STATUS_UNKNOWN) {
            print_process(process);
            shown++;
        }
    }
    if (!few)
        print_programs(profile, summary);
}

static void print_amount(const wk_profile *profile, const wk_breakdown *overall) {
    if (overall->calls && !overall->samples) {
        cli_print("%s in %s", wk_count_phrase(overall->calls, "call").text,
                  wk_count_phrase(profile->threads->len, "thread").text);
        return;
    }
    if (!overall->samples && overall->wall_us && !profile->stats.ticks) {
        cli_print("%s; the file has times, but no count of samples",
                  wk_count_phrase(profile->threads->len, "thread").text);
        return;
    }
    int64_t dropped = wk_batch_gap_count(profile, WK_GAP_DROPPED);
    g_autoptr(cli_tally) tally = cli_tally_new();
    cli_tally_add(tally, profile);
    g_autofree char *held = cli_tally_text(tally);
    cli_print("%s, %" PRId64 " dropped (%.2f%%), %" PRId64 " truncated", held, dropped,
              percent(dropped, overall->samples), wk_batch_gap_count(profile, WK_GAP_TRUNCATED));
}

static void print_sampler(const wk_profile *profile, const wk_breakdown *overall) {
    const wk_sampler_stats *stats = &profile->stats;
    if (stats->sampled_ns && !stats->ticks)
        cli_print("Sampled for %s", wk_time_phrase(stats->sampled_ns / WK_MICROSECOND).text);
    else if (stats->sampled_ns)
        cli_print("Sampled for %s at %.0f Hz, using %.1f%% of a core; %.1f%% of ticks were late",
                  wk_time_phrase(stats->sampled_ns / WK_MICROSECOND).text,
                  (double)stats->ticks * WK_SECOND / (double)stats->sampled_ns,
                  percent(stats->sampler_cpu_ns, stats->sampled_ns),
                  percent(stats->late_ticks, stats->ticks));
    print_amount(profile, overall);
    for (guint i = 0; i < profile->notices->len; i++)
        cli_print("Note: %s", (const char *)profile->notices->pdata[i]);
    if (profile->cut_off)
        cli_print("Note: the file was cut off, so the end of the recording is missing");
}

static void print_states(const wk_profile *profile, const wk_breakdown *times) {
    if (profile->untimed && times->cpu_us == times->wall_us) {
        cli_print("  %s", wk_count_phrase(times->total_us, "sample").text);
        return;
    }
    g_autoptr(GString) line = g_string_new(NULL);
    for (int state = 0; state < WK_STATE_COUNT; state++) {
        double share = percent(times->state_us[state], times->wall_us);
        if (share >= 0.05)
            g_string_append_printf(line, "%s %s %.1f%%", line->len ? "," : ":",
                                   wk_state_name(state), share);
    }
    cli_print("  CPU %s, wall %s%s", weight_text(profile, times->cpu_us).text,
              weight_text(profile, times->wall_us).text, line->str);
}

static char *describe_place(const wk_frame *frame) {
    if (!*frame->file)
        return g_strdup("");
    return frame->line ? g_strdup_printf(" (%s:%u)", frame->file, frame->line)
                       : g_strdup_printf(" (%s)", frame->file);
}

static void print_functions(const wk_profile *profile, const wk_breakdown *times, guint limit) {
    const GArray *rows = times->functions;
    if (rows->len)
        cli_print("  %17s  %17s  %s%s", "self", "total", times->calls ? "    calls  " : "",
                  "function");
    for (guint i = 0; i < MIN(rows->len, limit); i++) {
        const wk_function_time *time = &g_array_index(rows, wk_function_time, i);
        const wk_frame *frame = wk_frame_at(profile->table, time->frame);
        g_autofree char *place = describe_place(frame);
        g_autofree char *calls =
            times->calls ? g_strdup_printf("%9" PRId64 "  ", time->calls) : g_strdup("");
        cli_print("  %10s %5.1f%%  %10s %5.1f%%  %s%s%s", weight_text(profile, time->self_us).text,
                  percent(time->self_us, times->total_us),
                  weight_text(profile, time->total_us).text,
                  percent(time->total_us, times->total_us), calls,
                  cli_function_name(profile, time->frame), place);
    }
    if (rows->len > limit)
        cli_print("  and %s", wk_count_phrase(rows->len - limit, "more function").text);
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
    for (guint i = 0; i < MIN(order->len, THREADS); i++) {
        uint32_t id = g_array_index(order, uint32_t, i);
        const wk_thread *thread = wk_profile_thread(profile, id);
        putchar('\n');
        int pid = wk_profile_process(profile, thread->process)->pid;
        if (thread->kind == WK_THREAD_TASK)
            cli_print("Task %s (pid %d)", thread->name, pid);
        else if (!pid && !thread->tid)
            cli_print("Thread %s (of %s)", thread->name,
                      wk_profile_process(profile, thread->process)->name);
        else
            cli_print("Thread %s (pid %d, tid %d)", thread->name, pid, thread->tid);
        print_states(profile, &summary->threads[id]);
        if (summary->thread_count > 1) /* or they are the ones above */
            print_functions(profile, &summary->threads[id], FUNCTIONS_PER_THREAD);
    }
    if (order->len > THREADS) {
        putchar('\n');
        cli_print("and %s, each with less; --thread picks them, and --json has all",
                  wk_count_phrase(order->len - THREADS, "more thread").text);
    }
}

void cli_report_text(const wk_profile *profile, const wk_summary *summary) {
    const wk_breakdown *overall = &summary->overall;
    print_processes(profile, summary);
    print_sampler(profile, overall);
    if (summary->clock == WK_CLOCK_CPU && overall->cpu_us != overall->wall_us &&
        overall->cpu_us < profile->stats.sampled_ns / 10000)
        cli_print("Note: it ran for under a tenth of the time; --clock wall shows where it waited");
    putchar('\n');
    if (profile->untimed)
        cli_print("All threads, by samples");
    else
        cli_print("All threads, by %s time", summary->clock == WK_CLOCK_CPU ? "CPU" : "wall-clock");
    print_states(profile, overall);
    print_functions(profile, overall, FUNCTIONS_OVERALL);
    print_threads(profile, summary);
}
