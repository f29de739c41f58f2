#include "entry.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "handles.h"
#include "inspector.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/procfs.h"

/* A program installs its own handlers as it starts, and Node's comes only just before. */
#define STARTING_NS (300 * WK_MILLISECOND)
#define BLOCKED_START_NS WK_SECOND
#define HANDLER_PATIENCE_NS (3 * WK_SECOND)
#define NOTABLE_DELAY_NS WK_SECOND

enum {
    QUICK_HANDLES = 256,
    ALL_HANDLES = 1 << 20,
    SHORTEST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 100,
    MOST_EVALUATIONS = 50,
    REPORT = 3, /* the helper's socket to Wick */
};

static const char LAUNCH_HINT[] = "start it with `wick run` or with --inspect";

typedef struct {
    const node_process *node;
    int handle; /* a pidfd, so that no other process can get the signal */
    int turn;   /* locked until the helper ends */
    int64_t began_ns;
    bool told_of_delay;
    struct sockaddr_storage address;
    uint64_t opening_callback, port_setting;
    uint16_t port;
} entry;

static void report(char kind, const char *text) {
    g_autofree char *packet = g_strdup_printf("%c%s", kind, text);
    send(REPORT, packet, strlen(packet), MSG_NOSIGNAL);
}

static bool refuse_own_handler(GError **error) {
    return wk_fail(error, WK_ERROR_UNSUPPORTED,
                   "it has its own SIGUSR1 handler, which hides Node's inspector; %s", LAUNCH_HINT);
}

bool node_entry_is_likely(const node_process *node, GError **error) {
    if (!node->inspector_code)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "its Node was built without the inspector; use an official build");
    struct sockaddr_storage address;
    return !node_program_takes_signal(node, QUICK_HANDLES) || node_find_inspector(node, &address) ||
           refuse_own_handler(error);
}

bool node_join_network(pid_t pid, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", pid);
    wk_autoclose int theirs = open(path, O_RDONLY | O_CLOEXEC);
    struct stat own, other;
    if (theirs < 0 || fstat(theirs, &other) != 0 || stat("/proc/thread-self/ns/net", &own) != 0)
        return wk_fail(error, WK_ERROR_NOT_FOUND, "it has ended");
    return own.st_ino == other.st_ino || setns(theirs, CLONE_NEWNET) == 0 ||
           wk_fail(error, WK_ERROR_PERMISSION,
                   "it is in another network namespace; run Wick as root, or inside it");
}

/* Returns false if the process has ended or, with `heeds_wick`, Wick has lost interest. */
static bool pause_briefly(entry *self, bool heeds_wick, GError **error) {
    int64_t waited_ns = wk_now_ns() - self->began_ns;
    if (waited_ns > NOTABLE_DELAY_NS && !self->told_of_delay)
        report(NODE_ENTRY_HELD_UP, "");
    self->told_of_delay = waited_ns > NOTABLE_DELAY_NS;
    struct pollfd ends[] = {{.fd = self->handle, .events = POLLIN}, {.fd = REPORT}};
    int64_t pause_ms = CLAMP(waited_ns / WK_MILLISECOND / 16, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
    return poll(ends, heeds_wick ? 2 : 1, (int)pause_ms) <= 0 ||
           wk_fail(error, WK_ERROR_NOT_FOUND, "it has ended");
}

/* The handler does not restart system calls, and fs.readSync throws when one is interrupted. */
static bool can_bear_signal(pid_t pid, node_activity *activity) {
    return node_read_activity(pid, pid, activity) &&
           (activity->call < 0 || activity->call == SYS_futex || node_waits_for_events(activity));
}

static bool write_zeros(pid_t pid, uint64_t address, size_t size) {
    struct iovec local = {&(uint64_t){0}, size}, remote = {GSIZE_TO_POINTER(address), size};
    return !address || process_vm_writev(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* Node answers the signal twice: by an interrupt, which wakes an idle loop too, and when the
 * loop next turns. The second may come long after the port was closed, and would open it for good.
 * Port 0 has the kernel choose, so it does not matter who holds 9229. */
static bool send_signal(const entry *self) {
    pid_t pid = self->node->pid;
    return node_catches_signal(pid) && write_zeros(pid, self->opening_callback, sizeof(uint64_t)) &&
           write_zeros(pid, self->port_setting, sizeof self->port) &&
           syscall(SYS_pidfd_send_signal, self->handle, SIGUSR1, NULL, 0) == 0;
}

/* A running thread could enter a blocking call between the look and the signal, so it is held for
 * that moment. The kernel restarts whatever call the hold itself interrupts. */
static bool signal_if_safe(const entry *self) {
    pid_t pid = self->node->pid;
    node_activity activity;
    wk_procfs_stat stat;
    if (!wk_procfs_read_stat(pid, &stat, NULL) || (stat.state != 'R' && stat.state != 'S') ||
        !can_bear_signal(pid, &activity))
        return false;
    if (ptrace(PTRACE_SEIZE, pid, 0, 0) != 0)
        return can_bear_signal(pid, &activity) && node_waits_for_events(&activity) &&
               send_signal(self);
    int status = 0;
    ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    bool is_held = waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status);
    bool is_ours = is_held && status >> 8 == (PTRACE_EVENT_STOP << 8 | SIGTRAP);
    bool is_sent = is_ours && can_bear_signal(pid, &activity) && send_signal(self);
    long pending = is_held && status >> 16 == 0 ? WSTOPSIG(status) : 0;
    ptrace(PTRACE_DETACH, pid, 0, pending);
    return is_sent;
}

static void read_scheduling(pid_t pid, int64_t *cpu_ns, int64_t *core_wait_ns) {
    g_autofree char *text = wk_procfs_read(pid, "schedstat", NULL, NULL);
    char *rest = text;
    *cpu_ns = text ? g_ascii_strtoll(rest, &rest, 10) : 0;
    *core_wait_ns = text ? g_ascii_strtoll(rest, &rest, 10) : 0;
}

/* An agent that is started within Node's own start-up never runs. On a busy machine age alone does
 * not show that this is over. */
static bool has_started(pid_t pid, int64_t age_ns, int64_t cpu_ns) {
    node_activity activity;
    return age_ns >= BLOCKED_START_NS || cpu_ns >= STARTING_NS ||
           (age_ns >= STARTING_NS && node_read_activity(pid, pid, &activity) &&
            node_waits_for_events(&activity));
}

static bool wait_for_handler(entry *self, GError **error) {
    for (wk_procfs_stat stat; wk_procfs_read_stat(self->node->pid, &stat, error);) {
        int64_t cpu_ns, core_wait_ns;
        read_scheduling(self->node->pid, &cpu_ns, &core_wait_ns);
        int64_t age_ns = wk_procfs_age_ns(&stat) - core_wait_ns;
        self->opening_callback = node_find_opening_callback(self->node);
        if (has_started(self->node->pid, age_ns, cpu_ns) && self->opening_callback &&
            node_catches_signal(self->node->pid))
            return true;
        if (age_ns >= HANDLER_PATIENCE_NS)
            return wk_fail(
                error, WK_ERROR_UNSUPPORTED,
                "it lacks Node's usual handler for SIGUSR1, which opens the inspector; %s",
                LAUNCH_HINT);
        self->began_ns = wk_now_ns();
        if (!pause_briefly(self, true, error))
            return false;
    }
    return false;
}

static bool signal_when_safe(entry *self, GError **error) {
    node_activity activity;
    for (;;) {
        if (can_bear_signal(self->node->pid, &activity)) {
            if (node_program_takes_signal(self->node, ALL_HANDLES))
                return refuse_own_handler(error);
            if (signal_if_safe(self))
                return true;
        }
        if (!pause_briefly(self, true, error))
            return false;
    }
}

/* The port opens when the main thread next runs JavaScript, however late that is, and must then be
 * closed. So this waits for as long as the process lives. */
static bool wait_for_port(entry *self, GError **error) {
    while (!node_find_inspector(self->node, &self->address))
        if (!pause_briefly(self, false, error))
            return false;
    return true;
}

/* Lending `require` runs code in which another debugger's pause could hang Node. So the first try
 * goes without, which is enough from 20.16 on. */
static bool evaluate(entry *self, const char *expression, GError **error) {
    for (int tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        g_autofree char *thrown =
            node_inspector_evaluate(&self->address, expression, tries > 1, &failure);
        if (thrown)
            return !thrown[0] || wk_fail(error, WK_ERROR_FAILED, "the agent did not start: %.200s",
                                         g_strdelimit(thrown, "\r\n", ' '));
        if (failure->code != WK_ERROR_NOT_READY || tries == MOST_EVALUATIONS) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        g_usleep(LONGEST_PAUSE_MS * 1000UL);
    }
}

static bool names_inspector_host(pid_t pid) {
    static const char *const FILES[] = {"cmdline", "environ"};
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        size_t size = 0;
        g_autofree char *text = wk_procfs_read(pid, FILES[i], &size, NULL);
        if (text && memmem(text, size, "--inspect", strlen("--inspect")))
            return true;
    }
    return false;
}

/* Node can crash if one client hangs up just as another closes the inspector, so the helpers of all
 * Wicks take turns. The lock is on a file that only those who may attach can open. */
static bool wait_for_turn(entry *self, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", self->node->pid);
    self->turn = open(path, O_RDONLY | O_CLOEXEC);
    if (self->turn < 0)
        return wk_fail_process(error, self->node->pid, errno);
    while (flock(self->turn, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        if (!pause_briefly(self, true, error))
            return false;
    return true;
}

static bool enter(const node_process *node, const node_order *order, GError **error) {
    entry self = {node, (int)syscall(SYS_pidfd_open, node->pid, 0), .began_ns = wk_now_ns()};
    if (self.handle < 0)
        return wk_fail_errno(error, errno, "cannot get hold of it");
    if (!wait_for_turn(&self, error))
        return false;
    bool is_open = node_find_inspector(node, &self.address);
    if (!is_open && !wait_for_handler(&self, error))
        return false;
    is_open = is_open || node_find_inspector(node, &self.address);
    if (!is_open) {
        self.port_setting = node_find_port_setting(node, &self.port);
        if (!self.port_setting && names_inspector_host(node->pid))
            return wk_fail(error, WK_ERROR_UNSUPPORTED,
                           "its inspector might open beyond 127.0.0.1; %s", LAUNCH_HINT);
        if (!signal_when_safe(&self, error) || !wait_for_port(&self, error))
            return false;
    }
    g_autofree char *expression = node_start_expression(order, !is_open, self.port);
    if (evaluate(&self, expression, error))
        return true;
    if (!is_open && node_find_inspector(node, &self.address))
        evaluate(&self, "process._debugEnd(), ''", NULL);
    return false;
}

typedef struct {
    node_process node;
    node_order order;
} errand;

void node_entry_main(void) {
    errand given;
    if (recv(REPORT, &given, sizeof given, 0) != sizeof given)
        return;
    setsid();
    prctl(PR_SET_NAME, NODE_ENTRY_NAME);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    g_autoptr(GError) error = NULL;
    if (enter(&given.node, &given.order, &error))
        report(NODE_ENTRY_DONE, "");
    else
        report(error->code == WK_ERROR_NOT_FOUND ? NODE_ENTRY_GONE : NODE_ENTRY_REFUSED,
               error->message);
}

/* A bare fork would not do: another of Wick's threads may hold a lock that the helper needs. */
int node_entry_start(const node_process *node, const node_order *order, pid_t *helper,
                     GError **error) {
    int ends[2] = {-1, -1};
    bool is_paired = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
    wk_autoclose int ours = ends[0], theirs = ends[1];
    if (!is_paired || send(ours, &(errand){*node, *order}, sizeof(errand), MSG_NOSIGNAL) < 0) {
        wk_fail_errno(error, errno, "cannot start a helper");
        return -1;
    }
    const char *arguments[] = {"/proc/self/exe", NODE_ENTRY_NAME, NULL};
    GSpawnFlags flags = G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD |
                        G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    return g_spawn_async_with_pipes_and_fds(NULL, arguments, NULL, flags, NULL, NULL, -1, -1, -1,
                                            &theirs, &(int){REPORT}, 1, helper, NULL, NULL, NULL,
                                            error)
               ? g_steal_fd(&ours)
               : -1;
}
