/* Deciding what a followed process runs, and when to start and stop sampling it. */
#include <errno.h>
#include <signal.h>

#include "followed.h"
#include "wick/diagnosis.h"
#include "wick/procfs.h"

#define SHORTEST_LOOK_PERIOD_NS WK_MILLISECOND
#define LONGEST_LOOK_PERIOD_NS (100 * WK_MILLISECOND)

/* A runtime that is loaded gets this long to start, before its process is taken as native code. */
#define STARTING_NS (2 * WK_SECOND)

/* Looking at processes that are not sampled gets one part in this many of the sampler's time. */
enum {
    LOOKING_SHARE = 10
};

void wk_targets_stop_sampling(wk_targets *targets, target *each) {
    if (!each->sampled)
        return;
    wk_sampled_process_finish(g_steal_pointer(&each->sampled));
    targets->sampled_count--;
    each->began_ns = each->changed_ns = each->due_ns = targets->due_ns = wk_now_ns();
}

bool wk_targets_may_look(wk_targets *targets, int64_t now_ns) {
    int64_t earned_ns = (now_ns - targets->credited_ns) / LOOKING_SHARE;
    targets->credit_ns = MIN(targets->credit_ns + earned_ns, MOST_LOOKING_CREDIT_NS);
    targets->credited_ns = now_ns;
    return targets->credit_ns > 0;
}

static void tell_once(wk_targets *targets, const char *prefix, const GError *error) {
    char *notice = g_strconcat(prefix, error->message, NULL);
    if (g_hash_table_add(targets->told, notice))
        wk_recording_add_notice(targets->sampling.recording, notice);
}

static bool is_denied(const target *each) {
    return each && g_error_matches(each->refusal, WK_ERROR, WK_ERROR_PERMISSION);
}

/* A pool of another user's gets one notice, however many workers it has. */
static void tell_of_refusal(wk_targets *targets, const target *each) {
    const target *eldest = each;
    while (is_denied(eldest) && is_denied(eldest->parent))
        eldest = eldest->parent;
    g_autoptr(GError) family = NULL;
    if (eldest != each)
        wk_fail(&family, WK_ERROR_PERMISSION, "no permission to read process %d and its children",
                eldest->pid);
    tell_once(targets, "not sampled: ", family ? family : each->refusal);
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
    wk_terms terms = {.named = each->named && !targets->names_none, .launched = each->launched};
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
            tell_of_refusal(targets, each);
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

void wk_targets_look_at(wk_targets *targets, target *each, bool children_are_newborn) {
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
    wk_targets_adopt_children(targets, each, children_are_newborn);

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
        wk_targets_stop_sampling(targets, each);
    else if (g_error_matches(error, WK_ERROR, WK_ERROR_NOT_READY))
        each->probe_ns = now_ns + CLAMP((now_ns - each->changed_ns) / 8, EXEC_GRACE_NS, WK_SECOND);
    else if (g_error_matches(error, WK_ERROR, WK_ERROR_UNSUPPORTED))
        tell_once(targets, "sampled as native code: ", error);
}

void wk_targets_look_if_affordable(wk_targets *targets, target *each, int64_t now_ns) {
    int64_t *due_ns = each->sampled ? &each->probe_ns : &each->due_ns;
    if (!wk_targets_may_look(targets, now_ns)) {
        each->gone = !each->sampled && kill(each->pid, 0) != 0 && errno == ESRCH;
        *due_ns = now_ns + EXEC_GRACE_NS;
        return;
    }
    int64_t cpu_ns = wk_thread_cpu_ns();
    if (each->sampled)
        probe(targets, each, now_ns);
    else
        wk_targets_look_at(targets, each, true);
    targets->credit_ns -= wk_thread_cpu_ns() - cpu_ns;
}
