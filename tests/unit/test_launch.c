#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "check.h"
#include "wick/cleanup.h"
#include "wick/launch.h"

static int status_of(const char *script, const struct rlimit *open_files) {
    char *arguments[] = {"sh", "-c", (char *)script, NULL};
    pid_t pid =
        wk_launch(&(wk_launch_options){.arguments = arguments, .open_files = open_files}, NULL);
    int status = 0;
    return pid > 0 && waitpid(pid, &status, 0) == pid ? wk_shell_status(status) : -1;
}

static int failure_of(const char *program) {
    g_autoptr(GError) error = NULL;
    char *arguments[] = {(char *)program, NULL};
    CHECK_INT(wk_launch(&(wk_launch_options){.arguments = arguments}, &error), -1);
    CHECK_INT(waitpid(-1, NULL, WNOHANG), -1);
    return error ? error->code : -1;
}

static void statuses_are_a_shells(void) {
    CHECK_INT(status_of("exit 7", NULL), 7);
    CHECK_INT(status_of("kill -KILL $$", NULL), 128 + SIGKILL);
}

static void failures_tell_missing_from_unrunnable(void) {
    CHECK_INT(failure_of("no-such-program-anywhere"), WK_ERROR_NOT_FOUND);
    CHECK_INT(failure_of("/dev/null"), WK_ERROR_INVALID);
}

static void signals_are_as_they_were_given(void) {
    signal(SIGHUP, SIG_IGN);
    wk_note_given_state();
    signal(SIGHUP, SIG_DFL);
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    signal(SIGPIPE, SIG_IGN);
    CHECK_INT(status_of("kill -TERM $$", NULL), 128 + SIGTERM);
    CHECK_INT(status_of("kill -PIPE $$", NULL), 128 + SIGPIPE);
    CHECK_INT(status_of("kill -HUP $$", NULL), 0);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void the_open_file_limit_is_restored(void) {
    CHECK_INT(status_of("exit $(ulimit -Sn)", &(struct rlimit){99, 200}), 99);
}

static bool job_has(int descriptor, int passed) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    char *arguments[] = {"test", "-e", path, NULL};
    pid_t pid =
        wk_launch(&(wk_launch_options){.arguments = arguments, .passed_descriptor = passed}, NULL);
    int status = -1;
    CU_ASSERT(pid > 0 && waitpid(pid, &status, 0) == pid);
    return status == 0;
}

static void descriptors_are_those_given_or_passed(void) {
    wk_autoclose int given = open("/dev/null", O_RDONLY);
    wk_note_given_state();
    wk_autoclose int stray = open("/dev/null", O_RDONLY);
    wk_autoclose int own = open("/dev/null", O_RDONLY | O_CLOEXEC);
    CU_ASSERT(job_has(given, 0));
    CU_ASSERT(!job_has(stray, 0));
    CU_ASSERT(job_has(own, own));
}

CHECK_MAIN(TEST(statuses_are_a_shells), TEST(failures_tell_missing_from_unrunnable),
           TEST(signals_are_as_they_were_given), TEST(the_open_file_limit_is_restored),
           TEST(descriptors_are_those_given_or_passed))
