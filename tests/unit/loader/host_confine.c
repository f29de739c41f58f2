/* The namespaces and seccomp filters that the host program can put itself in. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "host.h"
#include "restrict.h"

enum {
    CLONE3 = 435 /* old headers lack it */
};

void die_with_parent(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static int inner_pid;

static void pass_on(int number) {
    kill(inner_pid, number);
}

/* The first stays, since a pid namespace ends with it. */
static void use_up_pids(int count) {
    for (int used = 0; used < count; used++) {
        pid_t child = fork();
        if (child == 0 && used == 0) {
            die_with_parent();
            pause();
        }
        if (child == 0)
            _exit(0);
        EXPECT(used == 0 || waitpid(child, NULL, 0) == child);
    }
}

/* Its root is empty, read-only and without /proc. As root, it also becomes another user. */
static int enter_container(int own_pid) {
    int pipe_ends[2], status = 0;
    if (!become_nobody() ||
        unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET) != 0 ||
        mount("none", "/tmp", "tmpfs", MS_RDONLY | MS_NOEXEC, NULL) != 0 || chroot("/tmp") != 0 ||
        chdir("/") != 0 || pipe(pipe_ends) != 0)
        return 0;
    die_with_parent();
    use_up_pids(own_pid - 1);
    inner_pid = fork();
    if (inner_pid == 0) {
        EXPECT(getpid() == own_pid);
        EXPECT(read(pipe_ends[0], &inner_pid, sizeof inner_pid) > 0);
        return inner_pid;
    }
    signal(SIGTERM, pass_on);
    EXPECT(write(pipe_ends[1], &inner_pid, sizeof inner_pid) > 0);
    EXPECT(waitpid(inner_pid, &status, 0) == inner_pid);
    _exit(status != 0);
}

int confine(const char *name) {
    int pid = getpid();
    if (strcmp(name, "nobody") == 0)
        pid = become_nobody() ? pid : 0;
    if (strcmp(name, "container") == 0)
        pid = enter_container(1);
    if (strncmp(name, "pid-", 4) == 0)
        pid = enter_container(atoi(name + 4));
    die_with_parent();
    if (strcmp(name, "ordinary-filter") == 0)
        EXPECT(filter_call(CLONE3, FILTER_FAIL | ENOSYS) &&
               filter_call(SYS_unshare, FILTER_FAIL | EPERM) &&
               filter_call(SYS_reboot, FILTER_KILL));
    if (strcmp(name, "no-clone") == 0)
        EXPECT(filter_call(SYS_clone, FILTER_KILL) && filter_call(SYS_reboot, FILTER_KILL));
    if (strcmp(name, "no-restart") == 0)
        EXPECT(filter_call(SYS_restart_syscall, FILTER_KILL));
    if (strcmp(name, "no-executable-gain") == 0) /* PR_SET_MDWE, from Linux 6.3 */
        pid = prctl(65, 1, 0, 0, 0) == 0 ? pid : 0;
    return pid;
}
