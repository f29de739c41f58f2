/* Opening a process for sampling, and closing it. */
#include "sampled_process.h"

#include <errno.h>
#include <fcntl.h>

#include "attaching.h"
#include "pace.h"
#include "process_parts.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/procfs.h"

bool wk_has_same_address_space(const wk_sampled_process *process) {
    char byte;
    return pread(process->memory_file, &byte, 1, 0) != 0;
}

bool wk_read_process_cpu(const wk_sampled_process *process, int64_t *cpu_ns) {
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
    if (!claim_native_stacks(process, error) ||
        !wk_roster_add(process, live_tid, from_birth, error))
        return false;
    wk_roster_scan(process, from_birth);
    clock_getcpuclockid(pid, &process->cpu_clock);
    if (!from_birth)
        wk_read_process_cpu(process, &context->accounted_cpu_ns);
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
    terms.period_ns = wk_interrupt_period_ns(options);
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
    int64_t end_ns = wk_has_same_address_space(process) ? WK_NOT_ENDED : now_ns;
    for (guint i = 0; i < process->threads->len; i++)
        wk_sampled_thread_finish(process->threads->pdata[i], context, end_ns);
    wk_task_rows_finish(process->tasks, end_ns);
    wk_process row = *wk_recording_process(context->recording, context->process);
    row.end_ns = now_ns;
    wk_recording_update_process(context->recording, &row);
    free_process(process);
}
