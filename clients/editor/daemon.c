#include "daemon.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "wick/cleanup.h"
#include "wick/launch.h"

enum {
    READ_BYTES = 64 << 10,
    LAST_READS = 32, /* empty a pipe, and yet end if a job keeps filling it */
    EXIT_POLL_MS = 50,
    PATIENCE_MS = 10000,
};

typedef struct {
    uv_poll_t watch;
    editor_daemon *daemon;
    int pipe;
    int descriptor; /* in the daemon */
} output;

struct editor_daemon {
    editor_daemon_options options;
    pid_t pid; /* 0 once it has ended */
    output outputs[2];
    uv_timer_t timer;
    int open_handles;
    GString *line; /* of standard error, until it is ready */
    char *client_url, *last_message;
    bool is_announcing, is_ready, is_freed;
    uint64_t kill_time_ms;
};

static void pass_on(const editor_daemon *self, int descriptor, const char *bytes, size_t length) {
    if (self->is_freed || !length)
        return;
    if (self->options.on_output)
        self->options.on_output(descriptor, bytes, length, self->options.data);
    else
        (void)fwrite(bytes, 1, length, stderr);
}

static char *text_after(const char *line, const char *label) {
    const char *found = strstr(line, label);
    return found ? g_strchomp(g_utf8_make_valid(found + strlen(label), -1)) : NULL;
}

/* A job shares the pipe, and Node prints "Debugger listening on" too. So that line counts only
 * after the others, which the daemon writes with it. */
static void take_line(editor_daemon *self, const GString *line) {
    const char *start = strstr(line->str, "Client: http://");
    if (start) {
        pass_on(self, STDERR_FILENO, line->str, (size_t)(start - line->str));
        g_free(self->client_url);
        self->client_url = text_after(start, "Client: ");
        self->is_announcing = true;
    } else if (g_str_has_prefix(line->str, "Start page: http://")) {
        self->is_announcing = true; /* `serve` begins with it, and it has the control token */
    } else if (!self->is_announcing) {
        if (g_str_has_prefix(line->str, "wick: ")) {
            g_free(self->last_message);
            self->last_message = text_after(line->str, "wick: ");
        }
        pass_on(self, STDERR_FILENO, line->str, line->len);
    } else if (g_str_has_prefix(line->str, "Debugger listening on ")) {
        g_autofree char *url = text_after(line->str, " on ");
        self->is_ready = true;
        if (!self->is_freed)
            self->options.on_ready(url, self->client_url, self->options.data);
    }
}

/* Returns whether there may be more at once. */
static bool read_output(output *stream) {
    editor_daemon *self = stream->daemon;
    char bytes[READ_BYTES];
    ssize_t count = read(stream->pipe, bytes, sizeof bytes);
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR))
            uv_poll_stop(&stream->watch);
        return false;
    }
    ssize_t taken = 0;
    while (stream->descriptor == STDERR_FILENO && !self->is_ready && taken < count) {
        g_string_append_c(self->line, bytes[taken]);
        if (bytes[taken++] == '\n' || self->line->len == READ_BYTES) {
            take_line(self, self->line);
            g_string_truncate(self->line, 0);
        }
    }
    pass_on(self, stream->descriptor, bytes + taken, (size_t)(count - taken));
    return true;
}

static void on_readable(uv_poll_t *watch, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED) {
    read_output((output *)watch);
}

static void on_closed(uv_handle_t *handle) {
    editor_daemon *self = handle->data;
    if (--self->open_handles)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(self->outputs); i++)
        close(self->outputs[i].pipe);
    g_string_free(self->line, true);
    g_free(self->client_url);
    g_free(self->last_message);
    g_free(self);
}

static void close_handles(editor_daemon *self) {
    for (size_t i = 0; i < G_N_ELEMENTS(self->outputs); i++)
        uv_close((uv_handle_t *)&self->outputs[i].watch, on_closed);
    uv_close((uv_handle_t *)&self->timer, on_closed);
}

/* SIGCHLD belongs to the command's loop, and a job may keep the pipes open, so this asks. */
static void check_for_exit(uv_timer_t *timer) {
    editor_daemon *self = timer->data;
    int wait_status = 0;
    if (waitpid(self->pid, &wait_status, WNOHANG) == 0) {
        if (self->is_freed && uv_now(timer->loop) > self->kill_time_ms)
            kill(self->pid, SIGKILL);
        return;
    }
    uv_timer_stop(timer);
    for (size_t i = 0; i < G_N_ELEMENTS(self->outputs); i++) {
        for (int reads = 0; reads < LAST_READS && read_output(&self->outputs[i]);)
            reads++;
        uv_poll_stop(&self->outputs[i].watch);
    }
    self->pid = 0;
    if (self->is_freed) {
        close_handles(self);
        return;
    }
    uv_stop(timer->loop); /* so that whoever steps the loop sees what the handler did */
    const char *failure = self->last_message ? self->last_message : "the daemon ended at its start";
    self->options.on_exit(wk_shell_status(wait_status), self->is_ready ? NULL : failure,
                          self->options.data);
}

static void prepare_child(void *bridge) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != GPOINTER_TO_INT(bridge))
        _exit(1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
}

editor_daemon *editor_daemon_start(uv_loop_t *loop, const editor_daemon_options *options,
                                   GError **error) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, program, options->arguments[0], "--port=0", NULL);
    g_strv_builder_addv(builder, (const char **)options->arguments + 1);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    (void)signal(SIGCHLD, SIG_DFL); /* were it ignored, the kernel would drop the status */
    pid_t pid = 0;
    int pipes[2];
    if (!g_spawn_async_with_pipes(options->directory, words, options->environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare_child,
                                  GINT_TO_POINTER(getpid()), &pid, NULL, &pipes[0], &pipes[1],
                                  error))
        return NULL;
    editor_daemon *self = g_new(editor_daemon, 1);
    *self = (editor_daemon){
        .options = *options, .pid = pid, .open_handles = 3, .line = g_string_new(NULL)};
    for (int i = 0; i < 2; i++) {
        output *stream = &self->outputs[i];
        *stream = (output){.daemon = self, .pipe = pipes[i], .descriptor = STDOUT_FILENO + i};
        uv_poll_init(loop, &stream->watch, stream->pipe);
        stream->watch.data = self;
        uv_poll_start(&stream->watch, UV_READABLE, on_readable);
    }
    uv_timer_init(loop, &self->timer);
    self->timer.data = self;
    uv_timer_start(&self->timer, check_for_exit, EXIT_POLL_MS, EXIT_POLL_MS);
    return self;
}

void editor_daemon_signal(editor_daemon *daemon, int number) {
    if (daemon->pid)
        kill(daemon->pid, number);
}

void editor_daemon_free(editor_daemon *daemon) {
    daemon->is_freed = true;
    daemon->kill_time_ms = uv_now(daemon->timer.loop) + PATIENCE_MS;
    editor_daemon_signal(daemon, SIGTERM);
    if (!daemon->pid)
        close_handles(daemon);
}
