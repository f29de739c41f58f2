/* The Wick domain: all that the standard domains have no words for. */
#include "../candidates.h"
#include "../period.h"
#include "../results.h"
#include "../session.h"
#include "../sources.h"
#include "../subscription.h"
#include "../type_claim.h"
#include "../upload.h"
#include "code.h"
#include "wick/attachments.h"
#include "wick/flame_tree.h"

typedef struct {
    wk_subscription subscription;
    wk_period period;
    wk_type_claim types;
    wk_upload upload;
} wick_state;

static wick_state *state_of(wk_call *call) {
    return wk_session_state(call->session, &wk_wick_domain);
}

static void clear_state(void *data) {
    wick_state *state = data;
    wk_subscription_clear(&state->subscription);
    wk_period_clear(&state->period);
    wk_type_claim_clear(&state->types);
    wk_upload_clear(&state->upload);
}

static bool require_engine(wk_call *call) {
    if (!call->service->options.engine)
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "this Wick serves saved profiles; use `wick serve` for live processes");
    return !call->failed;
}

static bool require_pid(wk_call *call, pid_t *pid) {
    int64_t number = wk_call_integer(call, "pid");
    if (number < 1 || number > INT32_MAX)
        wk_call_fail(call, WK_RPC_INVALID_PARAMS, "\"pid\" must be a process id, from 1");
    *pid = (pid_t)number;
    return !call->failed;
}

static bool require_format(wk_call *call) {
    g_autoptr(GError) error = NULL;
    if (!wk_format_named(wk_call_string(call, "format"), &error))
        wk_call_fail(call, WK_RPC_INVALID_PARAMS, "%s", error->message);
    return !call->failed;
}

static wk_clock clock_of(const wk_call *call) {
    const char *name = wk_call_string(call, "clock");
    if (!name)
        return call->service->options.clock;
    return g_str_equal(name, wk_clock_name(WK_CLOCK_CPU)) ? WK_CLOCK_CPU : WK_CLOCK_WALL;
}

/* Gives the call a GArray of the pids that are being sampled as its data, and returns it. */
static GArray *note_attached(wk_call *call) {
    const wk_recording *recording = call->service->options.recording;
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    for (uint32_t id = 0; id < wk_recording_process_count(recording); id++) {
        const wk_process *process = wk_recording_process(recording, id);
        if (process->end_ns == WK_NOT_ENDED)
            g_array_append_val(pids, process->pid);
    }
    wk_call_set_data(call, pids, (GDestroyNotify)g_array_unref);
    return pids;
}

static bool contains_pid(const GArray *pids, pid_t pid) {
    for (guint i = 0; i < pids->len; i++)
        if (g_array_index(pids, pid_t, i) == pid)
            return true;
    return false;
}

static void write_candidates(wk_call *call) {
    g_autoptr(GArray) candidates = wk_list_candidates();
    g_autofree int64_t *cpu_percents = wk_measure_cpu_percents(candidates);
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "processes");
    for (guint i = 0; i < candidates->len; i++) {
        const wk_candidate *candidate = &g_array_index(candidates, wk_candidate, i);
        g_autofree char *name = g_utf8_make_valid(candidate->name, -1);
        g_autofree char *runtime = g_utf8_make_valid(candidate->runtime, -1);
        wk_json_begin_object(json, NULL);
        wk_json_int(json, "pid", candidate->pid);
        wk_json_string(json, "name", name);
        wk_json_string(json, "runtime", runtime);
        wk_json_bool(json, "attached", contains_pid(call->data, candidate->pid));
        wk_json_int(json, "cpuPercent", cpu_percents[i]);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void list_processes(wk_call *call) {
    if (!require_engine(call))
        return;
    note_attached(call);
    wk_call_offload(call, write_candidates, NULL);
}

static void attach(wk_call *call) {
    pid_t pid;
    if (require_engine(call) && require_pid(call, &pid))
        wk_engine_attach(call->service->options.engine, pid, wk_call_resume,
                         wk_call_await(call, NULL));
}

static void detach(wk_call *call) {
    pid_t pid;
    if (require_engine(call) && require_pid(call, &pid))
        wk_engine_detach(call->service->options.engine, pid, wk_call_resume,
                         wk_call_await(call, NULL));
}

static bool wants_locals(const wk_call *call) {
    return json_is_true(json_object_get(call->params, "locals"));
}

static void write_dump(wk_call *call, bool are_attached) {
    const GArray *pids = call->data;
    g_autoptr(GError) error = NULL;
    wk_dump_options options = {.engine = call->service->options.dumps,
                               .with_locals = wants_locals(call),
                               .skips_ended = !wk_call_has(call, "pid"),
                               .are_attached = are_attached};
    /* Children that are attached are in the list, and a viewer may see no others. */
    options.engine.no_children = true;
    g_autoptr(wk_stack_dump) found =
        wk_take_dump((const pid_t *)pids->data, pids->len, &options, &error);
    if (found)
        wk_result_stacks(wk_call_reply(call), found);
    else
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "%s", error->message);
}

static void dump_attached(wk_call *call) {
    write_dump(call, true);
}

static void dump_stranger(wk_call *call) {
    write_dump(call, false);
}

static void dump_synced(wk_call *call) {
    GArray *pids = note_attached(call);
    bool are_attached = true;
    if (wk_call_has(call, "pid")) {
        pid_t pid;
        if (!require_pid(call, &pid))
            return;
        are_attached = contains_pid(pids, pid);
        if (!are_attached &&
            !wk_call_require_control(call, "Wick.dump of a process that is not attached"))
            return;
        g_array_set_size(pids, 0);
        g_array_append_val(pids, pid);
    }
    if (pids->len)
        wk_call_offload(call, are_attached ? dump_attached : dump_stranger, NULL);
    else
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "no process is attached; call Wick.attach first");
}

static void dump(wk_call *call) {
    if (require_engine(call) &&
        (!wants_locals(call) || wk_call_require_control(call, "Wick.dump with locals")))
        wk_call_sync(call, dump_synced);
}

static void offload_snapshot(wk_call *call) {
    call->profile = wk_recording_snapshot(call->service->options.recording);
    wk_call_offload(call, (wk_step *)call->data, NULL);
}

/* Runs `work` on the work queue, with all that has been sampled as the call's profile. */
static void with_snapshot(wk_call *call, wk_step *work) {
    wk_call_set_data(call, (void *)work, NULL);
    wk_call_sync(call, offload_snapshot);
}

static void write_threads(wk_call *call) {
    wk_result_threads(wk_call_reply(call), call->profile);
}

static void get_threads(wk_call *call) {
    with_snapshot(call, write_threads);
}

static void write_flame_tree(wk_call *call) {
    bool one_thread = wk_call_has(call, "thread");
    int64_t thread = wk_call_integer(call, "thread");
    if (one_thread && (thread < 0 || thread >= call->profile->threads->len))
        wk_call_fail(call, WK_RPC_INVALID_PARAMS,
                     "no thread has this id; take an \"id\" from Wick.getThreads");
    else
        wk_result_flame_tree(wk_call_reply(call), call->profile,
                             one_thread ? (uint32_t)thread : WK_ALL_THREADS, clock_of(call));
}

static void get_flame_tree(wk_call *call) {
    with_snapshot(call, write_flame_tree);
}

static void write_file(wk_call *call) {
    wk_write_options options = {clock_of(call), call->service->options.client_html};
    g_autoptr(wk_profile) without_sources = wk_profile_without_text(call->profile);
    wk_json *json = wk_call_reply(call);
    wk_result_file(json, without_sources, wk_format_named(wk_call_string(call, "format"), NULL),
                   &options);
    if (call->profile_is_partial)
        wk_json_bool(json, "dataLossOccurred", true);
}

static void export(wk_call *call) {
    if (require_format(call))
        with_snapshot(call, write_file);
}

static void write_source(wk_call *call) {
    g_autoptr(GError) error = NULL;
    const GArray *sources = call->data;
    g_autofree char *text = wk_source_read(&g_array_index(sources, wk_source, 0), &error);
    if (text)
        wk_json_string(wk_call_reply(call), "text", text);
    else
        wk_call_fail(call, WK_RPC_SERVER_ERROR, "%s", error->message);
}

static void get_source(wk_call *call) {
    const wk_scripts *scripts = call->service->scripts;
    for (uint32_t i = 0; i < wk_scripts_count(scripts); i++) {
        const wk_script *script = wk_scripts_at(scripts, i);
        if (!g_str_equal(script->file, wk_call_string(call, "file")))
            continue;
        wk_call_set_data(call, wk_sources_new(), (GDestroyNotify)g_array_unref);
        wk_sources_add(call->data, call->service, script);
        wk_call_offload(call, write_source, NULL);
        return;
    }
    wk_call_fail(call, WK_RPC_INVALID_PARAMS,
                 "the recording names no such file; give the \"file\" of one of its frames");
}

static void upload_file(wk_call *call) {
    wk_upload_add(&state_of(call)->upload, call);
}

static void read_upload(wk_call *call) {
    wk_upload_read(&state_of(call)->upload, call);
}

static void start_capture(wk_call *call) {
    wk_period_start(&state_of(call)->period, call);
}

static void send_file(wk_call *call) {
    wk_call_offload(call, write_file, NULL);
}

static void stop_capture(wk_call *call) {
    if (require_format(call))
        wk_period_stop(&state_of(call)->period, call, "Wick.startCapture", send_file);
}

static void subscribe(wk_call *call) {
    const wk_server_options *options = &call->service->options;
    wk_subscription *subscription = &state_of(call)->subscription;
    if (subscription->session) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "this connection is subscribed; call Wick.unsubscribe first to start over");
        return;
    }
    g_autoptr(wk_profile) so_far = wk_recording_snapshot(options->recording);
    wk_subscription_start(subscription, call->session, so_far);
    wk_json *json = wk_call_reply(call);
    wk_json_string(json, "clock", wk_clock_name(options->clock));
    wk_json_bool(json, "live", options->engine != NULL);
    wk_json_raw(json, "header", "", 0);
    wk_stream_write_header(so_far->origin_unix_us, json->out);
}

static void unsubscribe(wk_call *call) {
    wk_subscription_clear(&state_of(call)->subscription);
}

static void start_types(wk_call *call) {
    if (require_engine(call))
        wk_type_claim_start(&state_of(call)->types, call);
}

static void stop_types(wk_call *call) {
    wk_type_claim_stop(&state_of(call)->types, call);
}

static const wk_method methods[] = {
    {"listProcesses", list_processes},
    {"attach", attach},
    {"detach", detach},
    {"getThreads", get_threads},
    {"getFlameTree", get_flame_tree},
    {"dump", dump},
    {"subscribe", subscribe},
    {"unsubscribe", unsubscribe},
    {"export", export},
    {"getSource", get_source},
    {"getCode", wk_get_code},
    {"uploadFile", upload_file},
    {"readUpload", read_upload},
    {"startCapture", start_capture},
    {"stopCapture", stop_capture},
    {"startTypes", start_types},
    {"stopTypes", stop_types},
    {0},
};

const wk_domain wk_wick_domain = {"Wick", methods, sizeof(wick_state), clear_state};
