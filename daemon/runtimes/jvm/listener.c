#include "listener.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/file_access.h"
#include "wick/identity.h"

#define PATIENCE_NS (20 * WK_SECOND)

/* A JVM that gets the signal and finds no request prints its threads, so the request is not
 * withdrawn while the signal may be under way. */
#define SIGNAL_GRACE_NS (2 * WK_SECOND)

/* How long a JVM gets to show that it has started, since an option can do away with the sign. */
#define STARTING_NS (3 * WK_SECOND)

enum {
    POLL_MS = 2
};

bool jvm_listener_is_allowed(const jvm_vm *vm, GError **error) {
    if (jvm_read(vm, vm->option.attach_disabled, 1))
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "attaching is disabled in the JVM of process %d; start it without "
                       "-XX:+DisableAttachMechanism",
                       vm->pid);
    if (vm->option.dynamic_agents && !jvm_read(vm, vm->option.dynamic_agents, 1))
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "the JVM of process %d takes no agents; start it with "
                       "-XX:+EnableDynamicAgentLoading",
                       vm->pid);
    return true;
}

int jvm_open_directory(pid_t pid, const char *path) {
    g_autofree char *root_path = g_strdup_printf("/proc/%d/root", pid);
    wk_autoclose int root = open(root_path, O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

static char *file_name(const char *prefix, pid_t pid) {
    return g_strdup_printf("%s%d", prefix, (int)wk_procfs_status_number(pid, "NSpid"));
}

/* A socket of an earlier process with the same pid may still be there, or anybody else's. The JVM
 * answers only its own user and root, and in a user namespace it does not know Wick's root. */
static int connect_to(pid_t pid) {
    wk_autoclose int directory = jvm_open_directory(pid, "/tmp");
    g_autofree char *name = file_name(".java_pid", pid);
    wk_autoclose int node = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    g_auto(wk_identity) owner = {0};
    if (node < 0 || fstat(node, &status) != 0 || !S_ISSOCK(status.st_mode) ||
        !wk_identity_read(pid, &owner, NULL))
        return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", node);
    wk_autoclose int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred peer;
    socklen_t size = sizeof peer;
    return wk_identity_connect(&owner, connection, (struct sockaddr *)&address, sizeof address) ==
                       0 &&
                   getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                   peer.pid == pid
               ? g_steal_fd(&connection)
               : -1;
}

static bool listens(pid_t pid) {
    wk_autoclose int connection = connect_to(pid);
    return connection >= 0;
}

static pid_t find_thread(pid_t pid, const char *name) {
    g_autoptr(GArray) tids = wk_procfs_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        wk_procfs_stat stat;
        if (wk_procfs_read_stat(g_array_index(tids, pid_t, i), &stat, NULL) &&
            g_str_equal(stat.comm, name) && stat.state != 'T' && stat.state != 't')
            return g_array_index(tids, pid_t, i);
    }
    return 0;
}

static bool catches_quit(pid_t pid) {
    g_autofree char *status = wk_procfs_read(pid, "status", NULL, NULL);
    const char *line = status ? strstr(status, "\nSigCgt:") : NULL;
    return line && g_ascii_strtoull(line + strlen("\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1;
}

/* SIGQUIT kills a JVM that has no handler yet, and is lost on one that has not started its service
 * threads. The signal goes to the JVM's own thread, so that no call of the job's is
 * interrupted. Returns that thread, or 0. */
static pid_t thread_to_signal(pid_t pid) {
    return catches_quit(pid) && find_thread(pid, "Signal Dispatch") &&
                   find_thread(pid, "Service Thread")
               ? find_thread(pid, "VM Thread")
               : 0;
}

/* A Wick that was killed may have left one. */
static bool leave_request(pid_t pid, wk_file_access *access, const char *path, GError **error) {
    g_autoptr(GError) failure = NULL;
    wk_file_access_remove(access, path);
    wk_autoclose int file = wk_file_access_create(access, path, &failure);
    return file >= 0 || wk_fail(error, failure->code,
                                "the JVM of process %d attaches through its /tmp, where Wick %s",
                                pid, failure->message);
}

/* The JVM starts this thread last. */
bool jvm_has_started(const jvm_vm *vm) {
    return find_thread(vm->pid, "Notification Th");
}

/* A JVM may listen before it can take an agent. */
static void await_start(const jvm_vm *vm, const int *cancelled) {
    for (int64_t start_ns = wk_now_ns(); !jvm_has_started(vm) &&
                                         wk_now_ns() - start_ns < STARTING_NS &&
                                         !g_atomic_int_get(cancelled) && jvm_is_there(vm);)
        g_usleep(1000 * POLL_MS);
}

bool jvm_listener_await(const jvm_vm *vm, const int *cancelled, GError **error) {
    await_start(vm, cancelled);
    if (g_atomic_int_get(cancelled))
        return wk_fail(error, WK_ERROR_FAILED, "attaching to process %d was given up", vm->pid);
    pid_t pid = vm->pid, receiver = 0;
    g_autoptr(wk_file_access) access = wk_file_access_for_process(pid, error);
    if (!access)
        return false;
    g_autofree char *request = file_name("/tmp/.attach_pid", pid);
    int64_t start_ns = wk_now_ns(), signalled_ns = 0;
    /* One that is about to listen by itself would answer the signal by printing its threads. */
    int64_t quiet_ns = jvm_read(vm, vm->option.listener_at_start, 1) ? SIGNAL_GRACE_NS : 0;
    bool is_there = true, is_listening = false;
    while (!(is_listening = listens(pid)) && (is_there = jvm_is_there(vm))) {
        int64_t now_ns = wk_now_ns();
        if (now_ns - start_ns > PATIENCE_NS ||
            (g_atomic_int_get(cancelled) && (!receiver || now_ns - signalled_ns > SIGNAL_GRACE_NS)))
            break;
        if (!receiver && now_ns - start_ns >= quiet_ns && (receiver = thread_to_signal(pid))) {
            if (!leave_request(pid, access, request, error))
                return false;
            syscall(SYS_tgkill, pid, receiver, SIGQUIT);
            signalled_ns = now_ns;
        }
        g_usleep(1000 * POLL_MS + (now_ns - start_ns) / WK_MICROSECOND / 1000);
    }
    if (receiver && (is_listening || !is_there))
        wk_file_access_remove(access, request);
    if (!is_listening && !is_there)
        return wk_fail_process(error, pid, ESRCH);
    return is_listening ||
           wk_fail(error, WK_ERROR_NOT_READY,
                   receiver ? "the JVM of process %d did not open its attach socket; check that "
                              "it can write to /tmp"
                            : "the JVM of process %d is still starting or is stopped, and was not "
                              "signalled; try again when it runs",
                   pid);
}

size_t jvm_receive_reply(int connection, const int *cancelled, char *reply, size_t size) {
    size_t length = 0;
    for (int64_t start_ns = wk_now_ns();
         wk_now_ns() - start_ns < PATIENCE_NS && !g_atomic_int_get(cancelled);) {
        if (poll(&(struct pollfd){connection, .events = POLLIN}, 1, POLL_MS) <= 0)
            continue;
        ssize_t count = read(connection, reply + length, size - 1 - length);
        if (count <= 0)
            break;
        length += count;
    }
    reply[length] = '\0';
    return length;
}

static void send_request(pid_t pid, const GString *request, const int *cancelled, char *reply,
                         size_t size) {
    wk_autoclose int connection = connect_to(pid);
    reply[0] = '\0';
    if (send(connection, request->str, request->len, MSG_NOSIGNAL) == (ssize_t)request->len)
        jvm_receive_reply(connection, cancelled, reply, size);
}

bool jvm_listener_load(const jvm_vm *vm, const char *library, const char *order,
                       const int *cancelled, GError **error) {
    g_autoptr(GString) request = g_string_new(NULL);
    const char *words[] = {"1", "load", library, "true", order};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_string_append_len(request, words[i], (gssize)strlen(words[i]) + 1);
    char reply[512];
    for (int64_t start_ns = wk_now_ns();; g_usleep(5000 * POLL_MS)) {
        send_request(vm->pid, request, cancelled, reply, sizeof reply);
        if (!strstr(reply, "live phase") || wk_now_ns() - start_ns > PATIENCE_NS)
            break;
    }
    if (strstr(reply, "return code: 0\n"))
        return true;
    if (!jvm_is_there(vm))
        return wk_fail_process(error, vm->pid, ESRCH);
    const char *reason = strchr(reply, '\n');
    g_autofree char *shown =
        g_strescape(reason ? g_strstrip(g_strdelimit((char *)reason, "\n", ' ')) : "", NULL);
    return wk_fail(error, reason ? WK_ERROR_FAILED : WK_ERROR_NOT_READY,
                   "the JVM of process %d did not load the agent: %s", vm->pid,
                   *shown ? shown : "it does not answer; try again when it runs");
}
