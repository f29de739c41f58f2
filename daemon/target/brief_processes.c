#include "brief_processes.h"

#include <fnmatch.h>

#include "native_thread.h"
#include "wick/clock.h"

#define OTHER_PROGRAMS "(other programs)"

enum {
    MOST_PROGRAMS = 1024
};

typedef struct {
    uint32_t process;
    wk_track track;
    bool changed;
} program;

struct wk_brief_processes {
    const wk_sampling *sampling;
    GHashTable *by_name;
    wk_missed_children *missed;
};

wk_brief_processes *wk_brief_processes_new(const wk_sampling *sampling) {
    wk_brief_processes *briefs = g_new(wk_brief_processes, 1);
    *briefs = (wk_brief_processes){sampling,
                                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                   wk_missed_children_new()};
    return briefs;
}

void wk_brief_processes_free(wk_brief_processes *briefs) {
    wk_brief_processes_audit(briefs);
    wk_brief_processes_flush(briefs);
    wk_missed_children_free(briefs->missed);
    g_hash_table_unref(briefs->by_name);
    g_free(briefs);
}

static program *add_program(wk_brief_processes *briefs, const wk_brief_process *first,
                            const char *name, const char *thread_name) {
    wk_recording *recording = briefs->sampling->recording;
    int64_t now_ns = wk_now_ns(), start_ns = MAX(now_ns - first->cpu_ns, 0);
    wk_process row = {.pid = first->pid,
                      .host = g_get_host_name(),
                      .name = name,
                      .runtime = WK_NATIVE_VERSION,
                      .end_ns = now_ns,
                      .exit_status = WK_STATUS_UNKNOWN};
    program *added = g_new0(program, 1);
    added->process = wk_recording_add_process(recording, &row);
    wk_thread thread = {.process = added->process,
                        .tid = first->pid,
                        .name = thread_name,
                        .start_ns = start_ns - start_ns % WK_MICROSECOND,
                        .end_ns = now_ns};
    added->track = wk_track_begin(recording, wk_recording_add_thread(recording, &thread), start_ns);
    added->track.naming = briefs->sampling->naming;
    g_hash_table_insert(briefs->by_name, g_strdup(name), added);
    return added;
}

void wk_brief_processes_add(const wk_brief_process *process, void *data) {
    wk_brief_processes *briefs = data;
    wk_missed_children_credit(briefs->missed, process->cpu_ns);
    const char *name = process->name, *glob = briefs->sampling->options.thread_glob;
    if (g_hash_table_size(briefs->by_name) >= MOST_PROGRAMS &&
        !g_hash_table_contains(briefs->by_name, name))
        name = OTHER_PROGRAMS;
    g_autofree char *thread_name = g_strconcat(name, " (short-lived)", NULL);
    if (briefs->sampling->one_look || !process->cpu_ns || (glob && fnmatch(glob, thread_name, 0)))
        return;
    program *each = g_hash_table_lookup(briefs->by_name, name);
    each = each ? each : add_program(briefs, process, name, thread_name);
    bool was_sampled = process->samples->len > 0;
    wk_charge_unseen(&each->track, process->samples, process->cpu_ns, wk_now_ns());
    if (!was_sampled) /* seeing it at all counts as one */
        wk_track_repeat(&each->track, wk_track_end_ns(&each->track), 1);
    each->changed = true;
}

wk_missed_children *wk_brief_processes_missed(wk_brief_processes *briefs) {
    return briefs->missed;
}

void wk_brief_processes_audit(wk_brief_processes *briefs) {
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(wk_native_sample));
    wk_brief_process unseen = {.name = OTHER_PROGRAMS, .samples = samples};
    unseen.cpu_ns = wk_missed_children_take(briefs->missed, &unseen.pid);
    wk_brief_processes_add(&unseen, briefs);
}

void wk_brief_processes_flush(wk_brief_processes *briefs) {
    wk_recording *recording = briefs->sampling->recording;
    GHashTableIter all;
    g_hash_table_iter_init(&all, briefs->by_name);
    for (program *each; g_hash_table_iter_next(&all, NULL, (void **)&each);) {
        if (!each->changed)
            continue;
        each->changed = false;
        wk_track_flush(&each->track, true);
        wk_process process = *wk_recording_process(recording, each->process);
        wk_thread thread = *wk_recording_thread(recording, each->track.open.thread);
        process.end_ns = thread.end_ns = MAX(thread.end_ns, wk_track_end_ns(&each->track));
        wk_recording_update_process(recording, &process);
        wk_recording_update_thread(recording, &thread);
    }
}
