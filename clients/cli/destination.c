#include "destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "wick/cleanup.h"
#include "wick/launch.h"

enum {
    MAX_LINKS = 40
};

bool cli_destination_fail(const cli_destination *destination, int number, GError **error) {
    if (number == EINTR || number == EPIPE)
        return wk_fail(error, WK_ERROR_FAILED,
                       "cannot write %s: its reader has %s; check the program at the other end",
                       destination->name, number == EPIPE ? "gone" : "stalled");
    g_autoptr(GError) failure = NULL;
    wk_fail_errno(&failure, number, "cannot write %s", destination->name);
    const char *fix = "; choose another path with -o";
    if (number == ENOENT)
        fix = "; create its directory, or choose another path with -o";
    else if (number == ENOSPC || number == EDQUOT || number == EMFILE)
        fix = ""; /* it has one */
    return wk_fail(error, failure->code, "%s%s", failure->message, fix);
}

/* The number in a path such as /dev/fd/3, or -1. To open such a path would lose the position in a
 * file, and fails for a socket. */
static int own_descriptor(const char *path) {
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *real = realpath(directory, NULL);
    g_autofree char *own = realpath("/proc/self/fd", NULL);
    guint64 number = 0;
    bool is_own = own && g_strcmp0(real, own) == 0 &&
                  g_ascii_string_to_unsigned(base, 10, 0, INT_MAX, &number, NULL);
    return is_own ? (int)number : -1;
}

/* Unlike realpath, it follows a link to a file that does not exist yet. */
static char *follow_links(const char *name) {
    char *path = g_strdup(name);
    for (int i = 0; i < MAX_LINKS && own_descriptor(path) < 0; i++) {
        g_autofree char *target = g_file_read_link(path, NULL);
        if (!target)
            break;
        g_autofree char *directory = g_path_get_dirname(path);
        g_free(path);
        path = g_path_is_absolute(target) ? g_steal_pointer(&target)
                                          : g_build_filename(directory, target, NULL);
    }
    return path;
}

/* On a file system without owners and modes these fail, and the file is as good without them. */
static void set_owner(int descriptor, uid_t user, gid_t group) {
    G_GNUC_UNUSED int result = fchown(descriptor, user, group);
}

static void give_to_sudo_caller(int descriptor) {
    uid_t user = 0;
    gid_t group = 0;
    if (wk_sudo_caller(&user, &group))
        set_owner(descriptor, user, group);
}

/* Like the two that follow, it returns 0 or an errno value. */
static int create_temporary(cli_destination *destination) {
    struct stat old;
    bool replaces = lstat(destination->path, &old) == 0 && S_ISREG(old.st_mode);
    g_autofree char *directory = g_path_get_dirname(destination->path);
    g_autofree char *temporary = g_build_filename(directory, ".wick-XXXXXX", NULL);
    destination->descriptor = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, replaces ? 0600 : 0666);
    if (destination->descriptor < 0)
        return errno;
    destination->temporary = g_steal_pointer(&temporary);
    if (replaces) {
        set_owner(destination->descriptor, old.st_uid, old.st_gid);
        fchmod(destination->descriptor, old.st_mode & ACCESSPERMS);
    } else {
        give_to_sudo_caller(destination->descriptor);
    }
    return 0;
}

static int use_descriptor(cli_destination *destination, int descriptor) {
    int flags = fcntl(descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return EBADF;
    destination->is_stdout = descriptor == STDOUT_FILENO;
    destination->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return destination->descriptor < 0 ? errno : 0;
}

static int use_path(cli_destination *destination, const char *name) {
    /* The kernel goes through the links first, as it may forbid following one. */
    struct statx old;
    bool exists = statx(AT_FDCWD, name, 0, STATX_TYPE, &old) == 0;
    if (exists ? access(name, W_OK) != 0 && S_ISREG(old.stx_mode) : errno != ENOENT)
        return errno;
    g_autofree char *path = follow_links(name);
    if (own_descriptor(path) >= 0)
        return use_descriptor(destination, own_descriptor(path));

    if (!exists || (S_ISREG(old.stx_mode) && !(old.stx_attributes & STATX_ATTR_MOUNT_ROOT))) {
        destination->path = g_steal_pointer(&path);
        int failure = create_temporary(destination);
        cli_destination_end(destination);
        if (!exists || failure != EACCES)
            return failure;
        g_clear_pointer(&destination->path, g_free);
    }
    destination->truncates = S_ISREG(old.stx_mode);
    destination->descriptor = open(name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return destination->descriptor < 0 ? errno : 0;
}

cli_destination *cli_destination_new(const char *name, GError **error) {
    bool is_stdout = g_str_equal(name, "-");
    g_autoptr(cli_destination) destination = g_new0(cli_destination, 1);
    destination->name = g_strdup(is_stdout ? "standard output" : name);
    destination->descriptor = -1;
    int failure =
        is_stdout ? use_descriptor(destination, STDOUT_FILENO) : use_path(destination, name);
    if (failure) {
        cli_destination_fail(destination, failure, error);
        return NULL;
    }
    return g_steal_pointer(&destination);
}

void cli_destination_free(cli_destination *destination) {
    cli_destination_end(destination);
    g_free(destination->path);
    g_free(destination->name);
    g_free(destination);
}

bool cli_destination_begin(cli_destination *destination, GError **error) {
    int failure = 0;
    if (destination->path)
        failure = create_temporary(destination);
    else if (destination->truncates && ftruncate(destination->descriptor, 0) != 0)
        failure = errno;
    return !failure || cli_destination_fail(destination, failure, error);
}

bool cli_destination_commit(cli_destination *destination, GError **error) {
    if (!destination->temporary)
        return true;
    /* A network file system reports a full disk only when a descriptor is closed. */
    if (close(fcntl(destination->descriptor, F_DUPFD_CLOEXEC, 0)) != 0 ||
        rename(destination->temporary, destination->path) != 0)
        return cli_destination_fail(destination, errno, error);
    g_clear_pointer(&destination->temporary, g_free);
    return true;
}

void cli_destination_end(cli_destination *destination) {
    wk_close(&destination->descriptor);
    if (destination->temporary)
        unlink(destination->temporary);
    g_clear_pointer(&destination->temporary, g_free);
}

cli_destination *cli_destination_for_rescue(int *attempt) {
    const char *const directories[] = {g_get_tmp_dir(), "/var/tmp", "/dev/shm"};
    while (*attempt < (int)G_N_ELEMENTS(directories)) {
        g_autofree char *path =
            g_build_filename(directories[(*attempt)++], "wick-XXXXXX.wick", NULL);
        int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (descriptor < 0)
            continue;
        give_to_sudo_caller(descriptor);
        cli_destination *destination = g_new(cli_destination, 1);
        *destination = (cli_destination){.name = g_strdup(path),
                                         .path = g_strdup(path),
                                         .temporary = g_strdup(path),
                                         .descriptor = descriptor};
        return destination;
    }
    return NULL;
}
