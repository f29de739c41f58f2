#include "wick/start_gate.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "../tracee.h"
#include "entry_sleep.h"
#include "gate_sleep.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* Of the job's own time, which leaves out its waits for a core, the disk or the tracer. */
#define TRACING_NS (5 * WK_SECOND)
#define METER_PERIOD_NS (100 * WK_MILLISECOND)

/* Each slows a launcher by some tens of microseconds. */
enum {
    MOST_STOPS = 30000
};

typedef struct {
    pid_t pid;
    bool may_have_new_code;
    int64_t metered_cpu_ns;
} tracee;

struct wk_start_gate {
    pid_t root;
    bool follow_forks;
    wk_gate_verdict (*judge)(pid_t pid);
    GThread *tracer;
    _Atomic pid_t tracer_id; /* set once the root has been seized, or could not be */
    _Atomic bool is_over;
    GArray *tracees; /* the tracer's own */
    GMutex lock;
    GHashTable *sleepers; /* pid -> wk_gate_sleep, or NULL for an entry sleep; under the lock */
};

static bool request(pid_t pid, int what, uintptr_t data) {
    return ptrace(what, pid, NULL, data) == 0;
}

/* A program that is traced does not get the rights that its file carries. */
static bool gains_rights(pid_t pid, uint64_t path_address) {
    g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", pid);
    wk_autoclose int memory = open(memory_path, O_RDONLY | O_CLOEXEC);
    char name[PATH_MAX + 1] = {0};
    if (memory < 0 || pread(memory, name, PATH_MAX, (off_t)path_address) <= 0)
        return true;
    g_autofree char *path =
        g_strdup_printf("/proc/%d/%s/%s", pid, name[0] == '/' ? "root" : "cwd", name);
    struct stat file;
    return stat(path, &file) == 0 && (file.st_mode & (S_ISUID | S_ISGID) ||
                                      getxattr(path, "security.capability", NULL, 0) > 0);
}

/* These two return false if the process is to be traced no further. */

static bool before_syscall(wk_start_gate *gate, pid_t pid, const wk_syscall *call) {
    /* A debugger or a leak checker in the job must find nothing traced. */
    if (call->number == SYS_ptrace ||
        (call->number == SYS_prctl && call->arguments[0] == PR_SET_PTRACER &&
         call->arguments[1] != (uint64_t)getpid()))
        gate->is_over = true;
    if (call->number == SYS_execve)
        return !gains_rights(pid, call->arguments[0]);
    return call->number != SYS_execveat && call->number != SYS_exit_group;
}

static void add_sleeper(wk_start_gate *gate, pid_t pid, wk_gate_sleep *sleep) {
    g_mutex_lock(&gate->lock);
    g_hash_table_insert(gate->sleepers, GINT_TO_POINTER(pid), sleep);
    g_mutex_unlock(&gate->lock);
}

static bool at_syscall(wk_start_gate *gate, tracee *each) {
    wk_registers registers;
    struct iovec vector = {&registers, sizeof registers};
    if (ptrace(PTRACE_GETREGSET, each->pid, (uintptr_t)NT_PRSTATUS, &vector) != 0)
        return false;
    wk_syscall call = wk_cpu_syscall(&registers);
    long number = wk_cpu_generic_syscall(call.number);
    if (call.result == -ENOSYS)
        return before_syscall(gate, each->pid, &call);
    each->may_have_new_code |= number == SYS_execve || number == SYS_mprotect;
    if (number == SYS_execve && !call.result && gate->judge(each->pid) == WK_GATE_HOLD_AT_ENTRY) {
        if (wk_entry_sleep_begin(each->pid, registers))
            add_sleeper(gate, each->pid, NULL);
        return false;
    }
    /* The C library holds none of its locks in these. */
    if (!each->may_have_new_code ||
        (number != SYS_openat && number != SYS_newfstatat && number != SYS_statx))
        return true;
    wk_gate_verdict verdict = gate->judge(each->pid);
    each->may_have_new_code = verdict == WK_GATE_NOT_YET;
    wk_gate_sleep *sleep =
        verdict == WK_GATE_HOLD ? wk_gate_sleep_begin(each->pid, &registers) : NULL;
    if (sleep)
        add_sleeper(gate, each->pid, sleep);
    return verdict != WK_GATE_HOLD && verdict != WK_GATE_NEVER;
}

/* Resumes or detaches a process that has stopped. False if it is traced no longer. */
static bool pass_stop(wk_start_gate *gate, guint index, const siginfo_t *stop) {
    tracee *each = &g_array_index(gate->tracees, tracee, index);
    pid_t pid = each->pid;
    int event = stop->si_code > 0 ? stop->si_code >> 8 : 0;
    bool is_syscall = stop->si_signo == SIGTRAP && stop->si_code == (SIGTRAP | 0x80);
    bool stays = is_syscall ? at_syscall(gate, each) : !event || stop->si_signo == SIGTRAP;
    unsigned long child = 0;
    if ((event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK) &&
        request(pid, PTRACE_GETEVENTMSG, (uintptr_t)&child))
        g_array_append_val(gate->tracees, ((tracee){.pid = (pid_t)child}));
    /* At the very end it stays stopped, so that all are let go at one moment. */
    if (!gate->is_over)
        request(pid, stays ? PTRACE_SYSCALL : PTRACE_DETACH,
                event || is_syscall ? 0 : (uintptr_t)stop->si_signo);
    return stays;
}

/* The root's status is left for whoever started it. */
static bool has_ended(const wk_start_gate *gate, pid_t pid) {
    if (!wk_tracee_has_ended(pid))
        return false;
    if (pid != gate->root)
        wk_tracee_collect(pid);
    return true;
}

/* Polls, since the job's parent is waiting for it too and may take the report of a stop. Returns
 * the number of stops. */
static int pass_stops(wk_start_gate *gate) {
    int stops = 0;
    for (guint i = gate->tracees->len; i-- > 0 && !gate->is_over;) {
        pid_t pid = g_array_index(gate->tracees, tracee, i).pid;
        siginfo_t stop;
        bool has_stopped = request(pid, PTRACE_GETSIGINFO, (uintptr_t)&stop);
        stops += has_stopped;
        if (has_stopped ? !pass_stop(gate, i, &stop) : has_ended(gate, pid))
            g_array_remove_index(gate->tracees, i);
    }
    return stops;
}

static int64_t take_cpu_ns(tracee *each) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(each->pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    int64_t before_ns = each->metered_cpu_ns;
    each->metered_cpu_ns = used.tv_sec * WK_SECOND + used.tv_nsec;
    return each->metered_cpu_ns - before_ns;
}

/* The job's own time in the period that has just ended: all of it if every process sleeps by
 * choice, and otherwise the CPU time that they were given. */
static int64_t meter_period(wk_start_gate *gate) {
    int64_t cpu_ns = 0;
    bool all_sleep = true;
    for (guint i = 0; i < gate->tracees->len; i++) {
        tracee *each = &g_array_index(gate->tracees, tracee, i);
        wk_procfs_stat stat;
        cpu_ns += take_cpu_ns(each);
        all_sleep &= !wk_procfs_read_stat(each->pid, &stat, NULL) || !strchr("RDt", stat.state);
    }
    return all_sleep ? METER_PERIOD_NS : MIN(cpu_ns, METER_PERIOD_NS);
}

/* The end of this thread lets go of all that it still traces. */
static void *trace(void *data) {
    wk_start_gate *gate = data;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_TIMERSLACK, 1);
    uintptr_t forks = gate->follow_forks ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0;
    if (request(gate->root, PTRACE_SEIZE, PTRACE_O_TRACESYSGOOD | forks) &&
        request(gate->root, PTRACE_INTERRUPT, 0))
        g_array_append_val(gate->tracees, ((tracee){.pid = gate->root}));
    gate->tracer_id = gettid();
    int64_t busy_ns = wk_now_ns(), metered_ns = busy_ns, spent_ns = 0;
    for (int stops = 0;
         gate->tracees->len && !gate->is_over && stops < MOST_STOPS && spent_ns < TRACING_NS;) {
        if (wk_now_ns() - metered_ns >= METER_PERIOD_NS) {
            spent_ns += meter_period(gate);
            metered_ns = wk_now_ns();
        }
        int more = pass_stops(gate);
        stops += more;
        if (more)
            busy_ns = wk_now_ns();
        else
            g_usleep((gulong)CLAMP((wk_now_ns() - busy_ns) / 8 / WK_MICROSECOND, 10, 1000));
    }
    return NULL;
}

wk_start_gate *wk_start_gate_new(pid_t pid, bool follow_forks,
                                 wk_gate_verdict (*judge)(pid_t pid)) {
    wk_start_gate *gate = g_atomic_rc_box_new0(wk_start_gate);
    gate->root = pid;
    gate->follow_forks = follow_forks;
    gate->judge = judge;
    gate->tracees = g_array_new(false, false, sizeof(tracee));
    gate->sleepers = g_hash_table_new(NULL, NULL);
    g_mutex_init(&gate->lock);
    gate->tracer = g_thread_try_new("wick-gate", trace, gate, NULL);
    while (gate->tracer && !gate->tracer_id)
        g_usleep(50);
    return gate;
}

wk_start_gate *wk_start_gate_ref(wk_start_gate *gate) {
    return g_atomic_rc_box_acquire(gate);
}

static void wake_sleeper(void *pid, void *sleep, void *unused G_GNUC_UNUSED) {
    if (sleep)
        wk_gate_sleep_end(sleep);
    else
        wk_entry_sleep_end(GPOINTER_TO_INT(pid));
}

static void clear_gate(void *data) {
    wk_start_gate *gate = data;
    gate->is_over = true;
    g_clear_pointer(&gate->tracer, g_thread_join);
    g_hash_table_foreach(gate->sleepers, wake_sleeper, NULL);
    g_hash_table_unref(gate->sleepers);
    g_array_unref(gate->tracees);
    g_mutex_clear(&gate->lock);
}

void wk_start_gate_unref(wk_start_gate *gate) {
    g_atomic_rc_box_release_full(gate, clear_gate);
}

bool wk_start_gate_is_undecided(const wk_start_gate *gate, pid_t pid) {
    return gate->tracer && wk_procfs_status_number(pid, "TracerPid") == gate->tracer_id;
}

void wk_start_gate_wait(wk_start_gate *gate, pid_t pid) {
    while (wk_start_gate_is_undecided(gate, pid))
        g_usleep(1000);
}

void wk_start_gate_open(wk_start_gate *gate, pid_t pid) {
    void *sleep = NULL;
    g_mutex_lock(&gate->lock);
    bool sleeps = g_hash_table_steal_extended(gate->sleepers, GINT_TO_POINTER(pid), NULL, &sleep);
    g_mutex_unlock(&gate->lock);
    if (sleeps)
        wake_sleeper(GINT_TO_POINTER(pid), sleep, NULL);
}

bool wk_start_gate_holds(wk_start_gate *gate, pid_t pid) {
    g_mutex_lock(&gate->lock);
    bool holds = g_hash_table_contains(gate->sleepers, GINT_TO_POINTER(pid));
    g_mutex_unlock(&gate->lock);
    return holds;
}

typedef struct {
    bool follow_forks;
    wk_gate_verdict (*judge)(pid_t pid);
    wk_start_gate *gate;
} gate_order;

static void set_gate(pid_t pid, void *data) {
    gate_order *order = data;
    order->gate = wk_start_gate_new(pid, order->follow_forks, order->judge);
}

pid_t wk_launch_at_gate(const wk_launch_options *options, bool follow_forks,
                        wk_gate_verdict (*judge)(pid_t pid), wk_start_gate **gate, GError **error) {
    gate_order order = {.follow_forks = follow_forks, .judge = judge};
    pid_t pid = wk_launch_watched(options, set_gate, &order, error);
    *gate = order.gate;
    return pid;
}
