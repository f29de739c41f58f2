/* Preloaded into gdb. The job names the libraries and debug files that gdb opens, so a gdb that is
 * root's gets the job's rights to files. It cannot simply run as the job's user: the kernel gives
 * root the memory and the auxiliary vector of a job that has changed user. */
#include <fnmatch.h>
#include <linux/fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, ...);
int open64(const char *path, int flags, ...) __attribute__((alias("open")));

/* There is one thread so far, from which the others inherit. */
__attribute__((constructor)) static void take_rights_of_job(void) {
    const char *user = getenv("WICK_FILE_USER");
    if (user)
        setfsuid((uid_t)strtoul(user, NULL, 10));
}

static bool is_part_of_process(const char *path) {
    static const char *const PATTERNS[] = {"/proc/[0-9]*/mem", "/proc/[0-9]*/task/[0-9]*/mem",
                                           "/proc/[0-9]*/auxv"};
    for (size_t i = 0; i < sizeof PATTERNS / sizeof *PATTERNS; i++)
        if (fnmatch(PATTERNS[i], path, FNM_PATHNAME) == 0)
            return true;
    return false;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & (O_CREAT | __O_TMPFILE) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (!is_part_of_process(path))
        return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    uid_t user = (uid_t)setfsuid(geteuid());
    int file = (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    setfsuid(user);
    return file;
}
