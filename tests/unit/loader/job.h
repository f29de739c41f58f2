/* Starts processes for the loader's tests, and talks to the echo agent in them. */
#pragma once

#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "../../../daemon/runtimes/python/epoll_caller.h"
#include "../check.h"
#include "report.h"
#include "wick/agent_loader.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/embed.h"
#include "wick/procfs.h"

WK_EMBED(echo_image, "agents/echo.so");

#define PATIENCE_NS (20 * WK_SECOND)
#define EVENTUALLY(condition)                                                                      \
    do {                                                                                           \
        for (int64_t start_ = wk_now_ns(); !(condition) && wk_now_ns() - start_ < PATIENCE_NS;)    \
            g_usleep(500);                                                                         \
        CU_ASSERT(condition);                                                                      \
    } while (0)

typedef struct {
    pid_t child;
    pid_t pid; /* the one to load into, which may be the child's child; 0 if it could not start */
    int output;
} job;

/* A file that make builds beside the test programs. */
static inline char *built_file(const char *name) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self);
    return g_build_filename(folder, "loader", name, NULL);
}

static inline bool is_readable(int descriptor, int timeout_ms) {
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, timeout_ms) > 0;
}

/* Lasts until the next call; empty if none comes. */
static inline const char *next_line(const job *process) {
    static char line[256];
    size_t length = 0;
    while (length < sizeof line - 1 && is_readable(process->output, 20000) &&
           read(process->output, &line[length], 1) == 1 && line[length] != '\n')
        length++;
    line[length] = '\0';
    return line;
}

/* The program prints a pid when it is ready. */
static inline job start_program(const char *const *words) {
    job process = {0};
    CU_ASSERT_FATAL(g_spawn_async_with_pipes(
        NULL, (char **)words, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH, NULL, NULL,
        &process.child, NULL, &process.output, NULL, NULL));
    const char *line = next_line(&process);
    CU_ASSERT_FATAL(*line);
    process.pid = atoi(line);
    return process;
}

static inline job start_confined(const char *behaviour, const char *confinement) {
    g_autofree char *host = built_file("host");
    return start_program((const char *[]){host, behaviour, confinement, NULL});
}

static inline job start_host(const char *behaviour) {
    return start_confined(behaviour, NULL);
}

/* The wait status. One that does not end is killed. */
static inline int await_end(job *process) {
    int status = -1;
    for (int64_t start = wk_now_ns(); waitpid(process->child, &status, WNOHANG) == 0; g_usleep(500))
        if (wk_now_ns() - start > PATIENCE_NS)
            kill(process->child, SIGKILL);
    wk_close(&process->output);
    return status;
}

/* True if it ran undisturbed until it was asked to end. */
static inline bool finish(job *process) {
    kill(process->child, SIGTERM);
    int status = await_end(process);
    return status == 0 || status == SIGTERM;
}

static inline wk_agent_request echo_request(const char *configuration) {
    return (wk_agent_request){.image = echo_image,
                              .image_size = (uintptr_t)echo_image_end - (uintptr_t)echo_image,
                              .configuration = configuration,
                              .configuration_size = strlen(configuration),
                              .retries_epoll = py_retries_epoll};
}

static inline bool echoes(int channel) {
    char byte = 0;
    return send(channel, "e", 1, MSG_NOSIGNAL) == 1 && is_readable(channel, 20000) &&
           read(channel, &byte, 1) == 1 && byte == 'e';
}

/* The channel to a working agent, or -1 after printing why not. `report` may be NULL. */
static inline int connect_with(pid_t pid, const wk_agent_request *request, echo_report *report) {
    g_autoptr(GError) error = NULL;
    wk_autoclose int channel = wk_agent_load(pid, request, &error);
    size_t size = request->configuration_size;
    g_autofree char *first = g_malloc(sizeof *report + size);
    if (channel < 0 || !is_readable(channel, 20000) ||
        recv(channel, first, sizeof *report + size, MSG_WAITALL) !=
            (ssize_t)(sizeof *report + size) ||
        memcmp(first + sizeof *report, request->configuration, size) != 0 || !echoes(channel)) {
        fprintf(stderr, "%s\n", error ? error->message : "the agent does not echo");
        return -1;
    }
    if (report)
        memcpy(report, first, sizeof *report);
    return g_steal_fd(&channel);
}

static inline int connect_to(pid_t pid, echo_report *report) {
    wk_agent_request request = echo_request("pass");
    return connect_with(pid, &request, report);
}

static inline bool load_and_leave(pid_t pid) {
    wk_autoclose int channel = connect_to(pid, NULL);
    return channel >= 0;
}

static inline bool is_refused_with(pid_t pid, const wk_agent_request *request, const char *reason) {
    g_autoptr(GError) error = NULL;
    wk_autoclose int channel = wk_agent_load(pid, request, &error);
    bool matches = channel < 0 && strstr(error->message, reason);
    if (!matches)
        fprintf(stderr, "expected \"%s\": %s\n", reason, error ? error->message : "it loaded");
    return matches;
}

static inline bool is_refused(pid_t pid, const char *reason) {
    wk_agent_request request = echo_request("");
    return is_refused_with(pid, &request, reason);
}

static inline int count_entries(pid_t pid, const char *folder) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, folder);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    int count = 0;
    while (entries && g_dir_read_name(entries))
        count++;
    return count;
}

/* Waits until the main thread sleeps, so that it is past its start-up. */
static inline void await_sleep(pid_t pid) {
    wk_procfs_stat stat;
    for (int i = 0; i < 20000 && wk_procfs_read_stat(pid, &stat, NULL) && stat.state != 'S'; i++)
        g_usleep(500);
}

static inline void for_each_python(void (*check)(const char *python)) {
    glob_t found = {0};
    glob("/usr/bin/python3", 0, NULL, &found);
    glob("~/.cache/wick/python3.*/bin/python", GLOB_APPEND | GLOB_TILDE, NULL, &found);
    CU_ASSERT(found.gl_pathc > 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check(found.gl_pathv[i]);
    globfree(&found);
}
