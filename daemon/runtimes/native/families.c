/* Opening and closing perf events. */
#include "model.h"
#include "wick/cleanup.h"
#include "wick/clock.h"

enum {
    MOST_SCANS = 4,
    /* As in a thread watch: any more records would cost the process over 1% of its time. */
    MAX_SWITCHES_PER_SECOND = 2000,
};

static void clear_family(void *data) {
    native_family *family = data;
    for (guint i = 0; i < family->descriptors->len; i++)
        wk_close(&g_array_index(family->descriptors, int, i));
    g_array_unref(family->descriptors);
}

void native_leave_family(wk_native_process *process) {
    if (process->family)
        g_rc_box_release_full(g_steal_pointer(&process->family), clear_family);
}

static bool open_stream(wk_native *native, GError **error) {
    if (native->options.no_perf_events)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "perf events are switched off; leave out --no-perf-events");
    if (!native->stream && !native->refusal)
        native->stream = wk_perf_stream_new(&native->refusal);
    if (native->refusal)
        g_propagate_error(error, g_error_copy(native->refusal));
    return native->stream != NULL;
}

/* Returns true if it found a thread that was not covered. */
static bool cover_new_threads(wk_native_process *process, GHashTable *covered) {
    wk_native *native = process->native;
    wk_perf_options options = {.period_ns = native->options.period_ns,
                               .wakes = native->options.prompt,
                               .switches = process->family->reports_switches,
                               .no_children = native->options.no_children};
    g_autoptr(GArray) tids = wk_procfs_threads(process->pid);
    bool found = false;
    for (guint i = 0; i < tids->len && !process->refusal; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (!g_hash_table_add(covered, GINT_TO_POINTER(tid)))
            continue;
        found = true;
        g_autoptr(GError) error = NULL;
        if (wk_perf_stream_cover(native->stream, tid, &options, process->family->descriptors,
                                 &error))
            g_clear_pointer(&native_thread_of(process, tid)->events, g_free);
        else if (error->code != WK_ERROR_NOT_FOUND)
            process->refusal = g_steal_pointer(&error);
    }
    return found;
}

void native_cover(wk_native_process *process, bool switches) {
    if (!open_stream(process->native, &process->refusal))
        return;
    process->family = g_rc_box_new(native_family);
    *process->family = (native_family){g_array_new(false, false, sizeof(int)), switches};
    /* A thread that is born meanwhile inherits events only if its creator had them by then. */
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    for (int scan = 0; scan < MOST_SCANS && cover_new_threads(process, covered); scan++)
        continue;
    if (process->refusal)
        native_leave_family(process);
    /* So that one which ends before it is claimed has all its time. */
    int64_t used_ns = wk_process_cpu_ns(process->pid);
    if (!process->claimed && used_ns < process->native->options.period_ns * 10)
        process->status.cpu_ns = used_ns;
    /* It may have called exec or loaded a library since its mappings were read. */
    wk_address_space *space = wk_address_space_new(process->pid, NULL);
    if (space) {
        wk_address_space_free(process->space);
        process->space = space;
    }
}

static bool switches_too_often(const wk_native_process *process, int64_t interval_ns) {
    return process->claimed &&
           process->switches > MAX_SWITCHES_PER_SECOND * interval_ns / WK_SECOND;
}

void native_regroup(wk_native *native, int64_t now_ns) {
    int64_t interval_ns = now_ns - native->audit_ns;
    native->audit_ns = now_ns;
    g_autoptr(GList) all = g_hash_table_get_values(native->by_pid);
    g_autoptr(GHashTable) closing = g_hash_table_new(NULL, NULL);
    for (GList *each = all; each; each = each->next) {
        const wk_native_process *process = each->data;
        if (process->family && (process->ignored || switches_too_often(process, interval_ns)))
            g_hash_table_add(closing, process->family);
    }
    g_autoptr(GPtrArray) uncovered = g_ptr_array_new();
    for (GList *each = all; each; each = each->next) {
        wk_native_process *process = each->data;
        if (g_hash_table_contains(closing, process->family))
            g_ptr_array_add(uncovered, process);
        else
            process->switches = 0;
    }
    for (guint i = 0; i < uncovered->len; i++) {
        wk_native_process *process = uncovered->pdata[i];
        native_leave_family(process);
    }
    for (guint i = 0; i < uncovered->len; i++) {
        wk_native_process *process = uncovered->pdata[i];
        if (process->ignored) {
            native_unlist(process);
            continue;
        }
        native_cover(process, !switches_too_often(process, interval_ns));
        process->switches = 0;
        process->status.lost_ns = wk_now_ns();
    }
}
