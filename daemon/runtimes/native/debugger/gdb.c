#include "gdb.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "wick/cleanup.h"
#include "wick/embed.h"
#include "wick/identity.h"
#include "wick/procfs.h"
#include "wick/start_gate.h"

/* Each comes after those that it imports. */
// clang-format off
#define MODULES(X) \
    X(procfs) X(halts) X(job) X(libraries) X(places) X(containers) X(values) X(scopes) \
    X(evaluation) X(breakpoints) X(calls) X(exceptions) X(stepping) X(inspection) X(control) X(main)
// clang-format on

#define EMBED(name)                                                                                \
    WK_EMBED(gdb_driver_##name, "daemon/runtimes/native/debugger/driver/" #name ".py");
MODULES(EMBED)

WK_EMBED(gdb_preload, "agents/gdb-preload.so");

enum {
    CHANNEL_IN_GDB = 3,
    LIBRARY_IN_GDB
};

static const char BOOTSTRAP[] = "python import json, sys, types\n"
                                "lines = open(3, 'rb')\n"
                                "first = json.loads(lines.readline())\n"
                                "sys.modules['wick'] = types.ModuleType('wick')\n"
                                "for name, source in first['modules'].items():\n"
                                "    module = types.ModuleType('wick.' + name)\n"
                                "    module.__package__ = 'wick'\n"
                                "    sys.modules[module.__name__] = module\n"
                                "    setattr(sys.modules['wick'], name, module)\n"
                                "    exec(compile(source, name, 'exec'), vars(module))\n"
                                "module.serve(lines, first['terms'])\n";

/* Nothing that the job names may be loaded into gdb, which may be root's: not a script, and not the
 * libthread_db beside its C library. */
static const char *const ARGUMENTS[] = {
    "gdb",
    "-nx",
    "-batch",
    "-iex",
    "set auto-load off",
    "-iex",
    "set libthread-db-search-path $sdir",
    "-iex",
    "set debuginfod enabled off",
    "-iex",
    "set startup-with-shell off",
    "-ex",
    BOOTSTRAP,
    NULL,
};

/* So that it reads no file of a user's, and asks no server. */
static const char *const ENVIRONMENT[] = {
    "HOME=/nonexistent", "SHELL=/nonexistent", "PATH=/usr/bin:/bin",        "LC_ALL=C.UTF-8",
    "TERM=dumb",         "PYTHONNOUSERSITE=1", "PYTHONDONTWRITEBYTECODE=1", NULL,
};

/* In a session of its own, a Ctrl-C or a hang-up that is meant for Wick cannot reach gdb. `data`
 * is the identity whose groups it takes, or NULL. */
static void prepare_child(void *data) {
    const wk_identity *job = data;
    if (job && (syscall(SYS_setgroups, job->groups->len, job->groups->data) != 0 ||
                syscall(SYS_setresgid, job->group, job->group, job->group) != 0))
        _exit(1);
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
}

bool native_gdb_send(int channel, const json_t *message) {
    char *text = json_dumps(message, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    free(text);
    for (const char *rest = line; rest && *rest;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(channel, rest, strlen(rest), MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        rest += sent;
    }
    return line;
}

static void send_driver(int channel, const wk_debug_terms *terms) {
    json_t *modules = json_object();
#define ADD(name) json_object_set_new(modules, #name, json_string(gdb_driver_##name));
    MODULES(ADD)
    json_auto_t *first = json_pack("{s:o, s:{s:i, s:b, s:b, s:i, s:I}}", "modules", modules,
                                   "terms", "pid", terms->pid, "at_start", terms->at_start,
                                   "for_trace", terms->for_trace, "gate_mark", WK_GATE_SLEEP_MARK,
                                   "pause_limit_ms", (json_int_t)terms->pause_limit_ms);
    native_gdb_send(channel, first);
}

/* With `file_owner`, gdb opens files as that user. The driver checks that it has worked. */
static char **make_environment(const wk_identity *file_owner) {
    g_autofree char *library = g_strdup_printf("/proc/self/fd/%d", LIBRARY_IN_GDB);
    char **environment =
        g_environ_setenv(g_strdupv((char **)ENVIRONMENT), "LD_PRELOAD", library, true);
    if (!file_owner)
        return environment;
    g_autofree char *number = g_strdup_printf("%u", file_owner->user);
    return g_environ_setenv(environment, "WICK_FILE_USER", number, true);
}

static int open_preload(GError **error) {
    wk_autoclose int file = memfd_create("wick-gdb-preload", MFD_CLOEXEC);
    size_t size = (uintptr_t)gdb_preload_end - (uintptr_t)gdb_preload;
    if (file >= 0 && write(file, gdb_preload, size) == (ssize_t)size)
        return g_steal_fd(&file);
    wk_fail_errno(error, errno, "cannot make a library for gdb");
    return -1;
}

static pid_t spawn(const char *program, pid_t job, int channel, GError **error) {
    g_auto(wk_identity) owner = {0};
    if (!wk_identity_read(wk_procfs_live_thread(job), &owner, error))
        return -1;
    wk_identity *file_owner = geteuid() == 0 && owner.user != 0 ? &owner : NULL;
    wk_autoclose int library = open_preload(error);
    if (library < 0)
        return -1;
    g_auto(GStrv) environment = make_environment(file_owner);
    const char *arguments[G_N_ELEMENTS(ARGUMENTS)];
    memcpy(arguments, ARGUMENTS, sizeof arguments);
    arguments[0] = program;
    GSpawnFlags flags =
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    const int ours[] = {channel, library}, theirs[] = {CHANNEL_IN_GDB, LIBRARY_IN_GDB};
    GPid pid;
    return g_spawn_async_with_pipes_and_fds("/", arguments, (const char *const *)environment, flags,
                                            prepare_child, file_owner, -1, -1, -1, ours, theirs,
                                            G_N_ELEMENTS(ours), &pid, NULL, NULL, NULL, error)
               ? pid
               : -1;
}

pid_t native_gdb_start(const wk_debug_terms *terms, int *channel, GError **error) {
    g_autofree char *found = g_find_program_in_path(ARGUMENTS[0]);
    if (!found) {
        wk_fail(error, WK_ERROR_UNSUPPORTED,
                "debugging native code takes gdb, which is not in PATH; install the package gdb");
        return -1;
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        wk_fail_errno(error, errno, "cannot make a socket for gdb");
        return -1;
    }
    wk_autoclose int ours = ends[0], theirs = ends[1];
    pid_t pid = spawn(found, terms->pid, theirs, error);
    if (pid < 0)
        return -1;
    wk_close(&theirs);
    send_driver(ours, terms);
    *channel = g_steal_fd(&ours);
    return pid;
}
