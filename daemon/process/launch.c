/* Wick has threads, so all that allocates is done before the fork. The child reports a failure
 * through a socket that a successful exec closes. */
#include "wick/launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "wick/cleanup.h"

typedef struct {
    bool changes_user;
    uid_t user;
    gid_t group;
    gid_t *groups;
    int group_count;
    char **environment;
} identity;

typedef struct {
    bool in_exec;
    int number;
} child_failure;

static bool read_id(const char *variable, guint64 *id) {
    const char *text = g_getenv(variable);
    return text && g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, id, NULL);
}

bool wk_sudo_caller(uid_t *user, gid_t *group) {
    guint64 user_id = 0, group_id = 0;
    if (geteuid() != 0 || !read_id("SUDO_UID", &user_id) || !read_id("SUDO_GID", &group_id) ||
        user_id == 0)
        return false;
    *user = (uid_t)user_id;
    *group = (gid_t)group_id;
    return true;
}

static identity find_identity(void) {
    identity job = {.environment = g_get_environ()};
    job.changes_user = wk_sudo_caller(&job.user, &job.group);
    const struct passwd *account = job.changes_user ? getpwuid(job.user) : NULL;
    if (!account)
        return job;
    job.environment = g_environ_setenv(job.environment, "HOME", account->pw_dir, true);
    job.environment = g_environ_setenv(job.environment, "USER", account->pw_name, true);
    job.environment = g_environ_setenv(job.environment, "LOGNAME", account->pw_name, true);
    while (getgrouplist(account->pw_name, job.group, job.groups, &job.group_count) < 0)
        job.groups = g_renew(gid_t, job.groups, job.group_count);
    return job;
}

static void clear_identity(identity *job) {
    g_free(job->groups);
    g_strfreev(job->environment);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(identity, clear_identity)

/* In the kernel's own form, since libc hides the two signals that it uses for threads. */
static struct {
    uint64_t actions[NSIG][4];
    uint64_t mask;
} given_signals;

static GHashTable *given_descriptors;

/* Those past standard error that an exec would keep. It allocates nothing, as a child must not. */
static void for_each_inheritable(void (*visit)(int descriptor)) {
    wk_autoclose int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct dirent64 entries[16];
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;)
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            int descriptor = (int)strtol(entry->d_name, NULL, 10);
            if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
                visit(descriptor);
            at += entry->d_reclen;
        }
}

static void note_descriptor(int descriptor) {
    g_hash_table_add(given_descriptors, GINT_TO_POINTER(descriptor));
}

/* Libraries open files without O_CLOEXEC, and another thread may be in one at the fork. */
static void withhold_unless_given(int descriptor) {
    if (!given_descriptors ||
        !g_hash_table_contains(given_descriptors, GINT_TO_POINTER(descriptor)))
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

void wk_note_given_state(void) {
    g_clear_pointer(&given_descriptors, g_hash_table_unref);
    given_descriptors = g_hash_table_new(NULL, NULL);
    for_each_inheritable(note_descriptor);
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, NULL, given_signals.actions[number], sizeof(uint64_t));
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, NULL, &given_signals.mask, sizeof(uint64_t));
}

static void restore_signals(void) {
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, given_signals.actions[number], NULL, sizeof(uint64_t));
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &given_signals.mask, NULL, sizeof(uint64_t));
}

static bool prepare_child(const wk_launch_options *options, const identity *job) {
    for_each_inheritable(withhold_unless_given);
    if (options->passed_descriptor > STDERR_FILENO &&
        fcntl(options->passed_descriptor, F_SETFD, 0) != 0)
        return false;
    if (options->open_files && setrlimit(RLIMIT_NOFILE, options->open_files) != 0)
        return false;
    if (options->stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return false;
    if (job->changes_user && (setgroups((size_t)job->group_count, job->groups) != 0 ||
                              setgid(job->group) != 0 || setuid(job->user) != 0))
        return false;
    if (options->may_debug) /* Yama otherwise lets only the job's ancestors attach */
        prctl(PR_SET_PTRACER, getppid());
    restore_signals();
    return true;
}

static G_NORETURN void become_job(const wk_launch_options *options, const identity *job,
                                  int report) {
    char nothing;
    if (TEMP_FAILURE_RETRY(read(report, &nothing, 1)) != 0) /* until the parent is ready, or gone */
        _exit(126);
    child_failure failure = {.in_exec = prepare_child(options, job)};
    if (failure.in_exec)
        execvpe(options->arguments[0], options->arguments, job->environment);
    failure.number = errno;
    _exit(write(report, &failure, sizeof failure) < 0 ? 126 : 127);
}

static void explain(child_failure failure, const char *program, GError **error) {
    const char *cause = g_strerror(failure.number);
    if (!failure.in_exec)
        wk_fail(error, WK_ERROR_FAILED, "cannot start %s: %s", program, cause);
    else if (failure.number == ENOENT)
        wk_fail(error, WK_ERROR_NOT_FOUND, "cannot run %s: %s; check its name and PATH", program,
                cause);
    else
        wk_fail(error, WK_ERROR_INVALID,
                "cannot run %s: %s; make it executable, or put its interpreter before it", program,
                cause);
}

pid_t wk_launch(const wk_launch_options *options, GError **error) {
    return wk_launch_watched(options, NULL, NULL, error);
}

pid_t wk_launch_watched(const wk_launch_options *options, void (*before_exec)(pid_t, void *data),
                        void *data, GError **error) {
    g_auto(identity) job = find_identity();
    if (options->edit_environment)
        job.environment = options->edit_environment(job.environment, options->terms);
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0) {
        close(ends[0]);
        become_job(options, &job, ends[1]);
    }
    child_failure failure = {.number = errno};
    wk_autoclose int report = ends[0];
    wk_close(&ends[1]);
    if (pid > 0) {
        if (options->on_fork)
            options->on_fork(pid, options->data);
        if (before_exec)
            before_exec(pid, data);
        shutdown(report, SHUT_WR);
        if (TEMP_FAILURE_RETRY(read(report, &failure, sizeof failure)) <= 0)
            return pid;
        /* Whoever `before_exec` has set to trace it makes it report stops too. */
        for (int status = 0;
             TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) > 0 && WIFSTOPPED(status);)
            continue;
    }
    explain(failure, options->arguments[0], error);
    return -1;
}

int wk_shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
