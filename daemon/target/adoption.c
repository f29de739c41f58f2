/* How a process comes to be followed: as a root, a child, a newborn or an orphan. */
#include <unistd.h>

#include "followed.h"
#include "wick/procfs.h"

#define ORPHAN_SEARCH_PERIOD_NS (100 * WK_MILLISECOND)

target *wk_targets_find(const wk_targets *targets, pid_t pid) {
    return g_hash_table_lookup(targets->by_pid, GINT_TO_POINTER(pid));
}

target *wk_targets_follow(wk_targets *targets, pid_t pid, GError **error) {
    wk_procfs_stat stat;
    if (!wk_procfs_read_stat(pid, &stat, error))
        return NULL;
    target *each = g_new(target, 1);
    int64_t now_ns = wk_now_ns();
    *each = (target){.pid = pid,
                     .start_ticks = stat.start_ticks,
                     .changed_ns = now_ns - wk_procfs_age_ns(&stat),
                     .due_ns = now_ns,
                     .probe_ns = NEVER};
    each->began_ns = each->changed_ns;
    wk_orphans_note_process(targets->orphans, pid, &stat);
    g_ptr_array_add(targets->all, each);
    g_hash_table_insert(targets->by_pid, GINT_TO_POINTER(pid), each);
    return each;
}

static target *adopt(wk_targets *targets, pid_t pid, target *parent) {
    target *child = pid == getpid() || wk_targets_find(targets, pid)
                        ? NULL
                        : wk_targets_follow(targets, pid, NULL);
    if (!child)
        return NULL;
    child->parent = parent;
    child->launched = parent ? parent->launched : targets->has_launched && !targets->has_named;
    targets->due_ns = MIN(targets->due_ns, child->due_ns);
    return child;
}

/* A child without perf events may fork and end before it is looked at, or may have already. */
static void expect_orphans(wk_targets *targets, pid_t child, const target *parent) {
    wk_orphans_note_birth(targets->orphans, child, parent->pid);
    targets->orphan_search_ns = MIN(targets->orphan_search_ns, wk_now_ns() + EXEC_GRACE_NS);
}

void wk_targets_adopt_children(wk_targets *targets, target *parent, bool newborn) {
    wk_native *native = targets->sampling.native;
    for (guint i = 0; i < targets->children->len && !targets->sampling.options.no_children; i++) {
        pid_t pid = g_array_index(targets->children, pid_t, i);
        wk_missed_children *missed = wk_brief_processes_missed(targets->briefs);
        if (!newborn)
            wk_missed_children_exclude(missed, pid);
        else if (!wk_native_is_newborn(native, pid) && !wk_targets_find(targets, pid))
            wk_missed_children_watch(missed, parent->pid, pid);
        target *child = wk_native_is_newborn(native, pid) ? NULL : adopt(targets, pid, parent);
        if (newborn && !wk_native_is_newborn(native, pid) &&
            (child || !wk_targets_find(targets, pid)))
            expect_orphans(targets, pid, parent);
        if (!child || !newborn)
            continue;
        child->from_birth = true;
        child->began_ns = child->changed_ns = child->due_ns;
        child->due_ns += EXEC_GRACE_NS;
        int64_t cpu_ns = wk_thread_cpu_ns();
        if (wk_targets_may_look(targets, wk_now_ns()))
            wk_native_follow(native, pid);
        targets->credit_ns -= wk_thread_cpu_ns() - cpu_ns;
    }
    g_array_set_size(targets->children, 0);
}

int64_t wk_targets_adopt_newborns(wk_targets *targets, int64_t now_ns) {
    wk_native *native = targets->sampling.native;
    for (int64_t born_ns; (born_ns = wk_native_oldest_newborn_ns(native)) != NEVER;) {
        if (born_ns + EXEC_GRACE_NS > now_ns)
            return born_ns + EXEC_GRACE_NS;
        pid_t ancestor = 0, pid = wk_native_take_newborn(native, &ancestor);
        target *child = adopt(targets, pid, wk_targets_find(targets, ancestor));
        if (child) {
            child->from_birth = true;
            child->began_ns = child->changed_ns = born_ns;
        }
    }
    return NEVER;
}

static void adopt_orphan(pid_t pid, pid_t ancestor, void *data) {
    wk_targets *targets = data;
    wk_native_catch_up(targets->sampling.native);
    g_array_append_val(targets->children, pid);
    wk_targets_adopt_children(targets, wk_targets_find(targets, ancestor), true);
}

void wk_targets_search_for_orphans(wk_targets *targets, int64_t now_ns) {
    bool due = now_ns >= targets->orphan_search_ns;
    for (guint i = 0; !due && i < targets->all->len; i++)
        due = ((const target *)targets->all->pdata[i])->gone;
    if (!due)
        return;
    targets->orphan_search_ns = now_ns + ORPHAN_SEARCH_PERIOD_NS;
    if (!targets->sampling.options.no_children && targets->all->len)
        wk_orphans_search(targets->orphans, adopt_orphan, targets);
}
