#include "model.h"
#include "wick/clock.h"
#include "wick/procfs.h"

enum {
    WATCH_PERIOD_MS = 50,
    MOST_CONNECTIONS_TOLD = 8, /* since a job may start processes without end */
    MOST_ANCESTORS = 64,
};

/* From when the start gate has done, since a runtime may take a while to show. */
#define HOLD_PATIENCE_NS (15 * WK_SECOND)

static debuggee *find(const wk_debugger *debugger, pid_t pid) {
    for (guint i = 0; i < debugger->debuggees->len; i++)
        if (((debuggee *)debugger->debuggees->pdata[i])->pid == pid)
            return debugger->debuggees->pdata[i];
    return NULL;
}

bool debug_is_main_kind(const wk_debugger *debugger, const debuggee *process) {
    for (guint i = 0; process->is_native && i < debugger->debuggees->len; i++)
        if (!((const debuggee *)debugger->debuggees->pdata[i])->is_native)
            return false;
    return true;
}

bool debug_check_allowed(const wk_debugger *debugger, GError **error) {
    return !debugger->options.no_inject ||
           wk_fail(error, WK_ERROR_UNSUPPORTED,
                   "debugging changes the job, which --no-inject forbids; leave it out");
}

debuggee *debug_choose(const wk_debugger *debugger, pid_t pid, GError **error) {
    if (!debug_check_allowed(debugger, error))
        return NULL;
    if (!pid && wk_debug_current_stop(debugger))
        pid = wk_debug_current_stop(debugger)->pid;
    for (guint i = 0; i < debugger->debuggees->len; i++) {
        debuggee *each = debugger->debuggees->pdata[i];
        if (pid ? each->pid == pid : debug_is_main_kind(debugger, each))
            return each;
    }
    wk_fail(error, WK_ERROR_NOT_FOUND, "Wick is attached to no %s; attach to one first",
            pid ? "process with that pid" : "running process");
    return NULL;
}

wk_file_access *wk_debug_file_access(const wk_debugger *debugger, pid_t pid) {
    debuggee *process = find(debugger, pid);
    if (process && !process->files)
        process->files = wk_file_access_for_process(pid, NULL);
    return process ? process->files : NULL;
}

static void tell_terminal(wk_debugger *debugger, const char *text) {
    wk_recording_add_notice(debugger->recording, text);
    wk_recording_flush(debugger->recording);
}

void debug_notice(wk_debugger *debugger, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *bytes = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    TELL_CLIENTS(debugger, notice, text)
}

static const debug_link *unfinished_link(const wk_debugger *debugger, pid_t pid) {
    GHashTableIter links;
    g_hash_table_iter_init(&links, debugger->links);
    for (void *link, *its_pid; g_hash_table_iter_next(&links, &link, &its_pid);)
        if (GPOINTER_TO_INT(its_pid) == pid)
            return link;
    return NULL;
}

void debug_open_link(wk_debugger *debugger, debuggee *process) {
    if (process->link)
        return;
    wk_debug_terms terms = {.pid = process->pid,
                            .launched = process->launched,
                            .for_trace = debugger->for_trace,
                            .pause_limit_ms = debug_pause_limit_ms(debugger, process)};
    process->link =
        debug_link_new(&terms, &debugger->inbox, unfinished_link(debugger, process->pid));
    g_hash_table_insert(debugger->links, process->link, GINT_TO_POINTER(process->pid));
}

static void let_go(wk_debugger *debugger, debuggee *process) {
    g_clear_pointer(&process->link, debug_link_close);
    process->is_connected = false;
    process->driver = NULL;
    process->coverer = NULL;
    process->exceptions = WK_EXCEPTIONS_NONE;
    g_hash_table_remove_all(process->installed);
    g_autoptr(GError) why = NULL;
    wk_fail(&why, WK_ERROR_NOT_FOUND, "process %d has ended, or is no longer being debugged",
            process->pid);
    debug_abandon_requests(debugger, process, why);
    debug_forget_goals(debugger, process->pid);
    debug_end_stop(debugger, process);
}

static void free_debuggee(void *data) {
    debuggee *process = data;
    g_clear_pointer(&process->files, wk_file_access_unref);
    g_hash_table_unref(process->installed);
    g_free(process);
}

static void end_hold(wk_debugger *debugger, const GError *failure) {
    if (!debugger->hold)
        return;
    debug_hold_give_up(debugger->hold);
    g_clear_pointer(&debugger->hold, debug_hold_unref);
    if (!failure)
        return;
    g_autofree char *text = g_strconcat("the job was not held: ", failure->message, NULL);
    tell_terminal(debugger, text);
    TELL_CLIENTS(debugger, not_held, failure)
}

static void give_up_hold(wk_debugger *debugger) {
    g_autoptr(GError) failure = NULL;
    wk_fail(&failure, WK_ERROR_UNSUPPORTED,
            "it started no program that Wick can debug; build native code with -g");
    if (debug_hold_give_up(debugger->hold))
        end_hold(debugger, failure);
}

static void take_event(wk_debugger *debugger, debuggee *process, json_t *event) {
    const char *name = wk_member_text(event, "event");
    if (g_str_equal(name, "stopped")) {
        debug_take_stop(debugger, process, event);
    } else if (g_str_equal(name, "bound") && debug_number(event, "line")) {
        TELL_CLIENTS(debugger, bound, debug_number(event, "breakpoint"), process->pid,
                     debug_number(event, "line"))
    } else if (g_str_equal(name, "output")) {
        TELL_CLIENTS(debugger, output, wk_member_text(event, "text"))
    } else if (g_str_equal(name, "closed")) {
        g_autoptr(GError) why = NULL;
        if (*wk_member_text(event, "error")) {
            wk_fail(&why, WK_ERROR_FAILED, "%.1000s", wk_member_text(event, "error"));
            debug_notice(debugger, "%s", why->message);
            debug_abandon_requests(debugger, process, why);
        }
        let_go(debugger, process);
    }
}

static void note_connection(wk_debugger *debugger, debuggee *process, const char *silence) {
    process->is_connected = true;
    process->silence = silence;
    g_autofree char *text =
        g_strdup_printf(process->is_native ? "attached a debugger to process %d"
                                           : "using an agent in process %d to debug it",
                        process->pid);
    if (debugger->connections_told++ < MOST_CONNECTIONS_TOLD && !debugger->for_trace)
        tell_terminal(debugger, text);
}

static void take_news(wk_debugger *debugger, debug_news *news) {
    debuggee *process =
        find(debugger, GPOINTER_TO_INT(g_hash_table_lookup(debugger->links, news->link)));
    if (news->kind == NEWS_HELD) {
        end_hold(debugger, news->error);
    } else if (news->kind == NEWS_FINISHED) {
        g_hash_table_remove(debugger->links, news->link);
        debug_link_free(news->link);
    } else if (!process || process->link != news->link) {
        return;
    } else if (news->kind == NEWS_CONNECTED) {
        note_connection(debugger, process, news->silence);
    } else if (json_object_get(news->message, "event")) {
        take_event(debugger, process, news->message);
    } else {
        debug_take_request_news(debugger, process, news);
    }
}

static void free_debugger(uv_handle_t *handle) {
    wk_debugger *debugger = handle->data;
    debugger->closed(debugger->closed_data);
    g_async_queue_unref(debugger->inbox.queue);
    g_ptr_array_unref(debugger->debuggees);
    g_ptr_array_unref(debugger->clients);
    g_ptr_array_unref(debugger->breakpoints);
    g_hash_table_unref(debugger->links);
    g_hash_table_unref(debugger->handles);
    g_array_unref(debugger->jobs);
    g_free(debugger);
}

static void close_timer(uv_handle_t *wake_up) {
    uv_close((uv_handle_t *)&((wk_debugger *)wake_up->data)->timer, free_debugger);
}

static void make_progress(uv_async_t *handle) {
    wk_debugger *debugger = handle->data;
    /* Only what has come by now, so that a flood of output cannot keep the loop. */
    for (int left = g_async_queue_length(debugger->inbox.queue); left > 0; left--) {
        debug_news *news = g_async_queue_pop(debugger->inbox.queue);
        take_news(debugger, news);
        debug_news_free(news);
    }
    debug_settle_requests(debugger);
    if (debugger->closed && !g_hash_table_size(debugger->links) && !debugger->requests.length)
        uv_close((uv_handle_t *)handle, close_timer);
}

/* A launcher's row ends at its exec, and the program's may come much later. By then its link may
 * be holding the program, which would run unseen if the link were closed. */
static bool awaits_next_row(const wk_debugger *debugger, const debuggee *process) {
    wk_procfs_stat stat;
    return process->launched && process->is_native && process->link &&
           wk_now_ns() < debugger->hold_ends_ns && wk_procfs_read_stat(process->pid, &stat, NULL) &&
           !stat.exiting;
}

static void forget_ended(wk_debugger *debugger) {
    for (guint i = debugger->debuggees->len; i-- > 0;) {
        debuggee *process = debugger->debuggees->pdata[i];
        if (process->ended && !awaits_next_row(debugger, process)) {
            let_go(debugger, process);
            g_ptr_array_remove_index(debugger->debuggees, i);
        }
    }
}

static void check_time(uv_timer_t *timer) {
    wk_debugger *debugger = timer->data;
    debug_settle_requests(debugger);
    debug_enforce_pause_limit(debugger);
    if (debugger->hold && debug_hold_is_following(debugger->hold))
        debugger->hold_ends_ns = wk_now_ns() + HOLD_PATIENCE_NS;
    bool is_starting = wk_now_ns() < debugger->hold_ends_ns;
    if (debugger->hold && !is_starting)
        give_up_hold(debugger);
    forget_ended(debugger);
    if (!debugger->requests.length && !debugger->stops.length && !debugger->hold && !is_starting)
        uv_timer_stop(timer);
}

void debug_watch_time(wk_debugger *debugger) {
    if (!uv_is_active((uv_handle_t *)&debugger->timer))
        uv_timer_start(&debugger->timer, check_time, WATCH_PERIOD_MS, WATCH_PERIOD_MS);
}

wk_debugger *wk_debugger_new(uv_loop_t *loop, wk_recording *recording,
                             const wk_engine_options *options, wk_pause_observer *observe,
                             void *data) {
    wk_debugger *debugger = g_new(wk_debugger, 1);
    *debugger = (wk_debugger){.recording = recording,
                              .options = *options,
                              .observe_pause = observe,
                              .observer_data = data,
                              .inbox = {.queue = g_async_queue_new(), .wake_up.data = debugger},
                              .timer.data = debugger,
                              .debuggees = g_ptr_array_new_with_free_func(free_debuggee),
                              .clients = g_ptr_array_new(),
                              .links = g_hash_table_new(NULL, NULL),
                              .handles = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .breakpoints = debug_breakpoints_new(),
                              .jobs = g_array_new(false, false, sizeof(pid_t))};
    uv_timer_init(loop, &debugger->timer);
    if (uv_async_init(loop, &debugger->inbox.wake_up, make_progress))
        g_error("cannot watch for debuggers; raise the limit with `ulimit -n`");
    return debugger;
}

static void let_all_go(wk_debugger *debugger) {
    for (guint i = 0; i < debugger->debuggees->len; i++)
        let_go(debugger, debugger->debuggees->pdata[i]);
    debugger->is_dormant = false;
}

void wk_debugger_close(wk_debugger *debugger, void (*done)(void *data), void *data) {
    end_hold(debugger, NULL);
    let_all_go(debugger);
    g_ptr_array_set_size(debugger->debuggees, 0);
    debugger->closed = done;
    debugger->closed_data = data;
    uv_async_send(&debugger->inbox.wake_up);
}

static bool is_job(const wk_debugger *debugger, pid_t pid) {
    for (guint i = 0; i < debugger->jobs->len; i++)
        if (g_array_index(debugger->jobs, pid_t, i) == pid)
            return true;
    return false;
}

static bool descends_from_job(const wk_debugger *debugger, pid_t pid) {
    wk_procfs_stat stat;
    for (int depth = 0; debugger->jobs->len && depth < MOST_ANCESTORS; depth++, pid = stat.parent) {
        const debuggee *known = find(debugger, pid);
        if (is_job(debugger, pid) || (known && known->launched))
            return true;
        if (known || !wk_procfs_read_stat(pid, &stat, NULL))
            break;
    }
    return false;
}

static debuggee *add_debuggee(wk_debugger *debugger, pid_t pid) {
    debuggee *process = g_new(debuggee, 1);
    *process = (debuggee){.pid = pid,
                          .launched = descends_from_job(debugger, pid),
                          .installed = g_hash_table_new(NULL, NULL)};
    g_ptr_array_add(debugger->debuggees, process);
    return process;
}

/* A process gets a new row when it turns into another program. A link that is connected by then
 * either has found the new one already, or is about to close. */
static void take_row(wk_debugger *debugger, const wk_process *row) {
    debuggee *process = find(debugger, row->pid);
    if (process && row->id < process->row)
        return;
    bool is_new = !process || row->id > process->row;
    process = process ?: add_debuggee(debugger, row->pid);
    process->row = row->id;
    process->is_native = g_str_equal(row->runtime, WK_NATIVE_VERSION);
    process->ended = row->end_ns != WK_NOT_ENDED;
    if (!is_new || process->ended)
        return;
    g_clear_pointer(&process->files, wk_file_access_unref);
    if (!process->is_connected && !debugger->hold)
        let_go(debugger, process);
    if (debugger->hold && process->launched) {
        debug_open_link(debugger, process);
        debug_link_offer(process->link, debugger->hold);
    }
    debug_update(debugger, process);
}

void wk_debugger_observe(wk_debugger *debugger, const wk_batch *batch) {
    for (guint i = 0; !debugger->closed && i < batch->processes->len; i++)
        take_row(debugger, &g_array_index(batch->processes, wk_process, i));
    forget_ended(debugger);
}

void wk_debug_hold_next_launch(wk_debugger *debugger, bool for_trace) {
    debugger->holds_next = !debugger->options.no_inject;
    debugger->for_trace = for_trace;
}

bool wk_debugger_holds_launch(const wk_debugger *debugger) {
    return debugger->holds_next;
}

pid_t wk_debugger_launch(wk_debugger *debugger, const wk_launch_options *options, GError **error) {
    end_hold(debugger, NULL);
    debugger->holds_next = false;
    debugger->hold_ends_ns = wk_now_ns() + HOLD_PATIENCE_NS;
    debug_watch_time(debugger);
    return debug_hold_launch(options, !debugger->options.no_children, &debugger->hold, error);
}

bool wk_debugger_is_holding(const wk_debugger *debugger) {
    return debugger->hold != NULL;
}

void wk_debugger_note_job(wk_debugger *debugger, pid_t pid) {
    g_array_append_val(debugger->jobs, pid);
}

wk_debug_client *wk_debug_join(wk_debugger *debugger, const wk_debug_listener *listener) {
    wk_debug_client *client = g_new(wk_debug_client, 1);
    *client = (wk_debug_client){.debugger = debugger, .listener = *listener};
    g_ptr_array_add(debugger->clients, client);
    return client;
}

void wk_debug_leave(wk_debug_client *client) {
    wk_debugger *debugger = client->debugger;
    g_ptr_array_remove(debugger->clients, client);
    if (!debugger->clients->len)
        let_all_go(debugger);
    debug_forget_breakpoints(client);
    debug_end_coverage(client);
    debug_end_stops_of(debugger, client);
    g_free(client);
}
