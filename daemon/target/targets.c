#include "targets.h"

#include <errno.h>

#include "followed.h"
#include "pace.h"
#include "wick/procfs.h"

#define DUMP_PERIOD_NS (250 * WK_MICROSECOND)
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
    wk_targets *targets = new_targets(recording, options, wk_interrupt_period_ns(options));
    targets->on_sampled = on_sampled;
    targets->data = data;
    return targets;
}

wk_targets *wk_targets_new_for_dump(wk_recording *recording, const wk_engine_options *options,
                                    bool names_none) {
    wk_targets *targets = new_targets(recording, options, DUMP_PERIOD_NS);
    targets->sampling.one_look = targets->probed_switch_records = true;
    targets->names_none = names_none;
    return targets;
}

static bool descends_from(const target *each, const target *ancestor) {
    while (each && each != ancestor)
        each = each->parent;
    return each != NULL;
}

static void sweep_gone(wk_targets *targets) {
    for (guint i = targets->all->len; i-- > 0;) {
        target *each = targets->all->pdata[i];
        if (!each->gone)
            continue;
        wk_targets_stop_sampling(targets, each);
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

void wk_targets_expect(wk_targets *targets, pid_t pid) {
    wk_native_follow(targets->sampling.native, pid);
}

bool wk_targets_add(wk_targets *targets, pid_t pid, bool launched, GError **error) {
    target *known = wk_targets_find(targets, pid);
    if (known) {
        known->named |= !launched;
        if (known->sampled && wk_sampled_process_was_declined(known->sampled))
            wk_targets_stop_sampling(targets, known);
        return true;
    }
    int64_t leader = wk_procfs_status_number(pid, "Tgid");
    if (leader > 0 && leader != pid)
        return wk_fail(error, WK_ERROR_INVALID, "%d is a thread, not a process; give its pid, %d",
                       pid, (int)leader);
    guint first = targets->all->len;
    target *root = wk_targets_follow(targets, pid, error);
    if (!root)
        return false;
    root->launched = root->from_birth = launched;
    root->named = !launched;
    targets->has_launched |= launched;
    targets->has_named |= !launched;
    for (guint i = first; i < targets->all->len; i++)
        wk_targets_look_at(targets, targets->all->pdata[i], launched);
    bool lives = launched || !root->gone;
    if (!lives && root->refusal)
        g_propagate_error(error, g_steal_pointer(&root->refusal));
    else if (!lives)
        wk_fail_process(error, pid, ESRCH);
    sweep_gone(targets);
    return lives;
}

bool wk_targets_remove(wk_targets *targets, pid_t pid, GError **error) {
    const target *root = wk_targets_find(targets, pid);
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
    const target *root = wk_targets_find(targets, pid);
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
    const target *each = wk_targets_find(targets, pid);
    return each && each->sampled ? wk_sampled_process_attachment(each->sampled) : NULL;
}

void wk_targets_note_pause(wk_targets *targets, pid_t pid, wk_pause pause) {
    const target *each = wk_targets_find(targets, pid);
    if (each && each->sampled)
        wk_sampled_process_note_pause(each->sampled, pause);
}

void wk_targets_forget_samples(wk_targets *targets) {
    for (guint i = 0; i < targets->all->len; i++) {
        const target *each = targets->all->pdata[i];
        const wk_attachment *attachment =
            each->sampled ? wk_sampled_process_attachment(each->sampled) : NULL;
        if (attachment && attachment->runtime->sampler->forget_samples)
            attachment->runtime->sampler->forget_samples(attachment->session);
    }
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
            wk_targets_stop_sampling(targets, each);
        if (each->sampled && each->probe_ns == NEVER &&
            wk_sampled_process_has_new_code(each->sampled)) {
            each->changed_ns = tick->now_ns;
            each->probe_ns = tick->now_ns + SETTLING_NS;
            targets->due_ns = MIN(targets->due_ns, each->probe_ns);
        }
        if (targets->children->len) {
            wk_native_catch_up(targets->sampling.native);
            wk_targets_adopt_children(targets, each, true);
        }
    }
}

static void tend_target(wk_targets *targets, target *each, int64_t now_ns) {
    if (now_ns >= (each->sampled ? each->probe_ns : each->due_ns)) {
        wk_targets_look_if_affordable(targets, each, now_ns);
    } else if (each->sampled && now_ns >= each->due_ns) {
        each->due_ns = now_ns + AUDIT_PERIOD_NS;
        if (!wk_sampled_process_audit(each->sampled, targets->children))
            wk_targets_stop_sampling(targets, each);
        wk_targets_adopt_children(targets, each, true);
    }
    if (!each->gone)
        targets->due_ns =
            MIN(targets->due_ns, MIN(each->due_ns, each->sampled ? each->probe_ns : NEVER));
}

int64_t wk_targets_tend(wk_targets *targets, int64_t now_ns) {
    wk_native *native = targets->sampling.native;
    if (!targets->sampled_count || now_ns >= targets->due_ns)
        wk_native_catch_up(native);
    int64_t newborn_ns = wk_targets_adopt_newborns(targets, now_ns);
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
    wk_targets_search_for_orphans(targets, now_ns);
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
