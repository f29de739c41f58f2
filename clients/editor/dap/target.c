/* The beginning and the end of a session: which daemon it uses, and what becomes of the job. */
#include <signal.h>
#include <string.h>

#include "session.h"
#include "wick/language.h"

void dap_release_target(dap_adapter *adapter) {
    uv_timer_stop(&adapter->watch);
    g_clear_pointer(&adapter->connection, editor_connection_free);
    g_clear_pointer(&adapter->daemon, editor_daemon_free);
}

/* The editor may then try again. */
static void fail_start(dap_adapter *self, const char *reason) {
    dap_fail(g_steal_pointer(&self->start), "%s", reason);
    dap_release_target(self);
    self->phase = DAP_IDLE;
}

void dap_end(dap_adapter *adapter, int exit_status) {
    if (adapter->phase == DAP_ENDED)
        return;
    adapter->phase = DAP_ENDED;
    dap_release_target(adapter);
    dap_flush_output(adapter);
    if (exit_status >= 0)
        dap_send_event(adapter, "exited", json_pack("{si}", "exitCode", exit_status));
    dap_send_event(adapter, "terminated", NULL);
}

void dap_ask_for_configuration(dap_adapter *adapter) {
    if (adapter->phase != DAP_HOLDING)
        return;
    adapter->phase = DAP_CONFIGURING;
    dap_send_event(adapter, "initialized", NULL);
}

static void finish_start(dap_adapter *self) {
    dap_respond(g_steal_pointer(&self->start), NULL);
    self->phase = DAP_HOLDING;
    dap_call(self, "Runtime.enable", NULL, NULL, NULL);
    dap_call(self, "Debugger.enable", NULL, NULL, NULL);
    dap_start_watching(self);
    if (!self->is_launch || self->only_runs)
        dap_ask_for_configuration(self);
}

static void take_attachment(json_t *result G_GNUC_UNUSED, const char *failure, void *data) {
    dap_adapter *self = data;
    if (self->start && failure)
        fail_start(self, failure);
    else if (self->start)
        finish_start(self);
}

static void take_permission(json_t *result, const char *failure, void *data) {
    dap_adapter *self = data;
    if (!failure && self->pid && !self->daemon)
        dap_call(self, "Wick.attach", json_pack("{si}", "pid", self->pid), take_attachment, self);
    else
        take_attachment(result, failure, self);
}

static void on_event(const char *method, json_t *parameters, void *self) {
    if (g_str_equal(method, "Debugger.paused"))
        dap_take_paused(self, parameters);
    else if (g_str_equal(method, "Debugger.resumed"))
        dap_take_resumed(self);
    else if (g_str_equal(method, "Debugger.breakpointResolved"))
        dap_take_resolved(self, parameters);
    else if (g_str_equal(method, "Runtime.consoleAPICalled"))
        dap_take_console_line(self, parameters);
}

/* The daemon's pipes have a launched job's last output, and its socket the last log messages. */
static void end_launch_if_drained(dap_adapter *self) {
    if (!self->daemon && !self->connection)
        dap_end(self, self->exit_status);
}

static void on_close(const char *reason, void *data) {
    dap_adapter *self = data;
    if (self->is_launch) {
        g_clear_pointer(&self->connection, editor_connection_free);
        end_launch_if_drained(self);
        return;
    }
    dap_print_line(self, "console", reason);
    dap_end(self, -1);
}

static void connect_to(dap_adapter *self, const char *url) {
    g_autoptr(GError) error = NULL;
    editor_connection_handlers handlers = {
        .on_event = on_event, .on_close = on_close, .data = self};
    self->connection = editor_connection_new(self->loop, url, &handlers, &error);
    if (!self->connection)
        fail_start(self, error->message);
    else if (self->is_launch)
        finish_start(self);
    else /* This changes nothing, and is refused for a view URL and for a saved profile. */
        dap_call(self, "Debugger.setBreakpointsActive", json_pack("{sb}", "active", true),
                 take_permission, self);
}

static void on_daemon_ready(const char *url, const char *client_url, void *self) {
    g_autofree char *line = g_strconcat("Live profile: ", client_url, NULL);
    dap_print_line(self, "console", line);
    connect_to(self, url);
}

static void on_daemon_exit(int status, const char *failure, void *data) {
    dap_adapter *self = data;
    if (self->start) {
        fail_start(self, failure ?: "the daemon ended at its start");
    } else if (self->is_launch) {
        self->exit_status = status;
        g_clear_pointer(&self->daemon, editor_daemon_free);
        end_launch_if_drained(self);
    } else {
        dap_end(self, -1);
    }
}

static void start_daemon(dap_adapter *self, GStrvBuilder *words, const char *directory,
                         char **environment) {
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    editor_daemon_options options = {.arguments = (const char *const *)arguments,
                                     .directory = directory,
                                     .environment = environment,
                                     .on_ready = on_daemon_ready,
                                     .on_output = dap_take_output,
                                     .on_exit = on_daemon_exit,
                                     .data = self};
    g_autoptr(GError) error = NULL;
    self->daemon = editor_daemon_start(self->loop, &options, &error);
    if (!self->daemon)
        fail_start(self, error->message);
}

/* Returns false after failing the request. */
static bool begin(dap_request *request, bool is_launch) {
    dap_adapter *self = request->adapter;
    if (self->phase != DAP_IDLE || self->is_leaving) {
        dap_fail(request, "this session has had its job; start another `wick dap`");
        return false;
    }
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&self->paths, editor_paths_free);
    self->paths = editor_paths_new(request->arguments, NULL, &error);
    if (!self->paths) {
        dap_fail(request, "%s", error->message);
        return false;
    }
    const json_t *stops = json_object_get(request->arguments, "stopOnEntry");
    self->phase = DAP_STARTING;
    self->start = request;
    self->pid = 0;
    self->is_launch = is_launch;
    self->stops_on_entry = is_launch ? json_is_true(stops) : !json_is_false(stops);
    self->only_runs = is_launch && json_is_true(json_object_get(request->arguments, "noDebug"));
    return true;
}

static bool is_word(const json_t *value) {
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool add_command(GStrvBuilder *words, const json_t *command) {
    for (size_t i = 0; i < json_array_size(command); i++) {
        if (!is_word(json_array_get(command, i)))
            return false;
        g_strv_builder_add(words, json_string_value(json_array_get(command, i)));
    }
    return json_array_size(command) > 0;
}

/* NULL if `changes` is not valid. */
static char **environment_with(json_t *changes) {
    g_auto(GStrv) environment = g_get_environ();
    /* Or what the job prints would stay in its buffer while the user steps. */
    for (const wk_language *const *language = wk_languages; *language; language++)
        if ((*language)->unbuffered_variable)
            environment =
                g_environ_setenv(environment, (*language)->unbuffered_variable, "1", false);
    for (void *each = json_object_iter(changes); each;
         each = json_object_iter_next(changes, each)) {
        const char *name = json_object_iter_key(each);
        const json_t *value = json_object_iter_value(each);
        if (!*name || strchr(name, '=') || !(is_word(value) || json_is_null(value)))
            return NULL;
        environment = json_is_null(value)
                          ? g_environ_unsetenv(environment, name)
                          : g_environ_setenv(environment, name, json_string_value(value), true);
    }
    return g_steal_pointer(&environment);
}

void dap_launch(dap_request *request) {
    dap_adapter *self = request->adapter;
    if (!begin(request, true))
        return;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "run");
    if (!self->only_runs)
        g_strv_builder_add(words, "--break");
    g_strv_builder_add(words, "--");
    g_auto(GStrv) environment = environment_with(json_object_get(request->arguments, "env"));
    const char *cwd = wk_member_text(request->arguments, "cwd");
    g_autofree char *directory = *cwd ? editor_remote_path(self->paths, cwd) : NULL;
    if (self->default_url)
        fail_start(self, "a daemon at a URL starts no job; attach, or run `wick dap` without it");
    else if (!add_command(words, json_object_get(request->arguments, "command")))
        fail_start(self, "\"command\" must be a list of strings, such as [\"python\", \"app.py\"]");
    else if (!environment)
        fail_start(self, "\"env\" must give each name a string, or null to remove it");
    else
        start_daemon(self, words, directory, environment);
}

/* An editor's process picker gives a string. */
static bool read_pid(const json_t *value, pid_t *pid) {
    gint64 number = json_integer_value(value);
    if (json_is_string(value))
        g_ascii_string_to_signed(json_string_value(value), 10, 1, INT32_MAX, &number, NULL);
    *pid = number > 0 && number <= INT32_MAX ? (pid_t)number : 0;
    return *pid || !value || json_is_null(value);
}

static void attach_own_daemon(dap_adapter *self, const json_t *pause_limit) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *pid = g_strdup_printf("%d", self->pid);
    g_autofree char *limit =
        g_strdup_printf("--pause-limit=%" JSON_INTEGER_FORMAT, json_integer_value(pause_limit));
    g_strv_builder_add_many(words, "attach", pid, json_is_integer(pause_limit) ? limit : NULL,
                            NULL);
    start_daemon(self, words, NULL, NULL);
}

void dap_attach(dap_request *request) {
    dap_adapter *self = request->adapter;
    if (!begin(request, false))
        return;
    const char *given = wk_member_text(request->arguments, "url");
    const char *url = *given ? given : self->default_url;
    const json_t *pause_limit = json_object_get(request->arguments, "pauseLimit");
    if (!read_pid(json_object_get(request->arguments, "pid"), &self->pid))
        fail_start(self, "\"pid\" must be a process id, such as 1234");
    else if (url && json_is_integer(pause_limit))
        fail_start(self, "a daemon at a URL has its own pause limit; start it with --pause-limit");
    else if (url)
        connect_to(self, url);
    else if (self->pid)
        attach_own_daemon(self, pause_limit);
    else
        fail_start(self, "attach needs a \"pid\", or the ws:// \"url\" that Wick printed");
}

static void finish_configuration(dap_request *request, json_t *result G_GNUC_UNUSED) {
    dap_adapter *self = request->adapter;
    dap_respond(request, NULL);
    if (self->phase != DAP_HOLDING && self->phase != DAP_CONFIGURING)
        return;
    self->phase = DAP_DEBUGGING;
    dap_handle_pause(self);
}

void dap_configuration_done(dap_request *request) {
    dap_await_earlier_calls(request, finish_configuration);
}

void dap_terminate(dap_request *request) {
    dap_adapter *self = request->adapter;
    dap_respond(request, NULL);
    if (!self->is_launch) {
        dap_end(self, -1);
        return;
    }
    if (self->daemon)
        editor_daemon_signal(self->daemon, SIGTERM);
    if (self->pause)
        dap_call(self, "Debugger.resume", NULL, NULL, NULL);
}

static void finish_leaving(dap_adapter *self) {
    if (self->start)
        fail_start(self, "the editor has disconnected");
    dap_release_target(self);
    if (self->disconnect)
        dap_respond(g_steal_pointer(&self->disconnect), NULL);
    self->has_left = true;
    uv_stop(self->loop);
}

/* The daemon of a launch is the bridge's child, and knows only the job and its descendants. */
static void kill_job(json_t *result, const char *failure G_GNUC_UNUSED, void *self) {
    const json_t *processes = json_object_get(result, "processes");
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        if (wk_member_integer(process, "pid") > 0 && !json_object_get(process, "endNs"))
            kill((pid_t)wk_member_integer(process, "pid"), SIGKILL);
    }
    finish_leaving(self);
}

void dap_adapter_leave(dap_adapter *adapter) {
    if (adapter->is_leaving)
        return;
    adapter->is_leaving = true;
    if (adapter->is_launch)
        dap_call(adapter, "Wick.getThreads", NULL, kill_job, adapter);
    else
        finish_leaving(adapter);
}

/* An editor may kill the bridge on the response, so the job is dealt with first. */
void dap_disconnect(dap_request *request) {
    dap_adapter *self = request->adapter;
    if (self->is_leaving) {
        dap_respond(request, NULL);
        return;
    }
    self->disconnect = request;
    dap_adapter_leave(self);
}
