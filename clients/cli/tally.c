#include "tally.h"

#include "terminal.h"
#include "wick/phrase.h"

typedef struct {
    int64_t rows, samples;
} count;

typedef struct {
    count threads, tasks;
} process_counts;

typedef struct {
    uint32_t process;
    bool is_task;
} row;

struct cli_tally {
    GArray *processes; /* process_counts */
    int64_t calls;
    GArray *rows; /* row, by thread id */
};

cli_tally *cli_tally_new(void) {
    cli_tally *tally = g_new(cli_tally, 1);
    *tally = (cli_tally){.processes = g_array_new(false, true, sizeof(process_counts)),
                         .rows = g_array_new(false, false, sizeof(row))};
    return tally;
}

void cli_tally_free(cli_tally *tally) {
    g_array_unref(tally->processes);
    g_array_unref(tally->rows);
    g_free(tally);
}

static count *count_of(cli_tally *tally, uint32_t thread) {
    row each = g_array_index(tally->rows, row, thread);
    if (each.process >= tally->processes->len)
        g_array_set_size(tally->processes, each.process + 1);
    process_counts *process = &g_array_index(tally->processes, process_counts, each.process);
    return each.is_task ? &process->tasks : &process->threads;
}

void cli_tally_add(cli_tally *tally, const wk_batch *batch) {
    for (guint i = 0; i < batch->threads->len; i++) {
        const wk_thread *thread = &g_array_index(batch->threads, wk_thread, i);
        if (thread->id < tally->rows->len)
            continue;
        row added = {thread->process, thread->kind == WK_THREAD_TASK};
        g_array_append_val(tally->rows, added);
        count_of(tally, thread->id)->rows++;
    }
    for (wk_weights each = {.batch = batch}; wk_weights_next(&each);) {
        count_of(tally, each.weight.thread)->samples += each.weight.count;
        tally->calls += each.weight.calls;
    }
}

typedef struct {
    int64_t samples, threads, totalled_tasks, other_tasks;
} sums;

static sums add_up(const cli_tally *tally) {
    sums sum = {0};
    for (guint i = 0; i < tally->processes->len; i++) {
        const process_counts *process = &g_array_index(tally->processes, process_counts, i);
        if (process->threads.rows) {
            sum.samples += process->threads.samples;
            sum.threads += process->threads.rows;
            sum.other_tasks += process->tasks.rows;
        } else {
            sum.samples += process->tasks.samples;
            sum.totalled_tasks += process->tasks.rows;
        }
    }
    return sum;
}

int64_t cli_tally_samples(const cli_tally *tally) {
    return add_up(tally).samples;
}

char *cli_tally_text(const cli_tally *tally) {
    sums sum = add_up(tally);
    GString *text =
        g_string_new(sum.samples || !tally->calls ? wk_count_phrase(sum.samples, "sample").text
                                                  : wk_count_phrase(tally->calls, "call").text);
    if (sum.threads || !sum.totalled_tasks)
        g_string_append_printf(text, " of %s", wk_count_phrase(sum.threads, "thread").text);
    if (sum.totalled_tasks)
        g_string_append_printf(text, " %s %s", sum.threads ? "and" : "of",
                               wk_count_phrase(sum.totalled_tasks, "task").text);
    if (sum.other_tasks)
        g_string_append_printf(text, " (with %s)", wk_count_phrase(sum.other_tasks, "task").text);
    return g_string_free(text, false);
}
