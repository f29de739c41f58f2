#include "targets.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "brief_processes.h"
#include "orphans.h"
#include "sampled_process.h"
#include "wick/clock.h"
#include "wick/diagnosis.h"
#include "wick/procfs.h"

#define AUDIT_PERIOD_NS (250 * WK_MILLISECOND)
#define SHORTEST_LOOK_PERIOD_NS WK_MILLISECOND
#define LONGEST_LOOK_PERIOD_NS (100 * WK_MILLISECOND)

/* Between fork and exec a child still looks like its parent's runtime. */
#define EXEC_GRACE_NS (5 * WK_MILLISECOND)

/* A runtime that is loaded gets this long to start, before its process is taken as native code. */
#define STARTING_NS (2 * WK_SECOND)

/* A native process gets a row of its own once it has lived so long, and has slept or used as much
 * CPU time. One that has not called exec has to live longer, since most are about to. */
#define SETTLING_NS (20 * WK_MILLISECOND)
#define FORK_SETTLING_NS (100 * WK_MILLISECOND)

#define ORPHAN_SEARCH_PERIOD_NS (100 * WK_MILLISECOND)
#define DUMP_PERIOD_NS (250 * WK_MICROSECOND)
#define MOST_LOOKING_CREDIT_NS (100 * WK_MILLISECOND)
#define NEVER INT64_MAX

/* Looking at processes that are not sampled gets one part in this many of the sampler's time. */
enum {
    LOOKING_SHARE = 10
};

typedef struct target {
    pid_t pid;
    uint64_t start_ticks;
    struct target *parent; /* the nearest followed ancestor, or NULL */
    bool from_birth;
    bool launched;
    bool named; /* by a user */
    bool was_sampled;
    bool gone;
    bool abandoned; /* it is gone because it was detached from, and so are its children */
    wk_sampled_process *sampled;
    GError *refusal;  /* why it is not sampled */
    int64_t began_ns; /* its program */
    int64_t changed_ns, due_ns;
    int64_t probe_ns; /* when to look for a runtime in a native process, or NEVER */
} target;

struct wk_targets {
    wk_sampling sampling;
    wk_brief_processes *briefs;
    wk_orphans *orphans;
    int64_t orphan_search_ns;
    void (*on_sampled)(pid_t pid, void *data);
    void *data;
    GPtrArray *all; /* parents before their children */
    GHashTable *by_pid;
    GArray *children; /* scratch */
    uint32_t sampled_count;
    int64_t due_ns, native_audit_ns;
    int64_t credit_ns, credited_ns; /* the CPU time that looks may take, and when it last grew */
    bool probed_switch_records;
    GHashTable *told; /* notices already given */
};

static wk_targets *new_targets(wk_recording *recording, const wk_engine_options *options,
                               int64_t period_ns) {
    wk_targets *targets = g_new(wk_targets, 1);
    *targets = (wk_targets){
        .sampling = {recording, *options, .naming = wk_naming_new(recording)},
        .credit_ns = MOST_LOOKING_CREDIT_NS,
        .orphans = wk_orphans_new(),
        .all = g_ptr_array_new(),
        .by_pid = g_hash_table_new(NULL, NULL),
        .children = g_array_new(false, false, sizeof(pid_t)),
        .told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    targets->sampling.deliveries = wk_deliveries_new(recording);
    targets->briefs = wk_brief_processes_new(&targets->sampling);
    wk_native_options native = {.period_ns = period_ns,
                                .no_perf_events = options->no_perf_events || options->ptrace,
                                .no_children = options->no_children,
                                .prompt = options->native,
                                .on_brief = wk_brief_processes_add,
                                .data = targets->briefs};
    targets->sampling.native = wk_native_new(targets->sampling.naming, &native);
    return targets;
}

wk_targets *wk_targets_new(wk_recording *recording, const wk_engine_options *options,
                           void (*on_sampled)(pid_t pid, void *data), void *data) {
    uint32_t rate_hz = options->rate_hz ? options->rate_hz : WK_DEFAULT_RATE_HZ;
    wk_targets *targets = new_targets(recording, options, WK_SECOND / rate_hz);
    targets->on_sampled = on_sampled;
    targets->data = data;
    return targets;
}

wk_targets *wk_targets_new_for_dump(wk_recording *recording, const wk_engine_options *options) {
    wk_targets *targets = new_targets(recording, options, DUMP_PERIOD_NS);
    targets->sampling.one_look = targets->probed_switch_records = true;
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
    each->began_ns = each->changed_ns = each->due_ns = targets->due_ns = wk_now_ns();
}

static void sweep_gone(wk_targets *targets) {
    for (guint i = targets->all->len; i-- > 0;) {
        target *each = targets->all->pdata[i];
        if (!each->gone)
            continue;
        stop_sampling(targets, each);
        wk_native_forget(targets->sampling.native, each->pid, each->abandoned);
        wk_missed_children_forget(wk_brief_processes_missed(targets->briefs), each->pid);
        g_ptr_array_remove_index(targets->all, i);
        g_hash_table_remove(targets->by_pid, GINT_TO_POINTER(each->pid));
        for (guint j = 0; j < targets->all->len; j++) {
            target *other = targets->all->pdata[j];
            if (other->parent == each)
                other->parent = each->parent;
        }
        wk_orphans_forget_process(targets->orphans, each->pid);
        g_clear_error(&each->refusal);
        g_free(each);
    }
}

void wk_targets_free(wk_targets *targets) {
    for (guint i = 0; i < targets->all->len; i++)
        ((target *)targets->all->pdata[i])->gone = true;
    sweep_gone(targets);
    wk_deliveries_free(targets->sampling.deliveries);
    wk_native_free(targets->sampling.native);
    wk_brief_processes_free(targets->briefs);
    wk_orphans_free(targets->orphans);
    wk_naming_free(targets->sampling.naming);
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
                     .due_ns = now_ns,
                     .probe_ns = NEVER};
    each->began_ns = each->changed_ns;
    wk_orphans_note_process(targets->orphans, pid, &stat);
    g_ptr_array_add(targets->all, each);
    g_hash_table_insert(targets->by_pid, GINT_TO_POINTER(pid), each);
    return each;
}

/* Short-lived processes may come faster than they can be looked at. */
static bool may_look(wk_targets *targets, int64_t now_ns) {
    int64_t earned_ns = (now_ns - targets->credited_ns) / LOOKING_SHARE;
    targets->credit_ns = MIN(targets->credit_ns + earned_ns, MOST_LOOKING_CREDIT_NS);
    targets->credited_ns = now_ns;
    return targets->credit_ns > 0;
}

static target *adopt(wk_targets *targets, pid_t pid, target *parent) {
    target *child = pid == getpid() || find(targets, pid) ? NULL : follow(targets, pid, NULL);
    if (!child)
        return NULL;
    child->parent = parent;
    child->launched = !parent || parent->launched;
    targets->due_ns = MIN(targets->due_ns, child->due_ns);
    return child;
}

/* A child without perf events may fork and end before it is looked at, or may have already. */
static void expect_orphans(wk_targets *targets, pid_t child, const target *parent) {
    wk_orphans_note_birth(targets->orphans, child, parent->pid);
    targets->orphan_search_ns = MIN(targets->orphan_search_ns, wk_now_ns() + EXEC_GRACE_NS);
}

/* Follows those in `targets->children`. With `newborn`, they started under Wick's eyes. */
static void adopt_children(wk_targets *targets, target *parent, bool newborn) {
    wk_native *native = targets->sampling.native;
    for (guint i = 0; i < targets->children->len && !targets->sampling.options.no_children; i++) {
        pid_t pid = g_array_index(targets->children, pid_t, i);
        wk_missed_children *missed = wk_brief_processes_missed(targets->briefs);
        if (!newborn)
            wk_missed_children_exclude(missed, pid);
        else if (!wk_native_is_newborn(native, pid) && !find(targets, pid))
            wk_missed_children_watch(missed, parent->pid, pid);
        target *child = wk_native_is_newborn(native, pid) ? NULL : adopt(targets, pid, parent);
        if (newborn && !wk_native_is_newborn(native, pid) && (child || !find(targets, pid)))
            expect_orphans(targets, pid, parent);
        if (!child || !newborn)
            continue;
        child->from_birth = true;
        child->began_ns = child->changed_ns = child->due_ns;
        child->due_ns += EXEC_GRACE_NS;
        int64_t cpu_ns = wk_thread_cpu_ns();
        if (may_look(targets, wk_now_ns()))
            wk_native_follow(native, pid);
        targets->credit_ns -= wk_thread_cpu_ns() - cpu_ns;
    }
    g_array_set_size(targets->children, 0);
}

/* Those that inherited perf events need no look until they have outlived their grace. Returns when
 * the next one will have. */
static int64_t adopt_newborns(wk_targets *targets, int64_t now_ns) {
    wk_native *native = targets->sampling.native;
    for (int64_t born_ns; (born_ns = wk_native_oldest_newborn_ns(native)) != NEVER;) {
        if (born_ns + EXEC_GRACE_NS > now_ns)
            return born_ns + EXEC_GRACE_NS;
        pid_t ancestor = 0, pid = wk_native_take_newborn(native, &ancestor);
        target *child = adopt(targets, pid, find(targets, ancestor));
        if (child) {
            child->from_birth = true;
            child->began_ns = child->changed_ns = born_ns;
        }
    }
    return NEVER;
}

static void tell_once(wk_targets *targets, const char *prefix, const GError *error) {
    char *notice = g_strconcat(prefix, error->message, NULL);
    if (g_hash_table_add(targets->told, notice))
        wk_recording_add_notice(targets->sampling.recording, notice);
}

static wk_native_policy policy_for(const wk_targets *targets, const target *each,
                                   const wk_procfs_stat *stat) {
    int64_t age_ns = wk_now_ns() - each->began_ns;
    if (age_ns >= STARTING_NS || targets->sampling.one_look)
        return WK_NATIVE_UNLESS_READY;
    bool settled =
        age_ns >= (stat->only_forked ? FORK_SETTLING_NS : SETTLING_NS) &&
        (stat->state == 'S' || stat->state == 'T' || wk_process_cpu_ns(each->pid) >= SETTLING_NS);
    return settled ? WK_NATIVE_IF_NO_OTHER : WK_NATIVE_NOT_YET;
}

/* On a busy machine a child may wait out its grace without getting as far as its exec. */
static bool may_yet_call_exec(const target *each, const wk_procfs_stat *stat) {
    return each->from_birth && stat->only_forked && stat->state != 'S' && stat->state != 'T' &&
           wk_now_ns() - each->began_ns < STARTING_NS &&
           wk_process_cpu_ns(each->pid) < EXEC_GRACE_NS;
}

static void start_sampling(wk_targets *targets, target *each, const wk_procfs_stat *stat) {
    g_clear_error(&each->refusal);
    each->probe_ns = NEVER;
    wk_terms terms = {.named = each->named, .launched = each->launched};
    if (may_yet_call_exec(each, stat))
        wk_fail(&each->refusal, WK_ERROR_NOT_READY, "process %d is starting; try again", each->pid);
    else
        each->sampled =
            wk_sampled_process_new(each->pid, &targets->sampling, policy_for(targets, each, stat),
                                   terms, each->from_birth, &each->refusal);
    if (each->sampled || wk_now_ns() - each->began_ns >= STARTING_NS)
        wk_missed_children_exclude(wk_brief_processes_missed(targets->briefs), each->pid);
    if (!each->sampled) {
        if (each->refusal->code == WK_ERROR_NOT_READY && !stat->exiting)
            wk_native_follow(targets->sampling.native, each->pid);
        else if (each->refusal->code == WK_ERROR_UNSUPPORTED)
            wk_native_ignore(targets->sampling.native, each->pid);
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
    if (!targets->sampling.options.no_perf_events && !targets->probed_switch_records &&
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
    wk_orphans_note_process(targets->orphans, each->pid, &stat);
    start_sampling(targets, each, &stat);
    each->gone = g_error_matches(each->refusal, WK_ERROR, WK_ERROR_NOT_FOUND);
    g_autoptr(GArray) children = wk_procfs_children(each->pid);
    if (children->len && children_are_newborn) /* so that those which are covered are known */
        wk_native_catch_up(targets->sampling.native);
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

/* A native process may load a runtime, or finish starting one. It then begins a new row. */
static void probe(wk_targets *targets, target *each, int64_t now_ns) {
    g_autoptr(GError) error = NULL;
    g_autofree char *version = wk_probe_runtime(each->pid, &error);
    each->probe_ns = NEVER;
    if (version && !g_str_equal(version, WK_NATIVE_VERSION))
        stop_sampling(targets, each);
    else if (g_error_matches(error, WK_ERROR, WK_ERROR_NOT_READY))
        each->probe_ns = now_ns + CLAMP((now_ns - each->changed_ns) / 8, EXEC_GRACE_NS, WK_SECOND);
    else if (g_error_matches(error, WK_ERROR, WK_ERROR_UNSUPPORTED))
        tell_once(targets, "sampled as native code: ", error);
}

void wk_targets_expect(wk_targets *targets, pid_t pid) {
    wk_native_follow(targets->sampling.native, pid);
}

bool wk_targets_add(wk_targets *targets, pid_t pid, bool launched, GError **error) {
    target *known = find(targets, pid);
    if (known) {
        known->named |= !launched;
        if (known->sampled && wk_sampled_process_was_declined(known->sampled))
            stop_sampling(targets, known);
        return true;
    }
    int64_t leader = wk_procfs_status_number(pid, "Tgid");
    if (leader > 0 && leader != pid)
        return wk_fail(error, WK_ERROR_INVALID, "%d is a thread, not a process; give its pid, %d",
                       pid, (int)leader);
    guint first = targets->all->len;
    target *root = follow(targets, pid, error);
    if (!root)
        return false;
    root->launched = root->from_birth = launched;
    root->named = !launched;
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
        each->gone = each->abandoned = descends_from(each, root);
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
    return wk_fail(error, (wk_error_code)reason->code, "%s", reason->message);
}

const wk_attachment *wk_targets_attachment(const wk_targets *targets, pid_t pid) {
    const target *each = find(targets, pid);
    return each && each->sampled ? wk_sampled_process_attachment(each->sampled) : NULL;
}

bool wk_targets_any_followed(const wk_targets *targets) {
    return targets->all->len > 0 || wk_native_oldest_newborn_ns(targets->sampling.native) != NEVER;
}

bool wk_targets_any_sampled(const wk_targets *targets) {
    return targets->sampled_count > 0;
}

wk_naming *wk_targets_naming(wk_targets *targets) {
    return targets->sampling.naming;
}

wk_deliveries *wk_targets_deliveries(wk_targets *targets) {
    return targets->sampling.deliveries;
}

int wk_targets_descriptor(const wk_targets *targets) {
    return wk_native_descriptor(targets->sampling.native);
}

void wk_targets_drain(wk_targets *targets, int64_t now_ns, int64_t period_ns) {
    wk_native_drain(targets->sampling.native, now_ns, period_ns);
}

bool wk_targets_await_samples(const wk_targets *targets) {
    wk_native_catch_up(targets->sampling.native);
    for (guint i = 0; i < targets->all->len; i++) {
        const target *each = targets->all->pdata[i];
        if (each->sampled && wk_sampled_process_awaits_samples(each->sampled))
            return true;
    }
    return false;
}

void wk_targets_tick(wk_targets *targets, const wk_tick *tick, int64_t period_ns) {
    wk_targets_drain(targets, tick->now_ns, period_ns);
    for (guint i = 0; i < targets->all->len; i++) {
        target *each = targets->all->pdata[i];
        if (!each->sampled)
            continue;
        if (!wk_sampled_process_tick(each->sampled, tick, period_ns, targets->children))
            stop_sampling(targets, each);
        if (each->sampled && each->probe_ns == NEVER &&
            wk_sampled_process_has_new_code(each->sampled)) {
            each->changed_ns = tick->now_ns;
            each->probe_ns = tick->now_ns + SETTLING_NS;
            targets->due_ns = MIN(targets->due_ns, each->probe_ns);
        }
        if (targets->children->len) {
            wk_native_catch_up(targets->sampling.native);
            adopt_children(targets, each, true);
        }
    }
}

static void look_if_affordable(wk_targets *targets, target *each, int64_t now_ns) {
    int64_t *due_ns = each->sampled ? &each->probe_ns : &each->due_ns;
    if (!may_look(targets, now_ns)) {
        each->gone = !each->sampled && kill(each->pid, 0) != 0 && errno == ESRCH;
        *due_ns = now_ns + EXEC_GRACE_NS;
        return;
    }
    int64_t cpu_ns = wk_thread_cpu_ns();
    if (each->sampled)
        probe(targets, each, now_ns);
    else
        look_at(targets, each, true);
    targets->credit_ns -= wk_thread_cpu_ns() - cpu_ns;
}

static void tend_target(wk_targets *targets, target *each, int64_t now_ns) {
    if (now_ns >= (each->sampled ? each->probe_ns : each->due_ns)) {
        look_if_affordable(targets, each, now_ns);
    } else if (each->sampled && now_ns >= each->due_ns) {
        each->due_ns = now_ns + AUDIT_PERIOD_NS;
        if (!wk_sampled_process_audit(each->sampled, targets->children))
            stop_sampling(targets, each);
        adopt_children(targets, each, true);
    }
    if (!each->gone)
        targets->due_ns =
            MIN(targets->due_ns, MIN(each->due_ns, each->sampled ? each->probe_ns : NEVER));
}

static void adopt_orphan(pid_t pid, pid_t ancestor, void *data) {
    wk_targets *targets = data;
    wk_native_catch_up(targets->sampling.native);
    g_array_append_val(targets->children, pid);
    adopt_children(targets, find(targets, ancestor), true);
}

/* Before a process is forgotten, it may be all that ties an orphan to the job. */
static void search_for_orphans(wk_targets *targets, int64_t now_ns) {
    bool due = now_ns >= targets->orphan_search_ns;
    for (guint i = 0; !due && i < targets->all->len; i++)
        due = ((const target *)targets->all->pdata[i])->gone;
    if (!due)
        return;
    targets->orphan_search_ns = now_ns + ORPHAN_SEARCH_PERIOD_NS;
    if (!targets->sampling.options.no_children && targets->all->len)
        wk_orphans_search(targets->orphans, adopt_orphan, targets);
}

int64_t wk_targets_tend(wk_targets *targets, int64_t now_ns) {
    wk_native *native = targets->sampling.native;
    if (!targets->sampled_count || now_ns >= targets->due_ns)
        wk_native_catch_up(native);
    int64_t newborn_ns = adopt_newborns(targets, now_ns);
    /* With no ticks, nothing else would notice a fork in time. */
    if (!targets->sampled_count && wk_native_descriptor(native) >= 0)
        newborn_ns = MIN(newborn_ns, now_ns + EXEC_GRACE_NS);
    targets->due_ns = MIN(targets->due_ns, targets->orphan_search_ns);
    if (now_ns < targets->due_ns)
        return MIN(targets->due_ns, newborn_ns);
    if (now_ns >= targets->native_audit_ns) {
        wk_native_audit(native, now_ns);
        wk_brief_processes_audit(targets->briefs);
        targets->native_audit_ns = now_ns + AUDIT_PERIOD_NS / 2;
    }
    targets->due_ns = NEVER;
    for (guint i = 0; i < targets->all->len; i++)
        tend_target(targets, targets->all->pdata[i], now_ns);
    search_for_orphans(targets, now_ns);
    sweep_gone(targets);
    return MIN(targets->due_ns, newborn_ns);
}

void wk_targets_flush(wk_targets *targets) {
    for (guint i = 0; i < targets->all->len; i++) {
        const target *each = targets->all->pdata[i];
        if (each->sampled)
            wk_sampled_process_flush(each->sampled);
    }
    wk_deliveries_release(targets->sampling.deliveries);
    wk_brief_processes_flush(targets->briefs);
    wk_naming_release(targets->sampling.naming);
}
