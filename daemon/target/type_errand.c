#include "type_errand.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "wick/clock.h"
#include "wick/procfs.h"

#define SETTLING_CPU_NS (10 * WK_MILLISECOND)
#define SETTLING_PATIENCE_NS (5 * WK_SECOND)

/* A child that has just been forked is still rebuilding its runtime's locks, and one from vfork
 * runs in its parent's memory. Either is past that once it has slept or worked for a while. */
static bool has_settled(pid_t pid) {
    wk_procfs_stat stat;
    clockid_t clock;
    struct timespec cpu;
    if (!wk_procfs_read_stat(pid, &stat, NULL) || stat.exiting ||
        clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &cpu) != 0)
        return true;
    return (stat.state == 'S' || cpu.tv_sec * WK_SECOND + cpu.tv_nsec >= SETTLING_CPU_NS) &&
           syscall(SYS_kcmp, pid, stat.parent, KCMP_VM, 0, 0) != 0;
}

static bool wait_until_settled(pid_t pid, GError **error) {
    for (int64_t start_ns = wk_now_ns(); !has_settled(pid); g_usleep(1000))
        if (wk_now_ns() - start_ns > SETTLING_PATIENCE_NS)
            return wk_fail(error, WK_ERROR_NOT_READY,
                           "cannot collect types from process %d: it has not run since it was "
                           "forked; try again when it has",
                           pid);
    return true;
}

static bool connect_agent(wk_type_errand *errand) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    g_auto(wk_attachment) attachment = {0};
    if (!wait_until_settled(errand->pid, &errand->error) ||
        !wk_attach(errand->pid, table, &attachment, &errand->error))
        return false;
    errand->operations = attachment.runtime->types;
    if (!errand->operations)
        return wk_fail(&errand->error, WK_ERROR_UNSUPPORTED,
                       "types are not available for process %d, because it runs %s", errand->pid,
                       attachment.runtime->version(attachment.session));
    errand->collection = errand->operations->connect(attachment.session, &errand->error);
    return errand->collection != NULL;
}

void wk_type_errand_run(wk_type_errand *errand) {
    if (errand->gate)
        wk_start_gate_wait(errand->gate, errand->pid);
    bool stays = !errand->is_farewell && (errand->collection || connect_agent(errand)) &&
                 errand->operations->configure(errand->collection, &errand->options,
                                               &errand->script_has_begun, &errand->error);
    if (errand->gate)
        wk_start_gate_open(errand->gate, errand->pid);
    g_clear_pointer(&errand->gate, wk_start_gate_unref);
    if (!stays && errand->collection)
        errand->operations->disconnect(errand->collection);
}

static bool is_ever_held(const wk_runtime *runtime) {
    return runtime->types && runtime->types->can_start;
}

static wk_gate_verdict judge_job(pid_t pid) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    g_auto(wk_attachment) attachment = {0};
    g_autoptr(GError) error = NULL;
    bool is_attached = wk_attach(pid, table, &attachment, &error);
    if (attachment.refuser && !is_ever_held(attachment.refuser))
        return WK_GATE_NEVER;
    if (!is_attached)
        return error->code == WK_ERROR_NOT_READY    ? WK_GATE_NOT_YET
               : error->code == WK_ERROR_NO_RUNTIME ? WK_GATE_NOT_THIS_CODE
                                                    : WK_GATE_NEVER;
    if (wk_attachment_is_native(&attachment))
        return WK_GATE_NOT_THIS_CODE;
    if (!is_ever_held(attachment.runtime))
        return WK_GATE_NEVER;
    return attachment.runtime->types->can_start(attachment.session) ? WK_GATE_HOLD
                                                                    : WK_GATE_NOT_YET;
}

typedef struct {
    bool follow_forks;
    wk_start_gate *gate;
} gate_order;

static void set_gate(pid_t pid, void *data) {
    gate_order *order = data;
    order->gate = wk_start_gate_new(pid, order->follow_forks, judge_job);
}

pid_t wk_launch_at_gate(const wk_launch_options *options, bool follow_forks, wk_start_gate **gate,
                        GError **error) {
    gate_order order = {.follow_forks = follow_forks};
    pid_t pid = wk_launch_watched(options, set_gate, &order, error);
    *gate = order.gate;
    return pid;
}
