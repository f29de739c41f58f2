#include "model.h"
#include "wick/clock.h"

#define PAUSE_PATIENCE_NS (5 * WK_SECOND)

typedef struct {
    wk_debug_stop shown;
    debug_reader reader;
    uint64_t serial;
    pid_t only_thread; /* or 0 */
    bool is_ending;    /* a request to that end is under way */
} stop;

static stop *stop_of(const wk_debugger *debugger, const debuggee *process) {
    for (const GList *each = debugger->stops.head; each; each = each->next)
        if (((stop *)each->data)->reader.process == process)
            return each->data;
    return NULL;
}

static stop *current(const wk_debugger *debugger) {
    return debugger->stops.head ? debugger->stops.head->data : NULL;
}

const wk_debug_stop *wk_debug_current_stop(const wk_debugger *debugger) {
    return current(debugger) ? &current(debugger)->shown : NULL;
}

debuggee *debug_stopped_process(const wk_debugger *debugger, GError **error) {
    if (current(debugger) && !current(debugger)->is_ending)
        return current(debugger)->reader.process;
    wk_fail(error, WK_ERROR_INVALID, "nothing is paused; pause, or wait for a breakpoint");
    return NULL;
}

int64_t debug_pause_limit_ms(const wk_debugger *debugger, const debuggee *process) {
    return debugger->options.pause_limit_ms ?: process->launched ? 0 : WK_DEFAULT_PAUSE_LIMIT_MS;
}

void debug_note_command(wk_debugger *debugger) {
    debugger->commanded_ns = wk_now_ns();
}

static void show_current(wk_debugger *debugger) {
    debug_note_command(debugger);
    debug_watch_time(debugger);
    TELL_CLIENTS(debugger, stopped, &current(debugger)->shown)
}

static void free_stop(stop *each) {
    debug_reader_clear(&each->reader);
    g_free(each);
}

void debug_end_stop(wk_debugger *debugger, debuggee *process) {
    stop *ended = stop_of(debugger, process);
    debug_forget_handles(debugger, process);
    if (!ended)
        return;
    bool was_shown = ended == current(debugger);
    g_queue_remove(&debugger->stops, ended);
    debugger->observe_pause(process->pid, ended->only_thread, false, debugger->observer_data);
    if (was_shown)
        TELL_CLIENTS(debugger, resumed)
    free_stop(ended);
    if (was_shown && current(debugger))
        show_current(debugger);
}

/* False if it has only hit breakpoints that are on their way out. */
static bool read_hits(wk_debugger *debugger, stop *made, const json_t *list) {
    uint32_t *hits = debug_reader_allocate(&made->reader, json_array_size(list), sizeof *hits);
    bool reached_goal = false;
    made->shown.breakpoints = hits;
    for (size_t i = 0; i < json_array_size(list); i++) {
        uint32_t number = (uint32_t)json_integer_value(json_array_get(list, i));
        bool is_goal;
        wk_debug_client *owner = debug_breakpoint_owner(debugger, number, &is_goal);
        if (!owner)
            continue;
        made->reader.process->driver = owner;
        reached_goal |= is_goal;
        if (!is_goal)
            hits[made->shown.breakpoint_count++] = number;
    }
    if (reached_goal && !made->shown.breakpoint_count)
        made->shown.reason = WK_STOP_STEP;
    return made->shown.reason != WK_STOP_BREAKPOINT || made->shown.breakpoint_count ||
           !json_array_size(list) || made->reader.process->driver;
}

/* One that only takes coverage could never end a stop. */
static bool has_listener(const wk_debugger *debugger) {
    for (guint i = 0; i < debugger->clients->len; i++)
        if (((const wk_debug_client *)debugger->clients->pdata[i])->listener.stopped)
            return true;
    return false;
}

/* A stop may have been on its way when the client that caused it left. */
static bool claim(wk_debugger *debugger, debuggee *process, wk_stop_reason reason) {
    for (guint i = 0; reason == WK_STOP_EXCEPTION && i < debugger->clients->len; i++)
        if (((wk_debug_client *)debugger->clients->pdata[i])->exceptions)
            process->driver = debugger->clients->pdata[i];
    return process->driver || reason == WK_STOP_START ||
           (reason != WK_STOP_STEP && reason != WK_STOP_EXCEPTION && has_listener(debugger));
}

static stop *read_stop(wk_debugger *debugger, debuggee *process, json_t *event) {
    static const char *const REASONS[] = {"pause", "start",     "breakpoint",
                                          "step",  "exception", NULL};
    stop *made = g_new0(stop, 1);
    made->reader = debug_reader_for(debugger, process, event);
    made->serial = ++debugger->last_stop;
    made->shown = (wk_debug_stop){
        .pid = process->pid,
        .reason = debug_choice(event, "reason", REASONS),
        .thread = debug_read_thread(&made->reader, json_object_get(event, "thread")),
        .limit_ms = debug_pause_limit_ms(debugger, process)};
    made->shown.main_source = wk_member_text(event, "main_source");
    if (!*made->shown.main_source && made->shown.thread.frame_count)
        made->shown.main_source = made->shown.thread.frames[0].file;
    if (json_is_true(json_object_get(event, "others_run")))
        made->only_thread = (pid_t)made->shown.thread.id;
    if (json_object_get(event, "exception")) {
        wk_debug_value *exception = debug_reader_allocate(&made->reader, 1, sizeof *exception);
        *exception = debug_read_value(&made->reader, json_object_get(event, "exception"));
        made->shown.exception = exception;
    }
    return made;
}

void debug_take_stop(wk_debugger *debugger, debuggee *process, json_t *event) {
    if (stop_of(debugger, process))
        debug_end_stop(debugger, process);
    stop *made = read_stop(debugger, process, event);
    if (!read_hits(debugger, made, json_object_get(event, "breakpoints")) ||
        !claim(debugger, process, made->shown.reason)) {
        free_stop(made);
        debug_forget_handles(debugger, process);
        debug_let_run(debugger, process);
        return;
    }
    debug_forget_goals(debugger, process->pid);
    debug_update(debugger, process);
    g_queue_push_tail(&debugger->stops, made);
    debugger->observe_pause(process->pid, made->only_thread, true, debugger->observer_data);
    if (made == current(debugger))
        show_current(debugger);
    debug_complete_pauses(debugger, process);
}

/* A request that has timed out will still be carried out when the process gets to it. */
static void take_ending(wk_debugger *debugger, debug_request *request, json_t *reply G_GNUC_UNUSED,
                        const GError *error) {
    stop *ending = stop_of(debugger, request->process);
    bool is_meant = ending && (request->subject ? ending->serial == request->subject
                                                : ending->shown.reason == WK_STOP_PAUSE);
    if (is_meant && error && error->code != WK_ERROR_NOT_READY)
        ending->is_ending = false;
    else if (is_meant)
        debug_end_stop(debugger, request->process);
    debug_finish(request, NULL, error);
}

static void ask_to_end(wk_debugger *debugger, debuggee *process, json_t *message,
                       wk_debug_callback *done, void *data) {
    stop *ending = stop_of(debugger, process);
    if (ending)
        ending->is_ending = true;
    debug_note_command(debugger);
    debug_ask(debugger, process, message,
              (debug_request){take_ending, done, data, .subject = ending ? ending->serial : 0});
}

void debug_let_run(wk_debugger *debugger, debuggee *process) {
    process->driver = NULL;
    ask_to_end(debugger, process, json_pack("{ss}", "do", "resume"), NULL, NULL);
}

void debug_end_stops_of(wk_debugger *debugger, const wk_debug_client *departed) {
    for (guint i = 0; i < debugger->debuggees->len; i++) {
        debuggee *process = debugger->debuggees->pdata[i];
        const stop *held = stop_of(debugger, process);
        if (process->driver == departed || (held && !held->is_ending && !has_listener(debugger)))
            debug_let_run(debugger, process);
    }
}

void debug_enforce_pause_limit(wk_debugger *debugger) {
    int64_t idle_ms = (wk_now_ns() - debugger->commanded_ns) / WK_MILLISECOND;
    for (const GList *each = debugger->stops.head; each; each = each->next) {
        const stop *waiting = each->data;
        int64_t limit_ms = waiting->shown.limit_ms;
        if (waiting->is_ending || !limit_ms || idle_ms < limit_ms)
            continue;
        debug_notice(debugger,
                     "process %d runs on after %g seconds without a command, and breakpoints are "
                     "off until you set one or pause; --pause-limit changes that time",
                     waiting->shown.pid, (double)limit_ms / 1000);
        /* Otherwise a breakpoint on a hot line would stop it again at once. */
        debug_set_dormant(debugger, true);
        debug_let_run(debugger, waiting->reader.process);
    }
}

static void take_pause(wk_debugger *debugger, debug_request *request, json_t *reply G_GNUC_UNUSED,
                       const GError *error) {
    if (error && request->process)
        debug_let_run(debugger, request->process);
    debug_finish(request, NULL, error);
}

void wk_debug_pause(wk_debug_client *client, pid_t pid, wk_debug_callback *done, void *data) {
    wk_debugger *debugger = client->debugger;
    GError *error = NULL;
    debuggee *process = debug_choose(debugger, pid, &error);
    const stop *existing = process ? stop_of(debugger, process) : NULL;
    debug_note_command(debugger);
    if (!process || (existing && !existing->is_ending)) {
        debug_answer_later(debugger, done, data, error);
        return;
    }
    process->driver = client;
    debug_ask(debugger, process, json_pack("{ss}", "do", "pause"),
              (debug_request){take_pause, done, data, .patience_ns = PAUSE_PATIENCE_NS,
                              .awaits_stop = true});
    /* Afterwards, so that it does not wait behind them. */
    debug_set_dormant(debugger, false);
}

void wk_debug_resume(wk_debug_client *client, wk_resume_kind kind, wk_debug_callback *done,
                     void *data) {
    static const char *const STEPS[] = {NULL, "into", "over", "out"};
    GError *error = NULL;
    debuggee *process = debug_stopped_process(client->debugger, &error);
    if (!process) {
        debug_answer_later(client->debugger, done, data, error);
        return;
    }
    process->driver = kind == WK_RESUME_CONTINUE ? NULL : client;
    ask_to_end(client->debugger, process, json_pack("{ssss*}", "do", "resume", "step", STEPS[kind]),
               done, data);
}

typedef struct {
    wk_debugger *debugger;
    uint64_t stop;
    wk_debug_callback *done;
    void *data;
} errand;

static void run_to_goal(const wk_debug_answer *answer, const GError *error, void *data) {
    g_autofree errand *run = data;
    const stop *from = current(run->debugger);
    if (!error && from && from->serial == run->stop && !from->is_ending)
        ask_to_end(run->debugger, from->reader.process, json_pack("{ss}", "do", "resume"),
                   run->done, run->data);
    else if (run->done)
        run->done(answer, error, run->data);
}

void wk_debug_run_to(wk_debug_client *client, const char *file, uint32_t line,
                     wk_debug_callback *done, void *data) {
    wk_debugger *debugger = client->debugger;
    GError *error = NULL;
    debuggee *process = debug_stopped_process(debugger, &error);
    if (!process) {
        debug_answer_later(debugger, done, data, error);
        return;
    }
    errand run = {debugger, current(debugger)->serial, done, data};
    debug_add_goal(client, process, file, line, run_to_goal, g_memdup2(&run, sizeof run));
}

static void unwind(wk_debug_client *client, const char *how, wk_debug_id frame,
                   wk_debug_callback *done, void *data) {
    wk_debugger *debugger = client->debugger;
    GError *error = NULL;
    const debug_handle *found =
        debug_stopped_process(debugger, &error) ? debug_find_handle(debugger, frame, &error) : NULL;
    if (!found) {
        debug_answer_later(debugger, done, data, error);
        return;
    }
    found->process->driver = client;
    ask_to_end(debugger, found->process, json_pack("{sssI}", "do", how, "frame", found->handle),
               done, data);
}

void wk_debug_restart_frame(wk_debug_client *client, wk_debug_id frame, wk_debug_callback *done,
                            void *data) {
    unwind(client, "restart", frame, done, data);
}

void wk_debug_pop_frame(wk_debug_client *client, wk_debug_id frame, wk_debug_callback *done,
                        void *data) {
    unwind(client, "pop", frame, done, data);
}
