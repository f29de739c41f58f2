/* The processes of one benchmark, and the sampling of its measured iterations. */
#include <errno.h>
#include <signal.h>

#include "bench.h"
#include "bench_strays.h"
#include "live.h"
#include "terminal.h"
#include "wick/clock.h"

/* How long a process that should end may take over that. */
#define INTERRUPTED_PATIENCE_NS WK_SECOND
#define FINISHED_PATIENCE_NS (3 * WK_SECOND)

enum {
    POLL_MS = 50,
    TICKS_OF_WAITING = 2,
    TICK_POLL_MICROSECONDS = 1000,
};

typedef struct {
    cli_bench *bench;
    wk_bench_run *run;
    cli_live *live; /* NULL unless it is profiled */
    cli_strays *strays;
    int64_t kill_ns;
    uv_timer_t timer;
    uv_poll_t bell;
    int open_handles;
} runner;

static void wake_on_time(uv_timer_t *timer) {
    const runner *self = timer->data;
    cli_strays_reap(self->strays, self->bench->loop->job.pid);
    uv_stop(timer->loop);
}

static void wake_on_bell(uv_poll_t *bell, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED) {
    uv_poll_stop(bell); /* or it would spin whatever else waits in the loop */
}

static void note_closed(uv_handle_t *handle) {
    ((runner *)handle->data)->open_handles--;
}

static void open_handles(runner *self) {
    uv_timer_init(&self->bench->loop->uv, &self->timer);
    uv_poll_init(&self->bench->loop->uv, &self->bell, wk_bench_run_bell(self->run));
    self->timer.data = self->bell.data = self;
    self->open_handles = 2;
    uv_timer_start(&self->timer, wake_on_time, POLL_MS, POLL_MS);
}

static void close_handles(runner *self) {
    uv_close((uv_handle_t *)&self->timer, note_closed);
    uv_close((uv_handle_t *)&self->bell, note_closed);
    while (self->open_handles)
        uv_run(&self->bench->loop->uv, UV_RUN_NOWAIT);
}

static void allow(runner *self, int64_t patience_ns) {
    self->kill_ns = MIN(self->kill_ns, wk_now_ns() + patience_ns);
}

/* A sample stands for the time around it, so the last one before the measured part has to be of
 * the waiting harness. */
static void see_harness_wait(runner *self) {
    const cli_loop *loop = self->bench->loop;
    wk_engine_begin_phase(self->live->engine);
    cli_live_sync(self->live);
    int64_t enough = self->live->stats.ticks + TICKS_OF_WAITING;
    while (self->live->stats.ticks < enough && !loop->job.ended && !loop->interrupted) {
        g_usleep(TICK_POLL_MICROSECONDS);
        cli_live_sync(self->live);
    }
}

/* If the harness cannot be sampled, it is still timed. */
static void begin_profile(runner *self) {
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    pid_t pid = wk_bench_run_pid(self->run);
    g_array_append_val(pids, pid);
    g_autoptr(GError) error = NULL;
    if (cli_live_attach(self->live, pids, &error)) {
        cli_live_start_types(self->live, self->bench->options);
        see_harness_wait(self);
    } else {
        cli_say("%s", error->message);
        self->bench->profile_falls_short = true;
    }
    wk_bench_run_resume(self->run);
}

static void take_event(runner *self, wk_bench_event event) {
    if (self->bench->text)
        cli_bench_print_event(self->bench->text, wk_bench_run_result(self->run), event);
    if (event == WK_BENCH_WARM && self->live)
        begin_profile(self);
    if (event == WK_BENCH_DONE && self->live) {
        cli_live_sync(self->live);
        cli_live_stop(self->live);
        wk_bench_run_resume(self->run);
    }
    if (event == WK_BENCH_DONE)
        allow(self, FINISHED_PATIENCE_NS);
}

static void flush_text(cli_bench *bench) {
    if (bench->text && !bench->text_errno && (fflush(bench->text) != 0 || ferror(bench->text)))
        bench->text_errno = errno;
}

static bool is_stopped(const runner *self) {
    return self->bench->loop->interrupted || self->bench->text_errno;
}

/* Until the job has ended and all its reports are read. */
static void follow(runner *self) {
    cli_loop *loop = self->bench->loop;
    for (bool has_ended = false; !has_ended;) {
        has_ended = loop->job.ended;
        for (wk_bench_event event; (event = wk_bench_run_next(self->run)) != WK_BENCH_NO_NEWS;)
            take_event(self, event);
        flush_text(self->bench);
        if (is_stopped(self) || wk_bench_run_result(self->run)->error)
            allow(self, INTERRUPTED_PATIENCE_NS);
        if (loop->job.ended)
            continue;
        if (wk_now_ns() > self->kill_ns)
            kill(loop->job.pid, SIGKILL);
        uv_poll_start(&self->bell, UV_READABLE, wake_on_bell);
        cli_loop_step(loop);
    }
}

/* Sets each variable to its value in `values`, or unsets it. A job inherits Wick's own. */
static void set_variables(char **variables, char **values) {
    for (char **each = variables; each && *each; each++) {
        g_autofree char *name = g_strndup(*each, strcspn(*each, "="));
        const char *value = g_environ_getenv(values, name);
        if (value)
            g_setenv(name, value, true);
        else
            g_unsetenv(name);
    }
}

/* A job's output goes to stderr, so that no line of the results can be its own. */
static bool run_job(runner *self, char *const *command, char **variables, GError **error) {
    cli_loop *loop = self->bench->loop;
    bool is_followed = self->live && wk_bench_run_commands(self->run)->is_sampled_from_start;
    g_auto(GStrv) given = g_get_environ();
    set_variables(variables, variables);
    int failure = is_followed ? cli_live_launch(self->live, command, true, error)
                              : cli_job_start(&loop->job, NULL, command, true, error);
    set_variables(variables, given);
    if (failure)
        return false;
    follow(self);
    cli_strays_end(self->strays, INTERRUPTED_PATIENCE_NS);
    return true;
}

static wk_bench_result *finish(runner *self, wk_bench_ending ending) {
    wk_bench_result *result =
        wk_bench_run_finish(self->run, is_stopped(self) ? WK_BENCH_STOPPED : ending,
                            self->bench->loop->job.wait_status);
    if (self->bench->text)
        cli_bench_print_summary(self->bench->text, result);
    return result;
}

static void keep_profile(runner *self, wk_bench_result *result) {
    cli_live_stop(self->live);
    self->bench->profile_falls_short |= self->live->types_refused;
    g_autoptr(wk_profile) whole = wk_recording_snapshot(self->live->recording);
    wk_bench_run_crop(self->run, result, whole, self->bench->recording);
}

static wk_bench_result *build_and_run(runner *self, GError **error) {
    cli_bench *bench = self->bench;
    const wk_bench_commands *commands = wk_bench_run_commands(self->run);
    if (commands->build && !run_job(self, commands->build, commands->build_variables, error))
        return NULL;
    if (commands->build && (bench->loop->job.wait_status || is_stopped(self)))
        return finish(self, WK_BENCH_BUILD_ENDED);
    g_autoptr(cli_live) live =
        bench->recording ? cli_live_new(bench->loop, bench->options, WK_WINDOW_ALL) : NULL;
    self->live = live;
    if (!run_job(self, commands->harness, commands->variables, error))
        return NULL;
    wk_bench_result *result = finish(self, WK_BENCH_HARNESS_ENDED);
    if (live)
        keep_profile(self, result);
    return result;
}

wk_bench_result *cli_bench_run(cli_bench *bench, const wk_bench_request *request, GError **error) {
    g_autoptr(wk_bench_run) run = wk_bench_run_new(request, error);
    if (!run)
        return NULL;
    g_autoptr(cli_strays) strays = cli_strays_new();
    runner self = {.bench = bench, .run = run, .strays = strays, .kill_ns = INT64_MAX};
    open_handles(&self);
    wk_bench_result *result = build_and_run(&self, error);
    close_handles(&self);
    return result;
}
