/* The steps of a load, and the retrying of those that depend on the moment. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../agent/control.h"
#include "connection.h"
#include "hold.h"
#include "image.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/memory.h"
#include "wick/procfs.h"

#define PATIENCE_NS (5 * WK_SECOND)
/* For an agent to notice that its Wick has just gone. */
#define PATIENCE_WITH_RIVAL_NS WK_SECOND
/* After this, threads that were passed over for better ones get their turn. */
#define CHOOSINESS_NS (100 * WK_MILLISECOND)

enum {
    MOST_GLIMPSES = 32
};

typedef struct {
    pid_t pid;
    const wk_agent_request *request;
    int64_t start_ns;
    wk_host host;
    wk_agent_image image;
    long region; /* mapped for the image, perhaps by an attempt that then lost its thread */
    wk_agent_label label; /* of our image in the process; `start` is 0 until there is one */
    int socket;
    GError *error;
} load;

static int64_t age_ns(const load *self) {
    return wk_now_ns() - self->start_ns;
}

static bool check_status(const wk_host *host, const char *status, GError **error) {
    uint64_t tracer = wk_task_number(status, "TracerPid:", 10);
    const char *obstacle = wk_cpu_obstacle(status);
    if (tracer)
        return wk_host_refuse(host, error, WK_ERROR_FAILED,
                              "process %d is tracing it; detach that debugger first", (int)tracer);
    if (strstr(status, "\nState:\tT") || strstr(status, "\nState:\tt"))
        return wk_host_refuse(host, error, WK_ERROR_FAILED,
                              "it is stopped; resume it with `kill -CONT %d`", host->pid);
    return !obstacle || wk_host_refuse(host, error, WK_ERROR_UNSUPPORTED, "%s", obstacle);
}

/* One Wick loads at a time. The lock goes with the descriptor, and so with a Wick that dies. */
static bool open_host(load *self, GError **error) {
    wk_host *host = &self->host;
    if (host->stub && wk_host_is_unchanged(host))
        return true;
    wk_host_close(host);
    wk_agent_image_clear(&self->image);
    self->region = 0;
    if (!wk_host_open(host, self->pid, error))
        return false;
    if (flock(host->memory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return wk_host_refuse(host, error, WK_ERROR_NOT_READY,
                              "another wick is loading one; stop that wick first");
    g_autofree char *status = wk_task_read(host, host->pid, "status");
    return check_status(host, status, error) && wk_host_survey(host, error) &&
           wk_host_place_stub(host, error);
}

/* Refuses if an agent is at work, other than the one at `own`, and notes where our image is. */
static bool look_for_agents(load *self, uint64_t own, GError **error) {
    g_autoptr(GArray) labels = wk_agent_labels(&self->host, error);
    self->label.start = 0;
    for (guint i = 0; labels && i < labels->len; i++) {
        const wk_agent_label *label = &g_array_index(labels, wk_agent_label, i);
        wk_agent_control control;
        if (wk_agent_label_matches(label, self->request))
            self->label = *label;
        if (label->start == own ||
            !wk_memory_read(self->pid, label->control, &control, sizeof control) ||
            control.owner != self->host.own_pid || control.state == WK_AGENT_IDLE)
            continue;
        if (control.state != WK_AGENT_SERVING)
            return wk_host_refuse(&self->host, error, WK_ERROR_NOT_READY,
                                  "an earlier agent has not left yet; try again");
        return wk_host_refuse(&self->host, error,
                              age_ns(self) < PATIENCE_WITH_RIVAL_NS ? WK_ERROR_NOT_READY
                                                                    : WK_ERROR_FAILED,
                              "another wick has one there; stop that wick first");
    }
    return labels;
}

/* Starts at a random thread, so that one which is never at a safe point is not picked for ever. */
static bool choose_thread(const load *self, wk_candidate *chosen) {
    g_autoptr(GArray) threads = wk_procfs_threads(self->pid);
    wk_thread_fitness enough = age_ns(self) < CHOOSINESS_NS       ? WK_THREAD_RESTARTS
                               : age_ns(self) < 5 * CHOOSINESS_NS ? WK_THREAD_RUNNING
                                                                  : WK_THREAD_IN_EPOLL;
    *chosen = (wk_candidate){.fitness = WK_THREAD_UNFIT};
    guint first = g_random_int() >> 1;
    for (guint i = 0; i < threads->len && chosen->fitness > enough; i++) {
        pid_t tid = g_array_index(threads, pid_t, (first + i) % threads->len);
        wk_candidate candidate = wk_candidate_observe(&self->host, tid);
        g_autofree char *name = wk_task_read(&self->host, tid, "comm");
        if (candidate.fitness < chosen->fitness && strcmp(name, WK_AGENT_THREAD_NAME "\n") != 0)
            *chosen = candidate;
    }
    return chosen->fitness != WK_THREAD_UNFIT;
}

static bool refuse_moment(const wk_host *host, GError **error) {
    return wk_host_refuse(
        host, error, WK_ERROR_NOT_READY,
        "no thread came out of the C library, the allocator or the dynamic linker; try again");
}

/* A thread may spend all but a thousandth of its time in malloc. Stepping it out of there would
 * leave it a SIGTRAP if Wick died, so it is stopped at many moments instead. */
static bool catch_thread(const wk_host *host, const wk_candidate *candidate, wk_hold *hold,
                         GError **error) {
    for (int glimpse = 1; wk_hold_begin(hold, host, candidate, error); glimpse++) {
        if (glimpse == MOST_GLIMPSES || !wk_hold_is_passing_through(hold))
            return true;
        wk_hold_end(hold);
        g_usleep(g_random_int_range(1, 20));
        if (wk_candidate_observe(host, candidate->tid).fitness != WK_THREAD_RUNNING)
            return refuse_moment(host, error);
    }
    return false;
}

static bool borrow_thread(load *self, wk_hold *hold, GError **error) {
    const wk_host *host = &self->host;
    wk_candidate candidate;
    bool is_chosen = choose_thread(self, &candidate);
    g_autofree char *before = wk_task_read(host, is_chosen ? candidate.tid : host->pid, "status");
    if (!check_status(host, before, error) || !wk_seccomp_check_early(host, before, error))
        return false;
    if (!is_chosen || !wk_candidate_prepare(host, &candidate, self->request->retries_epoll))
        return wk_host_refuse(host, error, WK_ERROR_NOT_READY,
                              "every thread is in a system call that it would be unsafe to "
                              "interrupt; try again when it is at work");
    bool is_held = catch_thread(host, &candidate, hold, error);
    g_autofree char *status = wk_task_read(host, candidate.tid, "status");
    if (!wk_seccomp_check(hold, status, is_held ? error : NULL) || !is_held)
        return false;
    bool has_same_filters =
        wk_task_number(status, "Seccomp:", 10) == wk_task_number(before, "Seccomp:", 10) &&
        wk_task_number(status, "Seccomp_filters:", 10) ==
            wk_task_number(before, "Seccomp_filters:", 10);
    return (has_same_filters && wk_hold_is_at_safe_point(hold, status)) ||
           refuse_moment(host, error);
}

/* The code is written from outside, so no page is ever both writable and executable. */
static bool map_image(load *self, wk_hold *hold, GError **error) {
    const wk_agent_image *image = &self->image;
    uint64_t syscall = self->host.stub + wk_cpu_stub().syscall;
    long result = 0;
    wk_remote_call map = {.function = syscall,
                          .arguments = {SYS_mmap, 0, image->size, PROT_READ | PROT_EXEC,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1}};
    if (!self->region && !wk_hold_call(hold, &map, &self->region, error))
        return false;
    long start = self->region;
    wk_remote_call protect = {.function = syscall,
                              .arguments = {SYS_mprotect, start + image->data_offset,
                                            image->size - image->data_offset,
                                            PROT_READ | PROT_WRITE}};
    if (start >= 0 && !wk_hold_call(hold, &protect, &result, error))
        return false;
    if (start < 0 || result < 0)
        return wk_host_refuse(&self->host, error, WK_ERROR_FAILED, "it cannot map code: %s",
                              g_strerror((int)-(start < 0 ? start : result)));
    return wk_agent_image_write(image, &self->host, start, &self->label, error);
}

static bool enter_image(load *self, wk_hold *hold, wk_connection *connection, GError **error) {
    const wk_host *host = &self->host;
    const wk_agent_label *label = &self->label;
    connection->control = label->control;
    wk_remote_call enter = {.function = host->stub + wk_cpu_stub().enter,
                            .arguments = {label->control, host->own_pid, connection->key,
                                          connection->rendezvous, label->entry, label->stack_top},
                            .at_syscall = wk_connection_take_offer,
                            .context = connection};
    long result = 0;
    if (!wk_hold_call(hold, &enter, &result, error))
        return false;
    switch (result) {
    case 0:
        return true;
    case -EBUSY:
        return wk_host_refuse(host, error, WK_ERROR_NOT_READY,
                              "it is in the middle of a fork or of another load; try again");
    case -ELIBACC:
        return wk_host_refuse(host, error, WK_ERROR_UNSUPPORTED, "it cannot load libpthread");
    case -ECONNREFUSED:
        return wk_host_refuse(host, error, WK_ERROR_PERMISSION,
                              "it is in another network namespace, which takes Linux 5.6 and, in "
                              "a container, CAP_SYS_PTRACE");
    default:
        return wk_host_refuse(host, error, WK_ERROR_FAILED,
                              "it cannot open a socket or start a thread: %s; see its ulimits",
                              g_strerror((int)-result));
    }
}

static bool start_agent(load *self, wk_connection *connection, GError **error) {
    g_auto(wk_hold) hold = {0};
    return borrow_thread(self, &hold, error) &&
           (self->label.start || map_image(self, &hold, error)) &&
           enter_image(self, &hold, connection, error);
}

static bool attempt(load *self, GError **error) {
    if (!open_host(self, error) || !look_for_agents(self, 0, error))
        return false;
    if (!self->label.start && !self->image.bytes &&
        !wk_agent_image_link(&self->image, &self->host, self->request, error))
        return false;
    g_auto(wk_connection) connection;
    /* Wicks that see the process through different mounts of /proc do not share the lock. So each
     * looks again once its own agent shows, and before that agent does anything. */
    if (!wk_connection_begin(&connection, &self->host, error) ||
        !start_agent(self, &connection, error) ||
        !look_for_agents(self, self->label.start, error) ||
        !wk_connection_greet(&connection, self->request, error))
        return false;
    self->socket = g_steal_fd(&connection.socket);
    return true;
}

/* After an exec, whatever failed may have failed only because the addresses were the old ones. */
static bool is_worth_retrying(const load *self) {
    const wk_host *host = &self->host;
    bool has_changed = host->libc.end && !wk_host_is_unchanged(host);
    return (self->error->code == WK_ERROR_NOT_READY || has_changed) && age_ns(self) < PATIENCE_NS;
}

static void *run_tracer(void *context) {
    load *self = context;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_TIMERSLACK, 1); /* the job's thread waits whenever this one oversleeps */
    while (!attempt(self, &self->error) && is_worth_retrying(self)) {
        g_clear_error(&self->error);
        int64_t longest_us = CLAMP(age_ns(self) / 50 / WK_MICROSECOND, 400, 4000);
        g_usleep(g_random_int_range(100, (int)longest_us));
    }
    wk_agent_image_clear(&self->image);
    wk_host_close(&self->host);
    return NULL;
}

int wk_agent_load(pid_t pid, const wk_agent_request *request, GError **error) {
    if (request->configuration_size > WK_AGENT_LONGEST_CONFIGURATION) {
        wk_fail(error, WK_ERROR_INVALID, "the agent's settings are longer than %d bytes",
                WK_AGENT_LONGEST_CONFIGURATION);
        return -1;
    }
    if (pid == getpid()) {
        wk_fail(error, WK_ERROR_INVALID, "wick cannot load an agent into itself");
        return -1;
    }
    load self = {.pid = pid, .request = request, .start_ns = wk_now_ns(), .socket = -1};
    /* Only the end of the tracing thread releases a thread that never stopped. */
    GThread *tracer = g_thread_try_new("wick-loader", run_tracer, &self, error);
    if (tracer)
        g_thread_join(tracer);
    if (self.error)
        g_propagate_error(error, self.error);
    return self.socket;
}
