/* One look at processes, with no engine: their stacks now, or which could be attached to. */
#include <sched.h>
#include <unistd.h>

#include "inspect.h"
#include "targets.h"
#include "wick/clock.h"
#include "wick/procfs.h"
#include "wick/runtime.h"

/* A running thread may have no core, or be in the kernel, where an ordinary user gets no sample. */
#define SAMPLE_PATIENCE_NS (500 * WK_MILLISECOND)

static bool has_ended(pid_t pid) {
    wk_procfs_stat stat;
    return !wk_procfs_read_stat(wk_procfs_live_thread(pid), &stat, NULL) || stat.exiting;
}

static bool add_all(wk_targets *targets, const pid_t *pids, size_t count, bool skips_ended,
                    GError **error) {
    for (size_t i = 0; i < count; i++) {
        if (wk_targets_add(targets, pids[i], false, error) &&
            wk_targets_check(targets, pids[i], error))
            continue;
        if (!skips_ended || !has_ended(pids[i]) ||
            (i + 1 == count && !wk_targets_any_sampled(targets)))
            return false;
        g_clear_error(error);
    }
    return true;
}

wk_stack_dump *wk_take_dump(const pid_t *pids, size_t count, const wk_dump_options *options,
                            GError **error) {
    g_autoptr(wk_recording) recording = wk_recording_new(wk_origin_unix_us(), WK_WINDOW_ALL);
    g_autoptr(wk_targets) targets =
        wk_targets_new_for_dump(recording, &options->engine, options->are_attached);
    if (!add_all(targets, pids, count, options->skips_ended, error))
        return NULL;
    int64_t give_up_ns = wk_now_ns() + SAMPLE_PATIENCE_NS;
    while (wk_targets_await_samples(targets) && wk_now_ns() < give_up_ns)
        g_usleep(1000);
    wk_tick tick = {.now_ns = wk_now_ns(), .cpu = sched_getcpu()};
    wk_targets_tick(targets, &tick, WK_SECOND);
    wk_targets_flush(targets);
    wk_naming_finish(wk_targets_naming(targets));
    wk_stack_dump *dump = wk_stack_dump_new(wk_recording_snapshot(recording));
    for (guint id = 0; id < dump->profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(dump->profile, id);
        const wk_attachment *attachment = wk_targets_attachment(targets, process->pid);
        if (attachment)
            wk_stack_dump_inspect(dump, process, attachment, options->with_locals);
    }
    return dump;
}

static void clear_candidate(void *data) {
    wk_candidate *candidate = data;
    g_free(candidate->name);
    g_free(candidate->runtime);
}

GArray *wk_list_candidates(void) {
    GArray *candidates = g_array_new(false, false, sizeof(wk_candidate));
    g_array_set_clear_func(candidates, clear_candidate);
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    g_autoptr(GArray) pids = wk_procfs_processes();
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        g_auto(wk_attachment) attachment = {0};
        if (pid == getpid() || !wk_attach(pid, table, &attachment, NULL))
            continue;
        g_autofree char *name = wk_attachment_process_name(&attachment, pid);
        wk_candidate candidate = {pid, g_utf8_make_valid(name, -1),
                                  g_strdup(attachment.runtime->version(attachment.session))};
        g_array_append_val(candidates, candidate);
    }
    return candidates;
}
