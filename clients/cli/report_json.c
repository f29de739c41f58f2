#include "report.h"
#include "wick/clock.h"
#include "wick/json_writer.h"

static void write_breakdown(wk_json *json, const wk_profile *profile, const wk_breakdown *times) {
    wk_json_int(json, "total", times->total_us);
    wk_json_int(json, "cpu", times->cpu_us);
    wk_json_int(json, "wall", times->wall_us);
    wk_json_int(json, "samples", times->samples);
    if (times->calls)
        wk_json_int(json, "calls", times->calls);
    wk_json_begin_object(json, "states");
    for (int state = 0; state < WK_STATE_COUNT; state++)
        wk_json_int(json, wk_state_name(state), times->state_us[state]);
    wk_json_end_object(json);

    wk_json_begin_array(json, "functions");
    for (guint i = 0; i < times->functions->len; i++) {
        const wk_function_time *time = &g_array_index(times->functions, wk_function_time, i);
        const wk_frame *frame = wk_frame_at(profile->table, time->frame);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", cli_function_name(profile, time->frame));
        wk_json_string(json, "file", frame->file);
        wk_json_int(json, "line", frame->line);
        wk_json_string(json, "category", wk_category_name(frame->category));
        wk_json_int(json, "self", time->self_us);
        wk_json_int(json, "total", time->total_us);
        wk_json_int(json, "samples", time->samples);
        if (times->calls)
            wk_json_int(json, "calls", time->calls);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void write_sampler(wk_json *json, const wk_profile *profile) {
    wk_json_int(json, "duration", profile->stats.sampled_ns / WK_MICROSECOND);
    wk_json_int(json, "ticks", profile->stats.ticks);
    wk_json_int(json, "lateTicks", profile->stats.late_ticks);
    wk_json_int(json, "samplerCpu", profile->stats.sampler_cpu_ns / WK_MICROSECOND);
    wk_json_int(json, "dropped", wk_batch_gap_count(profile, WK_GAP_DROPPED));
    wk_json_int(json, "truncated", wk_batch_gap_count(profile, WK_GAP_TRUNCATED));
    wk_json_bool(json, "cutOff", profile->cut_off);
    wk_json_begin_array(json, "notices");
    for (guint i = 0; i < profile->notices->len; i++)
        wk_json_string(json, NULL, profile->notices->pdata[i]);
    wk_json_end_array(json);
}

static void write_processes(wk_json *json, const wk_profile *profile) {
    wk_json_begin_array(json, "processes");
    for (guint id = 0; id < profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(profile, id);
        wk_json_begin_object(json, NULL);
        wk_json_int(json, "pid", process->pid);
        wk_json_string(json, "host", process->host);
        wk_json_string(json, "name", process->name);
        wk_json_string(json, "runtime", process->runtime);
        if (process->exit_status != WK_STATUS_UNKNOWN)
            wk_json_int(json, "exitStatus", process->exit_status);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void write_threads(wk_json *json, const wk_profile *profile, const wk_summary *summary) {
    wk_json_begin_array(json, "threads");
    for (uint32_t id = 0; id < summary->thread_count; id++) {
        const wk_thread *thread = wk_profile_thread(profile, id);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", thread->name);
        wk_json_int(json, "pid", wk_profile_process(profile, thread->process)->pid);
        wk_json_int(json, "tid", thread->tid);
        wk_json_string(json, "kind", thread->kind == WK_THREAD_TASK ? "task" : "thread");
        write_breakdown(json, profile, &summary->threads[id]);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

void cli_report_json(const wk_profile *profile, const wk_summary *summary) {
    wk_json json = {.out = stdout};
    wk_json_begin_object(&json, NULL);
    wk_json_string(&json, "unit", profile->untimed ? "samples" : "microseconds");
    wk_json_string(&json, "clock", wk_clock_name(summary->clock));
    write_sampler(&json, profile);
    write_processes(&json, profile);
    write_breakdown(&json, profile, &summary->overall);
    write_threads(&json, profile, summary);
    wk_json_end_object(&json);
    putchar('\n');
}
