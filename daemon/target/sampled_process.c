#include "sampled_process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "attaching.h"
#include "native_thread.h"
#include "task_rows.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* When polling, so many threads that have long been asleep are looked at in each tick. */
enum {
    SLEEPERS_PER_TICK = 4
};

/* Looking for new names in turns keeps an audit of many threads from delaying a tick. */
enum {
    NAME_LOOKUPS_PER_AUDIT = 32
};

/* Less than this, unaccounted for, may just be the kernel's clocks being read at different times.
 */
#define LEAST_UNSEEN_CPU_NS (20 * WK_MILLISECOND)

struct wk_sampled_process {
    wk_process_context context;
    GPtrArray *threads;  /* wk_sampled_thread */
    GHashTable *by_tid;  /* the same */
    GPtrArray *read_now; /* those that this tick has read */
    GArray *requests;    /* wk_stack_request, for some of those, in the same order */
    GArray *births;
    wk_task_rows *tasks;
    uint32_t ticks, audits;
    bool polls;
    bool reads_all; /* the next tick reads every thread, and compares them with the process */
    bool pause_has_changed; /* so the state of a thread that sleeps on may have too */
    bool warned_of_unwatched_threads;
    int task_directory;
    int memory_file; /* tied to one address space, so it reads as empty after exec */
    clockid_t cpu_clock;
    wk_track unseen; /* for threads that no tick saw; it has no recording before the first */
    uint32_t mappings_seen;
};

static bool add_thread(wk_sampled_process *process, pid_t tid, bool from_birth, GError **error) {
    if (g_hash_table_contains(process->by_tid, GINT_TO_POINTER(tid)))
        return true;
    wk_sampled_thread *thread = wk_sampled_thread_new(&process->context, tid, from_birth, error);
    if (!thread)
        return false;
    g_ptr_array_add(process->threads, thread);
    g_hash_table_insert(process->by_tid, GINT_TO_POINTER(tid), thread);
    return true;
}

static void add_thread_or_warn(wk_sampled_process *process, pid_t tid, bool from_birth) {
    g_autoptr(GError) error = NULL;
    if (add_thread(process, tid, from_birth, &error) || error->code == WK_ERROR_NOT_FOUND ||
        process->warned_of_unwatched_threads)
        return;
    g_autofree char *notice = g_strconcat("some threads are not sampled: ", error->message, NULL);
    wk_recording_add_notice(process->context.recording, notice);
    process->warned_of_unwatched_threads = true;
}

/* A thread that has reported its exit is still listed for a moment, or for good if it led. */
static bool is_exiting(pid_t tid) {
    wk_procfs_stat stat;
    return !wk_procfs_read_stat(tid, &stat, NULL) || stat.exiting;
}

static void scan_threads(wk_sampled_process *process, bool from_birth) {
    g_autoptr(GArray) tids = wk_procfs_threads(process->context.pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (!g_hash_table_contains(process->by_tid, GINT_TO_POINTER(tid)) && !is_exiting(tid))
            add_thread_or_warn(process, tid, from_birth);
    }
}

static bool thread_count_differs(const wk_sampled_process *process) {
    struct stat directory;
    return fstat(process->task_directory, &directory) == 0 &&
           directory.st_nlink != process->threads->len + 2;
}

static bool has_same_address_space(const wk_sampled_process *process) {
    char byte;
    return pread(process->memory_file, &byte, 1, 0) != 0;
}

static bool read_process_cpu(const wk_sampled_process *process, int64_t *cpu_ns) {
    struct timespec cpu;
    if (clock_gettime(process->cpu_clock, &cpu) != 0)
        return false;
    *cpu_ns = cpu.tv_sec * WK_SECOND + cpu.tv_nsec;
    return true;
}

static int open_in_procfs(pid_t pid, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void free_process(wk_sampled_process *process) {
    g_clear_pointer(&process->context.native, wk_native_release);
    wk_detach(&process->context.attachment);
    g_clear_pointer(&process->context.delivery, wk_delivery_end);
    wk_close(&process->task_directory);
    wk_close(&process->memory_file);
    g_ptr_array_unref(process->threads);
    g_hash_table_unref(process->by_tid);
    g_ptr_array_unref(process->read_now);
    g_array_unref(process->requests);
    g_array_unref(process->births);
    g_free(process);
}

static wk_native_sample mix_stack(pid_t tid, wk_native_stack *stack, void *data) {
    const wk_sampled_process *process = data;
    const wk_attachment *attachment = &process->context.attachment;
    const wk_sampled_thread *thread = g_hash_table_lookup(process->by_tid, GINT_TO_POINTER(tid));
    wk_stack_request request = {.inner_tid = thread ? thread->inner_tid : tid,
                                .at_rest = stack->copy.holds_still};
    if (!thread && process->context.in_other_pid_namespace)
        request.inner_tid = (pid_t)wk_procfs_status_number(tid, "NSpid");
    attachment->runtime->sampler->mix_stack(attachment->session, stack, &request);
    return (wk_native_sample){request.stack, .outcome = request.outcome};
}

static bool claim_native_stacks(wk_sampled_process *process, GError **error) {
    wk_process_context *context = &process->context;
    const wk_sampling *sampling = context->sampling;
    bool mixes = sampling->options.native && context->attachment.runtime->sampler->mix_stack;
    if (!mixes && !wk_attachment_is_native(&context->attachment)) {
        wk_native_ignore(sampling->native, context->pid);
        return true;
    }
    context->native =
        wk_native_claim(sampling->native, context->pid, mixes ? mix_stack : NULL, process);
    return context->native || wk_fail_process(error, context->pid, ESRCH);
}

/* The time since an exec is known if the program before it was covered. */
static void reach_back_to_exec(wk_sampled_process *process) {
    wk_native_status status = wk_native_status_of(process->context.native);
    if (!status.covered_from_birth)
        return;
    ((wk_sampled_thread *)process->threads->pdata[0])->unshown_cpu_ns = status.cpu_ns;
    process->context.accounted_cpu_ns -= status.cpu_ns;
}

static bool open_process(wk_sampled_process *process, wk_native_policy policy, bool from_birth,
                         GError **error) {
    wk_process_context *context = &process->context;
    pid_t pid = context->pid;
    /* Opened first, so that an exec during the search for the runtime is noticed. */
    pid_t live_tid = wk_procfs_live_thread(pid);
    process->memory_file = open_in_procfs(live_tid, "mem");
    int number = errno;
    process->task_directory = open_in_procfs(pid, "task");
    if (!wk_attach_runtime(context, policy, error))
        return false;
    if (process->memory_file < 0)
        return wk_fail_process(error, pid, number);
    int64_t inner_pid = wk_procfs_status_number(pid, "NSpid");
    context->in_other_pid_namespace = inner_pid > 0 && inner_pid != pid;
    if (!claim_native_stacks(process, error) || !add_thread(process, live_tid, from_birth, error))
        return false;
    scan_threads(process, from_birth);
    clock_getcpuclockid(pid, &process->cpu_clock);
    if (!from_birth)
        read_process_cpu(process, &context->accounted_cpu_ns);
    if (!from_birth && context->native)
        reach_back_to_exec(process);
    return true;
}

wk_sampled_process *wk_sampled_process_new(pid_t pid, wk_sampling *sampling,
                                           wk_native_policy policy, wk_terms terms, bool from_birth,
                                           GError **error) {
    wk_recording *recording = sampling->recording;
    const wk_engine_options *options = &sampling->options;
    terms.no_inject = options->no_inject;
    terms.no_perf_events = options->no_perf_events;
    terms.one_look = sampling->one_look;
    terms.period_ns = WK_SECOND / (options->rate_hz ? options->rate_hz : WK_DEFAULT_RATE_HZ);
    terms.recording = recording;
    wk_sampled_process *process = g_new(wk_sampled_process, 1);
    *process = (wk_sampled_process){
        .context = {.pid = pid,
                    .terms = terms,
                    .recording = recording,
                    .thread_glob = options->thread_glob,
                    .sampling = sampling,
                    /* The first perf event can take longer to open than a whole dump. */
                    .use_switch_records = !options->no_perf_events && !sampling->one_look},
        .threads = g_ptr_array_new(),
        .by_tid = g_hash_table_new(NULL, NULL),
        .read_now = g_ptr_array_new(),
        .requests = g_array_new(false, false, sizeof(wk_stack_request)),
        .births = g_array_new(false, false, sizeof(wk_birth)),
        .mappings_seen = UINT32_MAX,
    };
    if (!open_process(process, policy, from_birth, error)) {
        free_process(process);
        return NULL;
    }
    const wk_attachment *attachment = &process->context.attachment;
    g_autofree char *name = wk_attachment_process_name(attachment, pid);
    wk_process row = {.pid = pid,
                      .host = g_get_host_name(),
                      .name = name,
                      .runtime = attachment->runtime->version(attachment->session),
                      .end_ns = WK_NOT_ENDED,
                      .exit_status = WK_STATUS_UNKNOWN};
    process->context.process = wk_delivery_add_process(process->context.delivery, recording, &row);
    process->tasks = wk_task_rows_new(&process->context, sampling->one_look);
    return process;
}

/* Decides which threads this tick reads; the others just get one more tick of what they had. */
static void read_threads(wk_sampled_process *process, const wk_tick *tick) {
    const wk_attachment *attachment = &process->context.attachment;
    const wk_sampler_operations *sampler = attachment->runtime->sampler;
    pid_t likely = process->polls && sampler->likely_running
                       ? sampler->likely_running(attachment->session)
                       : 0;
    uint32_t count = process->threads->len, turn = process->ticks++ * SLEEPERS_PER_TICK;
    process->polls = false;
    for (uint32_t i = 0; i < count; i++) {
        wk_sampled_thread *thread = process->threads->pdata[i];
        bool skip = wk_thread_watch_is_unchanged(thread->watch, tick->now_ns);
        if (!skip && !process->reads_all && wk_thread_watch_can_wait(thread->watch, tick->now_ns)) {
            process->polls = true;
            skip = (i + count - turn % count) % count >= SLEEPERS_PER_TICK &&
                   thread->inner_tid != likely;
        }
        if (skip && !process->pause_has_changed &&
            (thread->outcome == WK_STACK_WHOLE || thread->outcome == WK_STACK_ABSENT)) {
            if (thread->shown)
                wk_track_repeat(&thread->track, tick->now_ns, 1);
            thread->read_ns = tick->now_ns;
            continue;
        }
        g_ptr_array_add(process->read_now, thread);
        if (wk_sampled_thread_read(thread, tick) && sampler->read_stacks) {
            wk_stack_request request = {.inner_tid = thread->inner_tid,
                                        .at_rest = thread->reading->at_rest,
                                        .state = thread->reading->state};
            g_array_append_val(process->requests, request);
        }
    }
    process->pause_has_changed = false;
}

/* Returns false if the memory that was read is no longer the runtime's. */
static bool read_stacks(wk_sampled_process *process) {
    const wk_attachment *attachment = &process->context.attachment;
    wk_stack_request *requests = (wk_stack_request *)process->requests->data;
    bool doubtful = false;
    if (process->context.native && wk_native_status_of(process->context.native).replaced)
        return false;
    if (process->requests->len && !attachment->runtime->sampler->read_stacks(
                                      attachment->session, requests, process->requests->len))
        return false;
    for (guint i = 0; i < process->requests->len; i++)
        doubtful |= requests[i].outcome != WK_STACK_WHOLE;
    for (guint i = 0; i < process->read_now->len; i++)
        doubtful |= ((wk_sampled_thread *)process->read_now->pdata[i])->reading->executed;
    return !doubtful || has_same_address_space(process);
}

static void record_threads(wk_sampled_process *process, int64_t now_ns) {
    const wk_stack_request *requests = (const wk_stack_request *)process->requests->data;
    for (guint i = 0, next = 0; i < process->read_now->len; i++) {
        wk_sampled_thread *thread = process->read_now->pdata[i];
        bool has_stack =
            next < process->requests->len && requests[next].inner_tid == thread->inner_tid;
        wk_sampled_thread_record(thread, &process->context, has_stack ? &requests[next++] : NULL,
                                 now_ns);
        wk_task_rows_note_thread(process->tasks, thread, has_stack);
        if (thread->reading->ended) {
            g_hash_table_remove(process->by_tid, GINT_TO_POINTER(thread->tid));
            g_ptr_array_remove(process->threads, thread);
            wk_sampled_thread_finish(thread, &process->context, thread->reading->end_ns);
        }
    }
}

static void welcome_births(wk_sampled_process *process, GArray *children) {
    for (guint i = 0; i < process->births->len; i++) {
        wk_birth birth = g_array_index(process->births, wk_birth, i);
        if (birth.pid == process->context.pid)
            add_thread_or_warn(process, birth.tid, true);
        else
            g_array_append_val(children, birth.pid);
    }
    g_array_set_size(process->births, 0);
}

static bool any_read_by_polling(const wk_sampled_process *process) {
    for (guint i = 0; i < process->read_now->len; i++) {
        const wk_sampled_thread *thread = process->read_now->pdata[i];
        if (thread->reading->polled)
            return true;
    }
    return false;
}

/* Threads that start and end between two ticks leave nothing behind but the process's CPU time. */
static void account_for_unseen_threads(wk_sampled_process *process, int64_t process_cpu_ns) {
    wk_process_context *context = &process->context;
    int64_t unseen_ns = process_cpu_ns - context->accounted_cpu_ns;
    for (guint i = 0; i < process->threads->len; i++) {
        const wk_sampled_thread *thread = process->threads->pdata[i];
        unseen_ns -= thread->shown ? 0 : thread->unshown_cpu_ns;
    }
    if (unseen_ns < LEAST_UNSEEN_CPU_NS)
        return;
    int64_t now_ns = wk_now_ns();
    if (!process->unseen.recording) {
        int64_t start_ns = MAX(now_ns - unseen_ns, 0);
        wk_thread row = {.process = context->process,
                         .name = "(short-lived threads)",
                         .start_ns = start_ns - start_ns % WK_MICROSECOND,
                         .end_ns = WK_NOT_ENDED};
        process->unseen = wk_track_begin(
            context->recording, wk_recording_add_thread(context->recording, &row), start_ns);
        process->unseen.naming = context->sampling->naming;
    }
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(wk_native_sample));
    if (context->native)
        wk_native_take_unseen(context->native, samples);
    wk_charge_unseen(&process->unseen, samples, unseen_ns, now_ns);
    wk_track_flush(&process->unseen, true);
    context->accounted_cpu_ns += unseen_ns;
}

bool wk_sampled_process_tick(wk_sampled_process *process, const wk_tick *tick, int64_t period_ns,
                             GArray *children) {
    if (process->context.delivery && !wk_delivery_tick(process->context.delivery))
        return false;
    wk_tick own_tick = *tick;
    own_tick.births = process->births;
    process->context.period_ns = period_ns;
    g_ptr_array_set_size(process->read_now, 0);
    g_array_set_size(process->requests, 0);
    /* Read before the threads are, so that it is never ahead of them. */
    int64_t process_cpu_ns = 0;
    bool compares = process->reads_all && !process->context.thread_glob &&
                    read_process_cpu(process, &process_cpu_ns);
    read_threads(process, &own_tick);
    if (!read_stacks(process))
        return false;
    bool births_unknown = any_read_by_polling(process);
    record_threads(process, tick->now_ns);
    wk_task_rows_tick(process->tasks, tick->now_ns);
    for (guint i = 0; process->reads_all && i < process->threads->len; i++)
        wk_sampled_thread_correct(process->threads->pdata[i], &process->context);
    process->reads_all = false;
    if (compares)
        account_for_unseen_threads(process, process_cpu_ns);
    welcome_births(process, children);
    if (!process->threads->len || (births_unknown && thread_count_differs(process)))
        scan_threads(process, true);
    return process->threads->len > 0;
}

bool wk_sampled_process_audit(wk_sampled_process *process, GArray *children) {
    if (!has_same_address_space(process))
        return false;
    pid_t pid = process->context.pid;
    process->context.name_lookups_left = NAME_LOOKUPS_PER_AUDIT;
    guint count = process->threads->len, first = process->audits++ * NAME_LOOKUPS_PER_AUDIT;
    for (guint turn = 0; turn < count; turn++) {
        guint i = (first + turn) % count;
        wk_sampled_thread *thread = process->threads->pdata[i];
        /* The first thread inherits the children of those that end. */
        if (i == 0 || !thread->name || thread->active)
            wk_procfs_add_children(pid, thread->tid, children);
        wk_sampled_thread_audit(thread, &process->context, wk_now_ns());
    }
    if (thread_count_differs(process))
        scan_threads(process, true);
    if (process->context.native && process->context.thread_glob) { /* they have no name to match */
        g_autoptr(GArray) samples = g_array_new(false, false, sizeof(wk_native_sample));
        wk_native_take_unseen(process->context.native, samples);
    }
    process->reads_all = true;
    return true;
}

bool wk_sampled_process_was_declined(const wk_sampled_process *process) {
    return process->context.declined;
}

void wk_sampled_process_note_pause(wk_sampled_process *process, wk_pause pause) {
    process->context.pause = pause;
    process->pause_has_changed = true;
}

const wk_attachment *wk_sampled_process_attachment(const wk_sampled_process *process) {
    return &process->context.attachment;
}

bool wk_sampled_process_has_new_code(wk_sampled_process *process) {
    if (!wk_attachment_is_native(&process->context.attachment) || process->context.declined)
        return false;
    wk_native_status status = wk_native_status_of(process->context.native);
    /* Without the kernel's reports, a process that has run may have loaded anything. */
    uint32_t seen = status.refusal ? (uint32_t)(process->context.accounted_cpu_ns / WK_MILLISECOND)
                                   : status.mappings_seen;
    bool changed = seen != process->mappings_seen;
    process->mappings_seen = seen;
    return changed;
}

bool wk_sampled_process_awaits_samples(const wk_sampled_process *process) {
    wk_native_process *native = process->context.native;
    for (guint i = 0; native && !wk_native_status_of(native).refusal && i < process->threads->len;
         i++) {
        const wk_sampled_thread *thread = process->threads->pdata[i];
        wk_procfs_stat stat;
        if (!wk_native_samples(native, thread->tid)->len &&
            wk_procfs_read_stat(thread->tid, &stat, NULL) && stat.state == 'R')
            return true;
    }
    return false;
}

void wk_sampled_process_flush(wk_sampled_process *process) {
    wk_task_rows_flush(process->tasks);
    for (guint i = 0; i < process->threads->len; i++) {
        wk_sampled_thread *thread = process->threads->pdata[i];
        if (thread->shown)
            wk_track_flush(&thread->track, false);
    }
}

void wk_sampled_process_finish(wk_sampled_process *process) {
    wk_process_context *context = &process->context;
    int64_t now_ns = wk_now_ns();
    int64_t end_ns = has_same_address_space(process) ? WK_NOT_ENDED : now_ns;
    for (guint i = 0; i < process->threads->len; i++)
        wk_sampled_thread_finish(process->threads->pdata[i], context, end_ns);
    wk_task_rows_finish(process->tasks, end_ns);
    wk_process row = *wk_recording_process(context->recording, context->process);
    row.end_ns = now_ns;
    wk_recording_update_process(context->recording, &row);
    free_process(process);
}
