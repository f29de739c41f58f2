#include "targets.h"

#include <errno.h>
#include <unistd.h>

#include "sampled_process.h"
#include "wick/clock.h"
#include "wick/diagnosis.h"
#include "wick/procfs.h"

#define AUDIT_PERIOD_NS (250 * WK_MILLISECOND)
#define SHORTEST_LOOK_PERIOD_NS WK_MILLISECOND
#define LONGEST_LOOK_PERIOD_NS (100 * WK_MILLISECOND)

/* Between fork and exec a child still looks like its parent's runtime. */
#define EXEC_GRACE_NS (5 * WK_MILLISECOND)

/* A process this young may be a launcher that is about to start the real job. */
#define STARTING_NS (2 * WK_SECOND)

/* Looking at processes without a runtime gets one part in this many of the sampler's time. */
enum {
    LOOKING_SHARE = 10
};

typedef struct target {
    pid_t pid;
    uint64_t start_ticks;
    struct target *parent; /* the nearest followed ancestor, or NULL */
    bool from_birth;
    bool launched;
    bool was_sampled;
    bool gone;
    wk_sampled_process *sampled;
    GError *refusal; /* why it is not sampled */
    int64_t changed_ns, due_ns;
} target;

struct wk_targets {
    wk_recording *recording;
    wk_engine_options options;
    void (*on_sampled)(pid_t pid, void *data);
    void *data;
    GPtrArray *all; /* parents before their children */
    GHashTable *by_pid;
    GArray *children; /* scratch */
    uint32_t sampled_count;
    int64_t due_ns;
    bool probed_switch_records;
    GHashTable *told; /* notices already given */
};

wk_targets *wk_targets_new(wk_recording *recording, const wk_engine_options *options,
                           void (*on_sampled)(pid_t pid, void *data), void *data) {
    wk_targets *targets = g_new(wk_targets, 1);
    *targets = (wk_targets){
        .recording = recording,
        .options = *options,
        .on_sampled = on_sampled,
        .data = data,
        .all = g_ptr_array_new(),
        .by_pid = g_hash_table_new(NULL, NULL),
        .children = g_array_new(false, false, sizeof(pid_t)),
        .told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return targets;
}

static target *find(const wk_targets *targets, pid_t pid) {
    return g_hash_table_lookup(targets->by_pid, GINT_TO_POINTER(pid));
}

static bool descends_from(const target *each, const target *ancestor) {
    while (each && each != ancestor)
        each = each->parent;
    return each != NULL;
}

static void stop_sampling(wk_targets *targets, target *each) {
    if (!each->sampled)
        return;
    wk_sampled_process_finish(g_steal_pointer(&each->sampled));
    targets->sampled_count--;
    each->changed_ns = each->due_ns = targets->due_ns = wk_now_ns();
}

static void sweep_gone(wk_targets *targets) {
    for (guint i = targets->all->len; i-- > 0;) {
        target *each = targets->all->pdata[i];
        if (!each->gone)
            continue;
        stop_sampling(targets, each);
        g_ptr_array_remove_index(targets->all, i);
        g_hash_table_remove(targets->by_pid, GINT_TO_POINTER(each->pid));
        for (guint j = 0; j < targets->all->len; j++) {
            target *other = targets->all->pdata[j];
            if (other->parent == each)
                other->parent = each->parent;
        }
        g_clear_error(&each->refusal);
        g_free(each);
    }
}

void wk_targets_free(wk_targets *targets) {
    for (guint i = 0; i < targets->all->len; i++)
        ((target *)targets->all->pdata[i])->gone = true;
    sweep_gone(targets);
    g_ptr_array_unref(targets->all);
    g_hash_table_unref(targets->by_pid);
    g_array_unref(targets->children);
    g_hash_table_unref(targets->told);
    g_free(targets);
}

static target *follow(wk_targets *targets, pid_t pid, GError **error) {
    wk_procfs_stat stat;
    if (!wk_procfs_read_stat(pid, &stat, error))
        return NULL;
    target *each = g_new(target, 1);
    int64_t now_ns = wk_now_ns();
    *each = (target){.pid = pid,
                     .start_ticks = stat.start_ticks,
                     .changed_ns = now_ns - wk_procfs_age_ns(&stat),
                     .due_ns = now_ns};
    g_ptr_array_add(targets->all, each);
    g_hash_table_insert(targets->by_pid, GINT_TO_POINTER(pid), each);
    return each;
}

/* Follows those in `targets->children`. With `newborn`, they started under Wick's eyes. */
static void adopt_children(wk_targets *targets, target *parent, bool newborn) {
    for (guint i = 0; i < targets->children->len && !targets->options.no_children; i++) {
        pid_t pid = g_array_index(targets->children, pid_t, i);
        target *child = pid == getpid() || find(targets, pid) ? NULL : follow(targets, pid, NULL);
        if (!child)
            continue;
        child->parent = parent;
        child->from_birth = newborn;
        child->launched = parent->launched;
        if (newborn) {
            child->changed_ns = child->due_ns;
            child->due_ns += EXEC_GRACE_NS;
        }
        targets->due_ns = MIN(targets->due_ns, child->due_ns);
    }
    g_array_set_size(targets->children, 0);
}

static void tell_once(wk_targets *targets, const char *prefix, const GError *error) {
    char *notice = g_strconcat(prefix, error->message, NULL);
    if (g_hash_table_add(targets->told, notice))
        wk_recording_add_notice(targets->recording, notice);
}

static void start_sampling(wk_targets *targets, target *each) {
    g_clear_error(&each->refusal);
    each->sampled = wk_sampled_process_new(each->pid, targets->recording, &targets->options,
                                           each->from_birth, &each->refusal);
    if (!each->sampled) {
        /* Whoever names a process hears of its refusal; for the others a notice is the only way. */
        int code = each->refusal->code;
        if ((each->parent || each->launched || each->was_sampled) &&
            (code == WK_ERROR_UNSUPPORTED || code == WK_ERROR_PERMISSION))
            tell_once(targets, "not sampled: ", each->refusal);
        return;
    }
    each->from_birth = false;
    each->was_sampled = true;
    targets->sampled_count++;
    g_autoptr(GError) error = NULL;
    if (!targets->options.no_perf_events && !targets->probed_switch_records &&
        !wk_probe_switch_records(0, &error))
        tell_once(targets, "thread states are polled, which costs more and is coarser: ", error);
    targets->probed_switch_records = true;
    if (targets->on_sampled)
        targets->on_sampled(each->pid, targets->data);
}

/* For a process that is not being sampled: is it still there, and has it become a runtime? */
static void look_at(wk_targets *targets, target *each, bool children_are_newborn) {
    int64_t start_ns = wk_now_ns();
    wk_procfs_stat stat;
    if (!wk_procfs_read_stat(each->pid, &stat, NULL) || stat.start_ticks != each->start_ticks) {
        each->gone = true;
        return;
    }
    start_sampling(targets, each);
    each->gone = g_error_matches(each->refusal, WK_ERROR, WK_ERROR_NOT_FOUND);
    g_autoptr(GArray) children = wk_procfs_children(each->pid);
    guint known = targets->all->len;
    g_array_append_vals(targets->children, children->data, children->len);
    adopt_children(targets, each, children_are_newborn);

    int64_t now_ns = wk_now_ns();
    if (targets->all->len > known && children_are_newborn)
        each->changed_ns = now_ns;
    int64_t period_ns =
        CLAMP((now_ns - each->changed_ns) / 8, SHORTEST_LOOK_PERIOD_NS, LONGEST_LOOK_PERIOD_NS);
    int64_t fair_ns = (now_ns - start_ns) * (known - targets->sampled_count) * LOOKING_SHARE;
    each->due_ns = now_ns + (each->sampled ? AUDIT_PERIOD_NS : MAX(period_ns, fair_ns));
    targets->due_ns = MIN(targets->due_ns, each->due_ns);
}

bool wk_targets_add(wk_targets *targets, pid_t pid, bool launched, GError **error) {
    if (find(targets, pid))
        return true;
    int64_t leader = wk_procfs_status_number(pid, "Tgid");
    if (leader > 0 && leader != pid)
        return wk_fail(error, WK_ERROR_INVALID, "%d is a thread, not a process; give its pid, %d",
                       pid, (int)leader);
    guint first = targets->all->len;
    target *root = follow(targets, pid, error);
    if (!root)
        return false;
    root->launched = root->from_birth = launched;
    for (guint i = first; i < targets->all->len; i++)
        look_at(targets, targets->all->pdata[i], launched);
    bool lives = launched || !root->gone;
    if (!lives && root->refusal)
        g_propagate_error(error, g_steal_pointer(&root->refusal));
    else if (!lives)
        wk_fail_process(error, pid, ESRCH);
    sweep_gone(targets);
    return lives;
}

bool wk_targets_remove(wk_targets *targets, pid_t pid, GError **error) {
    const target *root = find(targets, pid);
    if (!root)
        return wk_fail(error, WK_ERROR_NOT_FOUND, "Wick is not attached to process %d", pid);
    for (guint i = 0; i < targets->all->len; i++) {
        target *each = targets->all->pdata[i];
        each->gone = descends_from(each, root);
    }
    sweep_gone(targets);
    return true;
}

/* Which of two refusals tells the user more. */
static int importance(const GError *refusal) {
    return refusal->code == WK_ERROR_NO_RUNTIME ? 0 : refusal->code == WK_ERROR_NOT_READY ? 2 : 1;
}

bool wk_targets_check(const wk_targets *targets, pid_t pid, GError **error) {
    const target *root = find(targets, pid);
    const GError *reason = NULL;
    for (guint i = 0; root && i < targets->all->len; i++) {
        const target *each = targets->all->pdata[i];
        if (!descends_from(each, root))
            continue;
        if (each->sampled)
            return true;
        if (each->refusal && (!reason || importance(each->refusal) > importance(reason)))
            reason = each->refusal;
    }
    if (!root)
        return wk_fail(error, WK_ERROR_NOT_FOUND,
                       "process %d ended before it could be sampled; start short jobs with "
                       "`wick record -- COMMAND`",
                       pid);
    if (!reason)
        return wk_fail(error, WK_ERROR_NOT_READY, "process %d is starting; try again", pid);
    wk_procfs_stat stat;
    bool starting = reason->code == WK_ERROR_NO_RUNTIME && wk_procfs_read_stat(pid, &stat, NULL) &&
                    wk_procfs_age_ns(&stat) < STARTING_NS;
    return wk_fail(error, starting ? WK_ERROR_NOT_READY : (wk_error_code)reason->code, "%s",
                   reason->message);
}

bool wk_targets_any_followed(const wk_targets *targets) {
    return targets->all->len > 0;
}

bool wk_targets_any_sampled(const wk_targets *targets) {
    return targets->sampled_count > 0;
}

void wk_targets_tick(wk_targets *targets, const wk_tick *tick, int64_t period_ns) {
    for (guint i = 0; i < targets->all->len; i++) {
        target *each = targets->all->pdata[i];
        if (!each->sampled)
            continue;
        if (!wk_sampled_process_tick(each->sampled, tick, period_ns, targets->children))
            stop_sampling(targets, each);
        if (targets->children->len)
            adopt_children(targets, each, true);
    }
}

int64_t wk_targets_tend(wk_targets *targets, int64_t now_ns) {
    if (now_ns < targets->due_ns)
        return targets->due_ns;
    targets->due_ns = INT64_MAX;
    for (guint i = 0; i < targets->all->len; i++) {
        target *each = targets->all->pdata[i];
        if (now_ns >= each->due_ns && each->sampled) {
            each->due_ns = now_ns + AUDIT_PERIOD_NS;
            if (!wk_sampled_process_audit(each->sampled, targets->children))
                stop_sampling(targets, each);
            adopt_children(targets, each, true);
        } else if (now_ns >= each->due_ns) {
            look_at(targets, each, true);
        }
        if (!each->gone)
            targets->due_ns = MIN(targets->due_ns, each->due_ns);
    }
    sweep_gone(targets);
    return targets->due_ns;
}

void wk_targets_flush(wk_targets *targets) {
    for (guint i = 0; i < targets->all->len; i++) {
        const target *each = targets->all->pdata[i];
        if (each->sampled)
            wk_sampled_process_flush(each->sampled);
    }
}
