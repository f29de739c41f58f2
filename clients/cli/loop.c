#include "loop.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "wick/cleanup.h"
#include "wick/clock.h"

static bool asks_to_stop(int number) {
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

bool cli_interruption_is_pending(void) {
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++)
        if (asks_to_stop(number) && sigismember(&pending, number))
            return true;
    return false;
}

static void read_signals(uv_poll_t *watch, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED) {
    cli_loop *loop = watch->data;
    struct signalfd_siginfo received;
    while (read(loop->signals, &received, sizeof received) == sizeof received) {
        cli_job_take_signal(&loop->job, &received);
        if (asks_to_stop((int)received.ssi_signo) && !loop->interrupted) {
            loop->interrupted = true;
            loop->interrupting_signal = (int)received.ssi_signo;
            loop->interrupted_ns = wk_now_ns();
        }
    }
}

static int open_signals(void) {
    static const int NUMBERS[] = {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERS); i++)
        sigaddset(&set, NUMBERS[i]);
    struct sigaction on_hangup;
    sigaction(SIGHUP, NULL, &on_hangup);
    if (on_hangup.sa_handler != SIG_IGN) /* as it is under nohup */
        sigaddset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

cli_loop *cli_loop_new(GError **error) {
    g_autofree cli_loop *loop = g_new0(cli_loop, 1);
    wk_autoclose int signals = open_signals();
    int failure = signals < 0 ? errno : -uv_loop_init(&loop->uv);
    if (failure) {
        wk_fail_errno(error, failure, "cannot start the event loop");
        return NULL;
    }
    loop->signals = g_steal_fd(&signals);
    uv_poll_init(&loop->uv, &loop->signal_watch, loop->signals);
    uv_timer_init(&loop->uv, &loop->time_limit);
    loop->signal_watch.data = loop->time_limit.data = loop;
    uv_poll_start(&loop->signal_watch, UV_READABLE, read_signals);
    return g_steal_pointer(&loop);
}

void cli_loop_free(cli_loop *loop) {
    uv_close((uv_handle_t *)&loop->signal_watch, NULL);
    uv_close((uv_handle_t *)&loop->time_limit, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
    close(loop->signals);
    g_free(loop);
}

uv_timer_t *cli_timer_new(cli_loop *loop, void *data) {
    uv_timer_t *timer = g_new0(uv_timer_t, 1);
    uv_timer_init(&loop->uv, timer);
    timer->data = data;
    return timer;
}

static void free_handle(uv_handle_t *handle) {
    g_free(handle);
}

void cli_timer_free(uv_timer_t *timer) {
    uv_close((uv_handle_t *)timer, free_handle);
}

static void expire(uv_timer_t *timer) {
    cli_loop *loop = timer->data;
    loop->expired = true;
    uv_stop(&loop->uv); /* or this step would go on to wait for input */
}

void cli_loop_limit_time(cli_loop *loop, uint64_t duration_ms) {
    uv_update_time(&loop->uv);
    if (duration_ms)
        uv_timer_start(&loop->time_limit, expire, duration_ms, 0);
}

void cli_loop_step(cli_loop *loop) {
    uv_run(&loop->uv, UV_RUN_ONCE);
}

int cli_loop_wait_for_job(cli_loop *loop) {
    while (cli_job_is_running(&loop->job))
        cli_loop_step(loop);
    return cli_job_exit_status(&loop->job);
}
