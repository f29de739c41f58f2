#include "wick/thread_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "switch_ring.h"
#include "wait_reason.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* Records cost a thread about 2.5 us a switch, so this many a second cost it 1% of its time. */
enum {
    MAX_SWITCHES_PER_SECOND = 4000
};

/* A stop by a signal looks like the system call that it interrupted, and only the slow stat file
 * tells them apart. That is read once a wait has outlasted the GIL's 5 ms retries. */
#define STOP_CHECK_DELAY_NS (8 * WK_MILLISECOND)
#define LONG_ASLEEP_NS (100 * WK_MILLISECOND)
#define NEVER INT64_MAX

typedef enum {
    ON_CORE,
    PREEMPTED,
    BLOCKED,
    AWAKE, /* one of the first two, but no record has said which */
} placement;

/* /proc/PID/task/TID/schedstat. It is exact off a core, and on one up to a kernel tick old. */
typedef struct {
    int64_t cpu_ns, core_wait_ns, switches;
} scheduler_counts;

struct wk_thread_watch {
    wk_switch_ring ring;
    placement placement;
    int64_t stop_check_ns;
    int64_t placed_ns; /* when the placement began */
    int placed_cpu;
    bool unread; /* no reading has been taken since the source changed */

    pid_t pid, tid;
    int counts_file, call_file, stat_file;
    bool may_use_ring;
    wk_thread_reading reading;
    int64_t read_ns;
    wk_wait_reason wait;

    int64_t earlier_cpu_ns;
    int64_t cpu_ns; /* the thread's total, as readings have told it */
    scheduler_counts counts;
    int64_t preempted_ns; /* the part of the wait for a core since `counts` that records showed */
    int64_t recent_cpu_ns, recent_core_wait_ns; /* decaying sums, while polling */
    int64_t unshown_running_ns; /* CPU time that no polled reading has called running yet */
    int64_t audit_ns, audit_switches;
    int64_t kernel_tick_ns;
};

static int open_task_file(const wk_thread_watch *watch, const char *name) {
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", watch->pid, watch->tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* An open file is quicker to read, but half of the descriptors are left for everything else.
 * Gives -1 for a file that is to be opened at each read. */
static int hold_task_file(const wk_thread_watch *watch, const char *name) {
    int file = open_task_file(watch, name);
    if (file >= sysconf(_SC_OPEN_MAX) / 2)
        wk_close(&file);
    return file;
}

static bool read_file(const wk_thread_watch *watch, int held, const char *name, char *text,
                      size_t size) {
    wk_autoclose int opened = held < 0 ? open_task_file(watch, name) : -1;
    ssize_t length = MAX(held, opened) < 0 ? -1 : pread(MAX(held, opened), text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

static bool read_counts(const wk_thread_watch *watch, scheduler_counts *counts) {
    char text[80], *rest = text;
    if (!read_file(watch, watch->counts_file, "schedstat", text, sizeof text))
        return false;
    counts->cpu_ns = g_ascii_strtoll(rest, &rest, 10);
    counts->core_wait_ns = g_ascii_strtoll(rest, &rest, 10);
    counts->switches = g_ascii_strtoll(rest, NULL, 10);
    return true;
}

static void end(wk_thread_watch *watch, int64_t time_ns) {
    watch->reading.ended = true;
    watch->reading.end_ns = time_ns;
}

static void check_for_stop(wk_thread_watch *watch, int64_t now_ns) {
    watch->stop_check_ns = NEVER;
    if (watch->stat_file < 0)
        watch->stat_file = hold_task_file(watch, "stat");
    char text[1024];
    wk_procfs_stat stat;
    if (!read_file(watch, watch->stat_file, "stat", text, sizeof text) ||
        !wk_procfs_parse_stat(text, &stat) || stat.exiting) {
        end(watch, now_ns);
    } else if (stat.state == 'T' || stat.state == 't') {
        watch->reading.state = WK_STATE_STOPPED;
        watch->reading.futex_address = 0;
    } else if (stat.state == 'D' && watch->reading.state == WK_STATE_OTHER) {
        watch->reading.state = WK_STATE_IO;
    }
}

/* Returns false if the thread turns out to be awake. */
static bool read_wait(wk_thread_watch *watch, int64_t now_ns) {
    char text[192];
    wk_wait_reason wait = {.state = WK_STATE_OTHER};
    if (read_file(watch, watch->call_file, "syscall", text, sizeof text))
        wait = wk_parse_wait_reason(text);
    if (wait.state == WK_STATE_RUNNING)
        return false;
    watch->reading.sp = wait.sp;
    watch->reading.pc = wait.pc;
    if (wait.in_system_call && !wait.restarted)
        watch->wait = wait;
    else if (wait.restarted)
        wait = watch->wait;
    watch->reading.state = wait.state;
    watch->reading.futex_address = wait.futex_address;
    watch->stop_check_ns =
        now_ns + (wait.in_system_call && !watch->unread ? STOP_CHECK_DELAY_NS : 0);
    return true;
}

static void report_awake(wk_thread_watch *watch, wk_state state) {
    watch->reading.state = state;
    watch->reading.futex_address = 0;
    watch->stop_check_ns = NEVER;
}

static void place(wk_thread_watch *watch, placement where, int64_t time_ns, int cpu) {
    /* A thread that leaves a core was on one, whatever its first reading made of it. */
    if (where != ON_CORE && watch->placement == AWAKE)
        watch->cpu_ns += time_ns - watch->placed_ns;
    else if (where != ON_CORE)
        watch->cpu_ns += time_ns - MAX(watch->placed_ns, watch->read_ns);
    if (where == ON_CORE && watch->placement == PREEMPTED)
        watch->preempted_ns += time_ns - watch->placed_ns;
    watch->placement = where;
    watch->placed_ns = time_ns;
    watch->placed_cpu = cpu;
}

/* `on_core_ns` is when a thread that the last reading found waiting got a core again. */
static void take_counts(wk_thread_watch *watch, scheduler_counts counts, int64_t on_core_ns) {
    int64_t waited_ns = counts.core_wait_ns - watch->counts.core_wait_ns - watch->preempted_ns;
    if (on_core_ns != NEVER && watch->reading.state > WK_STATE_RUNNABLE)
        watch->reading.core_wait_ns = MAX(0, waited_ns - (on_core_ns - watch->read_ns));
    watch->counts = counts;
    watch->preempted_ns = 0;
}

/* Returns when the thread first came back from blocking, or NEVER. */
static int64_t drain_ring(wk_thread_watch *watch, const wk_tick *tick) {
    int64_t woke_ns = NEVER;
    for (wk_switch_record record; wk_switch_ring_next(&watch->ring, &record);) {
        int64_t time_ns = MIN(record.time_ns, tick->now_ns);
        watch->reading.ran = true;
        switch (record.kind) {
        case WK_SWITCH_IN:
            if (watch->placement == BLOCKED)
                woke_ns = MIN(woke_ns, time_ns);
            place(watch, ON_CORE, time_ns, record.cpu);
            break;
        case WK_SWITCH_PREEMPTED:
            place(watch, PREEMPTED, time_ns, record.cpu);
            break;
        case WK_SWITCH_BLOCKED:
            place(watch, BLOCKED, time_ns, record.cpu);
            break;
        case WK_SWITCH_CLONED:
            g_array_append_val(tick->births, ((wk_birth){record.pid, record.tid}));
            break;
        case WK_SWITCH_EXECUTED:
            watch->reading.executed = true;
            break;
        case WK_SWITCH_EXITED:
            place(watch, BLOCKED, time_ns, record.cpu);
            end(watch, time_ns);
            break;
        case WK_SWITCH_OTHER:
            break;
        }
    }
    return woke_ns;
}

/* A thread that already has a core gives no record to say so, but its CPU time soon does. */
static void find_out_if_on_core(wk_thread_watch *watch, int64_t now_ns) {
    scheduler_counts counts;
    if (read_counts(watch, &counts) && counts.cpu_ns > watch->counts.cpu_ns) {
        watch->cpu_ns = MAX(watch->cpu_ns, counts.cpu_ns);
        place(watch, ON_CORE, now_ns, -1);
    } else if (now_ns - watch->placed_ns > 2 * watch->kernel_tick_ns) {
        watch->placement = PREEMPTED;
    }
}

static void read_from_ring(wk_thread_watch *watch, const wk_tick *tick) {
    wk_thread_reading *reading = &watch->reading;
    reading->ran = watch->unread || watch->placement == ON_CORE || watch->placement == AWAKE;
    if (watch->unread) {
        watch->placement = read_wait(watch, tick->now_ns) ? BLOCKED : AWAKE;
        watch->placed_ns = watch->read_ns;
        watch->placed_cpu = -1;
    }
    int64_t woke_ns = drain_ring(watch, tick);
    scheduler_counts counts;
    if (woke_ns != NEVER && read_counts(watch, &counts))
        take_counts(watch, counts, woke_ns);

    if (watch->placement == AWAKE)
        find_out_if_on_core(watch, tick->now_ns);

    reading->at_rest = watch->placement == PREEMPTED || watch->placement == BLOCKED;
    if (watch->placement == AWAKE) {
        report_awake(watch, WK_STATE_RUNNING);
    } else if (watch->placement == ON_CORE) {
        watch->cpu_ns += tick->now_ns - MAX(watch->placed_ns, watch->read_ns);
        report_awake(watch, WK_STATE_RUNNING);
    } else if (watch->placement == PREEMPTED) {
        bool by_reader = watch->placed_cpu == tick->cpu && watch->placed_ns >= tick->woke_ns;
        report_awake(watch, by_reader ? WK_STATE_RUNNING : WK_STATE_RUNNABLE);
    } else if (reading->ran && !reading->ended && !read_wait(watch, tick->now_ns)) {
        reading->at_rest = false;
        report_awake(watch, WK_STATE_RUNNABLE);
    }
}

static void read_by_polling(wk_thread_watch *watch, const wk_tick *tick) {
    wk_thread_reading *reading = &watch->reading;
    scheduler_counts counts;
    if (!read_counts(watch, &counts)) {
        end(watch, tick->now_ns);
        return;
    }
    reading->ran =
        watch->unread || watch->placement != BLOCKED || counts.switches != watch->counts.switches;
    if (!reading->ran)
        return;
    watch->recent_cpu_ns += counts.cpu_ns - watch->counts.cpu_ns - watch->recent_cpu_ns / 32;
    watch->recent_core_wait_ns +=
        counts.core_wait_ns - watch->counts.core_wait_ns - watch->recent_core_wait_ns / 32;
    reading->maybe_just_woken = 4 * watch->recent_core_wait_ns > watch->recent_cpu_ns;
    take_counts(watch, counts, (watch->read_ns + tick->now_ns) / 2);
    int64_t interval_ns = tick->now_ns - watch->read_ns;
    reading->at_rest = read_wait(watch, tick->now_ns);
    watch->placement = reading->at_rest ? BLOCKED : AWAKE;
    watch->placed_ns = tick->now_ns;
    if (reading->at_rest) {
        watch->cpu_ns = counts.cpu_ns;
        watch->unshown_running_ns = 0;
        return;
    }
    /* The count of a running thread lags by up to a kernel tick, so the time since the last
     * reading stands in for it. Once that gets further ahead, the thread cannot have a core. */
    int64_t most_ns = counts.cpu_ns + watch->kernel_tick_ns;
    int64_t estimate_ns = CLAMP(watch->cpu_ns + interval_ns, counts.cpu_ns, most_ns);
    watch->unshown_running_ns += estimate_ns - watch->cpu_ns;
    bool has_core = 2 * watch->unshown_running_ns >= interval_ns;
    watch->unshown_running_ns -= has_core ? interval_ns : 0;
    watch->cpu_ns = estimate_ns;
    report_awake(watch, has_core ? WK_STATE_RUNNING : WK_STATE_RUNNABLE);
}

static void use_ring(wk_thread_watch *watch, bool wanted) {
    if (wanted)
        watch->may_use_ring = wk_switch_ring_open(&watch->ring, watch->tid);
    else
        wk_switch_ring_close(&watch->ring);
    watch->unread = true;
}

const wk_thread_reading *wk_thread_watch_read(wk_thread_watch *watch, const wk_tick *tick) {
    wk_thread_reading *reading = &watch->reading;
    int64_t cpu_before_ns = watch->cpu_ns;
    reading->core_wait_ns = 0;
    reading->executed = reading->maybe_just_woken = false;
    if (watch->ring.page && wk_switch_ring_overflowed(&watch->ring))
        use_ring(watch, false);
    reading->polled = !watch->ring.page;
    reading->has_gaps = reading->polled || watch->unread;
    if (reading->polled)
        read_by_polling(watch, tick);
    else
        read_from_ring(watch, tick);
    if (tick->now_ns >= watch->stop_check_ns && !reading->ended)
        check_for_stop(watch, tick->now_ns);
    reading->cpu_ns = watch->cpu_ns - cpu_before_ns;
    watch->read_ns = tick->now_ns;
    watch->unread = false;
    return reading;
}

bool wk_thread_watch_is_unchanged(const wk_thread_watch *watch, int64_t now_ns) {
    return watch->ring.page && watch->placement == BLOCKED && now_ns < watch->stop_check_ns &&
           !watch->unread && !wk_switch_ring_unread(&watch->ring);
}

bool wk_thread_watch_held_still(const wk_thread_watch *watch) {
    scheduler_counts counts;
    if (watch->ring.page)
        return !wk_switch_ring_unread(&watch->ring);
    return read_counts(watch, &counts) && counts.switches == watch->counts.switches;
}

bool wk_thread_watch_can_wait(const wk_thread_watch *watch, int64_t now_ns) {
    return !watch->ring.page && !watch->unread && watch->placement == BLOCKED &&
           now_ns - watch->placed_ns > LONG_ASLEEP_NS;
}

/* Records miss the cost of switching, and include time that a hypervisor took away. */
static int64_t correct_cpu(wk_thread_watch *watch, int64_t now_ns) {
    scheduler_counts counts;
    if (watch->unread || !read_counts(watch, &counts))
        return 0;
    watch->counts.switches = counts.switches;
    int64_t least_ns = counts.cpu_ns, most_ns = counts.cpu_ns;
    if (watch->placement == AWAKE)
        return 0;
    if (watch->placement == ON_CORE || wk_switch_ring_unread(&watch->ring)) {
        least_ns -= now_ns - watch->read_ns;
        most_ns += watch->kernel_tick_ns;
    }
    int64_t correction_ns = CLAMP(watch->cpu_ns, least_ns, most_ns) - watch->cpu_ns;
    watch->cpu_ns += correction_ns;
    return correction_ns;
}

int64_t wk_thread_watch_audit(wk_thread_watch *watch, int64_t now_ns) {
    int64_t correction_ns = watch->ring.page ? correct_cpu(watch, now_ns) : 0;
    int64_t switches = watch->counts.switches - watch->audit_switches;
    int64_t allowed = MAX_SWITCHES_PER_SECOND * (now_ns - watch->audit_ns) / WK_SECOND;
    if (watch->ring.page && switches > allowed)
        use_ring(watch, false);
    else if (!watch->ring.page && watch->may_use_ring && switches < allowed / 4)
        use_ring(watch, true);
    watch->audit_switches = watch->counts.switches;
    watch->audit_ns = now_ns;
    return correction_ns;
}

wk_thread_watch *wk_thread_watch_new(pid_t pid, pid_t tid, bool use_switch_records,
                                     GError **error) {
    struct timespec kernel_tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &kernel_tick);
    wk_thread_watch *watch = g_new(wk_thread_watch, 1);
    *watch = (wk_thread_watch){.pid = pid,
                               .tid = tid,
                               .stat_file = -1,
                               .unread = true,
                               .stop_check_ns = NEVER,
                               .wait = {.state = WK_STATE_OTHER, .in_system_call = true},
                               .kernel_tick_ns = kernel_tick.tv_nsec};
    if (use_switch_records)
        use_ring(watch, true);
    watch->counts_file = hold_task_file(watch, "schedstat");
    watch->call_file = hold_task_file(watch, "syscall");
    if (!read_counts(watch, &watch->counts)) {
        wk_fail_process(error, pid, errno);
        wk_thread_watch_free(watch);
        return NULL;
    }
    watch->cpu_ns = watch->earlier_cpu_ns = watch->counts.cpu_ns;
    watch->audit_switches = watch->counts.switches;
    watch->read_ns = watch->audit_ns = wk_now_ns();
    return watch;
}

void wk_thread_watch_free(wk_thread_watch *watch) {
    wk_switch_ring_close(&watch->ring);
    wk_close(&watch->counts_file);
    wk_close(&watch->call_file);
    wk_close(&watch->stat_file);
    g_free(watch);
}

int64_t wk_thread_watch_earlier_cpu_ns(const wk_thread_watch *watch) {
    return watch->earlier_cpu_ns;
}
