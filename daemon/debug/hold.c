#include "hold.h"

#include <stdatomic.h>

#include "wick/debug_backend.h"
#include "wick/start_gate.h"

struct debug_hold {
    wk_start_gate *gate;
    pid_t job;
    _Atomic bool is_taken;
};

static wk_start_check *check_of(const wk_runtime *runtime) {
    return runtime->debugger ? runtime->debugger->can_start : NULL;
}

static wk_gate_verdict judge_process(pid_t pid) {
    return wk_judge_start(pid, check_of);
}

pid_t debug_hold_launch(const wk_launch_options *options, bool follow_forks, debug_hold **hold,
                        GError **error) {
    debug_hold *made = g_atomic_rc_box_new0(debug_hold);
    pid_t pid = wk_launch_at_gate(options, follow_forks, judge_process, &made->gate, error);
    made->job = pid;
    if (pid > 0)
        *hold = made;
    else
        debug_hold_unref(made);
    return pid;
}

debug_hold *debug_hold_ref(debug_hold *hold) {
    return g_atomic_rc_box_acquire(hold);
}

static void clear_hold(void *hold) {
    g_clear_pointer(&((debug_hold *)hold)->gate, wk_start_gate_unref);
}

void debug_hold_unref(debug_hold *hold) {
    g_atomic_rc_box_release_full(hold, clear_hold);
}

bool debug_hold_is_following(const debug_hold *hold) {
    return wk_start_gate_is_undecided(hold->gate, hold->job);
}

bool debug_hold_claim(debug_hold *hold, pid_t pid, wk_stack_table *table,
                      wk_attachment *attachment) {
    while (!hold->is_taken && wk_start_gate_is_undecided(hold->gate, pid))
        g_usleep(1000);
    if (hold->is_taken || !wk_attach(pid, table, attachment, NULL))
        return false;
    const wk_debugger_operations *debugger = attachment->runtime->debugger;
    return debugger && (!debugger->can_start || wk_start_gate_holds(hold->gate, pid)) &&
           debug_hold_give_up(hold);
}

void debug_hold_release(debug_hold *hold, pid_t pid) {
    wk_start_gate_open(hold->gate, pid);
    debug_hold_unref(hold);
}

bool debug_hold_give_up(debug_hold *hold) {
    return !atomic_exchange(&hold->is_taken, true);
}
