/* The model's events wait in the connection's state until a call of their own can send them. */
#include "debugging.h"

enum {
    MOST_WAITING_LINES = 1000 /* a log breakpoint may print faster than a client reads */
};

typedef struct {
    const char *level; /* of a console line; NULL for a breakpoint that has found its code */
    char *text;
    uint32_t breakpoint, line;
    pid_t pid;
} news;

static void free_news(void *data) {
    g_free(((news *)data)->text);
    g_free(data);
}

static void leave(void *data) {
    wk_debugging *debugging = data;
    if (!debugging->client)
        return;
    wk_debug_leave(debugging->client);
    g_queue_clear_full(&debugging->news, free_news);
    g_hash_table_unref(debugging->files);
    g_hash_table_unref(debugging->scopes);
    *debugging = (wk_debugging){0};
}

static const wk_domain STATE = {.state_size = sizeof(wk_debugging), .clear_state = leave};

static void write_console_line(wk_call *call, const char *level, const char *text) {
    wk_json *json = wk_call_event(call, "Runtime.consoleAPICalled");
    wk_json_string(json, "type", level);
    wk_json_begin_array(json, "args");
    wk_write_remote_object(json, NULL, &(wk_debug_value){.kind = WK_VALUE_STRING, .exact = text});
    wk_json_end_array(json);
    wk_json_int(json, "executionContextId", WK_CONTEXT_ID);
    wk_json_int(json, "timestamp", g_get_real_time() / 1000);
}

static const wk_script *script_of(wk_call *call, const wk_debugging *debugging, const news *item) {
    const char *file = g_hash_table_lookup(debugging->files, GUINT_TO_POINTER(item->breakpoint));
    return file ? wk_debugging_script(call, file, item->pid) : NULL;
}

static void write_news(wk_call *call, const wk_debugging *debugging, const news *item) {
    const wk_script *script = script_of(call, debugging, item);
    if (item->level) {
        write_console_line(call, item->level, item->text);
    } else if (script) {
        wk_json *json = wk_call_event(call, "Debugger.breakpointResolved");
        wk_write_id(json, "breakpointId", item->breakpoint);
        wk_write_location(json, "location", script, item->line);
    }
}

static void state_limit(wk_call *call, wk_debugging *debugging, int64_t limit_ms) {
    if (!limit_ms || debugging->has_stated_limit)
        return;
    debugging->has_stated_limit = true;
    g_autofree char *text = g_strdup_printf("Wick: a pause ends by itself after %g seconds without "
                                            "a command; --pause-limit changes that",
                                            (double)limit_ms / 1000);
    write_console_line(call, "info", text);
}

static void write_paused(wk_call *call, const wk_debug_stop *stop) {
    wk_json *json = wk_call_event(call, "Debugger.paused");
    wk_write_call_frames(call, json, &stop->thread, stop->pid);
    wk_json_string(json, "reason",
                   stop->reason == WK_STOP_EXCEPTION ? "exception"
                   : stop->reason == WK_STOP_STEP    ? "step"
                                                     : "other");
    if (stop->exception)
        wk_write_remote_object(json, "data", stop->exception);
    wk_json_begin_array(json, "hitBreakpoints");
    for (size_t i = 0; i < stop->breakpoint_count; i++)
        wk_write_id(json, NULL, stop->breakpoints[i]);
    wk_json_end_array(json);
    wk_json_int(json, "pid", stop->pid);
    wk_json_int(json, "threadId", stop->thread.id);
    if (stop->reason == WK_STOP_START)
        wk_json_bool(json, "atStart", true);
    if (stop->limit_ms)
        wk_json_int(json, "limitMs", stop->limit_ms);
}

static void catch_up(wk_call *call) {
    wk_debugging *debugging = wk_session_state(call->session, &STATE);
    if (!debugging->client)
        return;
    const wk_debug_stop *stop = debugging->hears_stops && !debugging->has_stop
                                    ? wk_debug_current_stop(debugging->debugger)
                                    : NULL;
    for (size_t i = 0; stop && i < stop->thread.frame_count; i++)
        wk_debugging_script(call, stop->thread.frames[i].file, stop->pid);
    for (const GList *each = debugging->news.head; each; each = each->next)
        script_of(call, debugging, each->data);
    if (wk_debugger_has_news(call)) {
        wk_debugger_announce(call, catch_up);
        return;
    }
    debugging->is_scheduled = false;
    for (news *item; (item = g_queue_pop_head(&debugging->news)); free_news(item))
        write_news(call, debugging, item);
    if (debugging->lost_lines) {
        g_autofree char *text = g_strdup_printf("Wick: %u lines came too fast, and were left out",
                                                debugging->lost_lines);
        write_console_line(call, "warning", text);
    }
    if (debugging->owes_resumed)
        wk_call_event(call, "Debugger.resumed");
    debugging->owes_resumed = false;
    debugging->lost_lines = 0;
    if (stop) {
        state_limit(call, debugging, stop->limit_ms);
        write_paused(call, stop);
        debugging->has_stop = true;
    }
}

static void schedule(wk_debugging *debugging) {
    if (!debugging->is_scheduled)
        wk_session_schedule(debugging->session, catch_up, NULL);
    debugging->is_scheduled = true;
}

static void hear_stopped(const wk_debug_stop *stop G_GNUC_UNUSED, void *debugging) {
    schedule(debugging);
}

static void hear_resumed(void *data) {
    wk_debugging *debugging = data;
    debugging->owes_resumed |= debugging->has_stop;
    debugging->has_stop = false;
    g_hash_table_remove_all(debugging->scopes);
    schedule(debugging);
}

static void add_news(wk_debugging *debugging, news item) {
    if (debugging->news.length < MOST_WAITING_LINES) {
        g_queue_push_tail(&debugging->news, g_memdup2(&item, sizeof item));
    } else {
        debugging->lost_lines++;
        g_free(item.text);
    }
    schedule(debugging);
}

static void hear_bound(uint32_t breakpoint, pid_t pid, uint32_t line, void *debugging) {
    add_news(debugging, (news){.breakpoint = breakpoint, .line = line, .pid = pid});
}

static void hear_output(const char *text, void *debugging) {
    add_news(debugging, (news){"log", .text = g_strdup(text)});
}

/* Shows a line in the client's console, after the running call. */
static void warn_in_console(wk_debugging *debugging, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    add_news(debugging, (news){"warning", .text = g_strconcat("Wick: ", valid, NULL)});
}

static void hear_notice(const char *text, void *debugging) {
    warn_in_console(debugging, text);
}

static void hear_not_held(const GError *error, void *debugging) {
    warn_in_console(debugging, error->message);
}

wk_debugging *wk_debugging_join(wk_call *call) {
    wk_debugging *debugging = wk_session_state(call->session, &STATE);
    wk_engine *engine = call->service->options.engine;
    if (!engine) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "a saved profile cannot be debugged; use `wick attach` or `wick run`");
        return NULL;
    }
    if (debugging->client)
        return debugging;
    wk_debug_listener listener = {hear_stopped, hear_resumed,  hear_bound, hear_output,
                                  hear_notice,  hear_not_held, debugging};
    *debugging = (wk_debugging){
        .session = call->session,
        .debugger = wk_engine_debugger(engine),
        .client = wk_debug_join(wk_engine_debugger(engine), &listener),
        .files = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .scopes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return debugging;
}

void wk_debugging_enable(wk_call *call) {
    if (!wk_session_has_control(call->session) || !call->service->options.engine)
        return;
    wk_debugging *debugging = wk_debugging_join(call);
    debugging->hears_stops = true;
    schedule(debugging);
}

void wk_debugging_disable(wk_call *call) {
    leave(wk_session_state(call->session, &STATE));
}

void wk_debugging_resume(const wk_debug_answer *answer G_GNUC_UNUSED, const GError *error,
                         void *call) {
    wk_call_resume(error, call);
}

void wk_debugging_resume_or_warn(const wk_debug_answer *answer G_GNUC_UNUSED, const GError *error,
                                 void *call) {
    if (error)
        warn_in_console(wk_debugging_join(call), error->message);
    wk_call_resume(error, call);
}

pid_t wk_debugging_pid(const wk_call *call) {
    return (pid_t)CLAMP(wk_call_integer(call, "pid"), -1, INT32_MAX);
}

const wk_script *wk_debugging_script(const wk_call *call, const char *file, pid_t pid) {
    const wk_debugger *debugger = wk_engine_debugger(call->service->options.engine);
    /* DevTools leaves out a frame that has no script. */
    return wk_scripts_name(call->service->scripts, *file ? file : "(no source)",
                           wk_debug_file_access(debugger, pid));
}

uint32_t wk_debugging_id(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    guint64 id = text ? g_ascii_strtoull(text, NULL, 10) : 0;
    return id <= UINT32_MAX ? (uint32_t)id : 0;
}
